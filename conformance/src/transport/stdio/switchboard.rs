//! Hands what a process writes to the exchange that waits for it, and keeps a log of the rest.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::mpsc::{Receiver, Sender, channel};

use super::framing::Piece;
use crate::model::Revision;
use crate::transport::reply::is_response;
use crate::transport::{Conduct, Misframing};

/// The server has to wait for an exchange that falls this far behind.
const MAX_UNREAD: usize = 1000;

const MAX_ANSWERS_TO_THE_SERVER: usize = 1000;
/// A message that was on its way when the client cancelled has come by then.
const IN_TRANSIT: Duration = Duration::from_millis(250);

pub(super) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) struct Switchboard {
    revision: Revision,
    conduct: Arc<Mutex<Conduct>>,
    /// To standard input. Dropping it closes that.
    pub(super) input: Option<mpsc::Sender<Vec<u8>>>,
    /// The ids that each exchange waits for, oldest first.
    waiting: Vec<(Vec<Value>, Sender<Piece>)>,
    /// The ids that nobody waits for any more, with the time of any cancellation.
    finished: HashMap<String, Option<Instant>>,
    answers_given: usize,
    has_ended: bool,
}

impl Switchboard {
    pub(super) fn new(
        revision: Revision,
        conduct: Arc<Mutex<Conduct>>,
        input: mpsc::Sender<Vec<u8>>,
    ) -> Self {
        Self {
            revision,
            conduct,
            input: Some(input),
            waiting: Vec::new(),
            finished: HashMap::new(),
            answers_given: 0,
            has_ended: false,
        }
    }

    /// A process that has gone shows that by ending its output, so an error here adds nothing.
    pub(super) fn write(&self, bytes: impl Into<Vec<u8>>) {
        let _ = self.input.as_ref().map(|input| input.send(bytes.into()));
    }

    /// The channel closes when standard output does.
    pub(super) fn listen(&mut self, ids: Vec<Value>) -> Receiver<Piece> {
        let (sender, receiver) = channel(MAX_UNREAD);
        if !self.has_ended {
            self.waiting.push((ids, sender));
        }
        receiver
    }

    pub(super) fn cancel(&mut self, id: &Value) {
        let params = json!({"requestId": id, "reason": "The client stopped listening."});
        self.write(format!(
            "{}\n",
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params})
        ));
        self.finished.insert(id.to_string(), Some(Instant::now()));
    }

    pub(super) fn end(&mut self) {
        (self.waiting, self.has_ended) = (Vec::new(), true);
    }

    /// Returns the piece with the exchange that it is for. Sending it may block, so the caller does that.
    pub(super) fn route(&mut self, piece: Piece) -> Option<(Sender<Piece>, Piece)> {
        for (ids, _) in self
            .waiting
            .extract_if(.., |(_, sender)| sender.is_closed())
        {
            for id in ids {
                self.finished.entry(id.to_string()).or_default();
            }
        }
        let id = match &piece {
            Piece::Misframed(flaw) => return self.note(flaw.clone()),
            Piece::Message(message) => {
                self.attend_to(message);
                request_id_of(message)
            }
            Piece::Buried { message, .. } if is_response(message) => &message["id"],
            Piece::Buried { line, .. } => return self.note(Misframing::StrayLine(line.clone())),
            Piece::Unreadable(_) | Piece::Trouble(_) => &Value::Null,
        };
        let owner = self.waiting.iter().find(|(ids, _)| ids.contains(id));
        let listener = match (owner, self.finished.get(&id.to_string())) {
            (None, Some(cancelled_at)) => {
                if cancelled_at.is_some_and(|at| at.elapsed() > IN_TRANSIT) {
                    lock(&self.conduct).answered_late.push(id.clone());
                    self.finished.insert(id.to_string(), None);
                }
                None
            }
            (owner, _) => owner.or(self.waiting.last()),
        };
        match (listener, piece) {
            (Some((_, sender)), piece) => Some((sender.clone(), piece)),
            (None, Piece::Buried { line, .. }) => self.note(Misframing::StrayLine(line)),
            (None, _) => None,
        }
    }

    fn note<T>(&self, flaw: Misframing) -> Option<T> {
        lock(&self.conduct).add(flaw);
        None
    }

    /// Does what any client does with the server's own messages.
    fn attend_to(&mut self, message: &Value) {
        let Some(method) = message["method"].as_str() else {
            return;
        };
        if method == "notifications/tools/list_changed" {
            *lock(&self.conduct)
                .tool_list_changes
                .entry(self.revision)
                .or_default() += 1;
        }
        let Some(id) = message
            .get("id")
            .filter(|_| self.answers_given < MAX_ANSWERS_TO_THE_SERVER)
        else {
            return;
        };
        self.answers_given += 1;
        lock(&self.conduct)
            .requests
            .insert(self.revision, method.to_owned());
        let answer = match method {
            "ping" => json!({"jsonrpc": "2.0", "id": id, "result": {}}),
            _ => {
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}})
            }
        };
        self.write(format!("{answer}\n"));
    }
}

/// The request that a message belongs to, or null. The harness's progress tokens are its ids.
fn request_id_of(message: &Value) -> &Value {
    match message["method"].as_str() {
        None => &message["id"],
        Some("notifications/progress") => &message["params"]["progressToken"],
        Some(_) => &message["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"],
    }
}
