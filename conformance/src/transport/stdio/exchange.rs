//! One request and its answer on a pipe, which has no end to say that there is none.
//!
//! A message that need not be answered is followed by a *sentinel*: a request that will be. Once
//! that is answered, the server has read the message.

use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};

use super::framing::Piece;
use super::pipe::Pipe;
use super::switchboard::lock;
use crate::transport::reply::is_response;
use crate::transport::{
    Conduct, Ending, MAX_BODY_BYTES, Misframing, Reading, Reply, Request, Trouble,
};

/// Keeps two writes from being read as one.
const BETWEEN_WRITES: Duration = Duration::from_millis(3);
/// Has the server read half a message, and lets a proper response follow a spoilt one.
const A_MOMENT: Duration = Duration::from_millis(30);
/// A server may ignore the sentinel too.
const FOR_THE_SENTINEL: Duration = Duration::from_secs(1);
/// A server may answer in any order, so the wait after the sentinel is this many times that of its
/// last answer, within the bounds for a refusal or for work.
const SLOWER_THAN_USUAL: u32 = 3;
const FOR_A_REFUSAL: (Duration, Duration) = (Duration::from_millis(4), Duration::from_millis(50));
const FOR_WORK: (Duration, Duration) = (Duration::from_millis(40), Duration::from_millis(500));
/// How long a proper response may take to follow one that is spoilt or has another id.
const FOR_A_BETTER_RESPONSE: Duration = Duration::from_millis(300);
/// Notifications beyond these are read, and not kept.
const MAX_NOTIFICATIONS: usize = 10_000;

/// A sentinel, and when to send it.
pub(super) struct Sentinel {
    pub(super) message: Value,
    pub(super) delay: Duration,
    /// How long to wait for its answer.
    pub(super) limit: Duration,
}

impl Sentinel {
    /// One for a request that is not owed a response, or that a server may take for garbage.
    pub(super) fn after(request: &Request, message: impl FnOnce() -> Value) -> Option<Self> {
        let may_be_garbage = request.is_modified && matches!(request.reading, Reading::For(_));
        let is_a_batch = request.message().is_array() && !request.is_pipelined;
        (request.answers_due() == 0 || may_be_garbage || is_a_batch).then(|| Self {
            message: message(),
            delay: BETWEEN_WRITES,
            limit: FOR_THE_SENTINEL,
        })
    }
}

/// `None` if the server's output ended first.
pub(super) async fn exchange(
    pipe: &Pipe,
    request: &Request,
    mut sentinel: Option<Sentinel>,
    limit: Duration,
    conduct: &Mutex<Conduct>,
) -> Result<Option<Reply>, Trouble> {
    let (ids, due) = (ids_in(request.message()), request.answers_due());
    let sentinel_id = sentinel.as_ref().map(|it| it.message["id"].clone());
    let mut inbox = pipe
        .switchboard()
        .listen(ids.iter().cloned().chain(sentinel_id.clone()).collect());
    write(pipe, request).await;
    let mut written = Instant::now();
    let is_brief = sentinel.is_some() || matches!(request.reading, Reading::For(_));
    let mut deadline = Instant::now()
        + match (&sentinel, request.reading) {
            (Some(sentinel), _) => sentinel.delay,
            (None, Reading::For(time)) => time,
            (None, _) => limit,
        };
    let mut reply = Reply::new(Ending::HungUp);
    let (mut second_best, mut size, mut responses) = (Vec::new(), 0, 0);
    while due == 0 || responses < due {
        // A timeout polls its future first, so a flood would never meet it.
        let piece = match timeout_at(deadline, inbox.recv()).await {
            Ok(Some(piece)) if Instant::now() < deadline + FOR_THE_SENTINEL => piece,
            Ok(None) if second_best.is_empty() => return Ok(None),
            Err(_) if let Some(Sentinel { message, limit, .. }) = sentinel.take() => {
                pipe.switchboard().write(format!("{message}\n"));
                (written, deadline) = (Instant::now(), Instant::now() + limit);
                continue;
            }
            _ => break,
        };
        match piece {
            Piece::Message(message) | Piece::Buried { message, .. }
                if sentinel_id.as_ref() == Some(&message["id"]) =>
            {
                let usual = written.elapsed().max(pipe.usual_delay.get());
                deadline = Instant::now() + patience_after_the_sentinel(request, usual);
            }
            Piece::Message(message) if !is_response(&message) => {
                size += message.to_string().len();
                if size <= MAX_BODY_BYTES && reply.messages.len() < MAX_NOTIFICATIONS {
                    reply.messages.push(message);
                }
            }
            Piece::Message(message)
                if ids.contains(&message["id"]) && responses < MAX_NOTIFICATIONS =>
            {
                responses += 1;
                if !request.is_handshake() && !is_brief {
                    pipe.usual_delay.set(written.elapsed());
                }
                reply.messages.push(message);
            }
            Piece::Trouble(trouble) => return Err(trouble),
            other if second_best.len() < due.max(1) => {
                let is_known = lock(conduct)
                    .flaws
                    .iter()
                    .any(|flaw| !matches!(flaw, Misframing::StrayLine(_)));
                deadline = deadline.min(
                    Instant::now()
                        + if is_known {
                            A_MOMENT
                        } else {
                            FOR_A_BETTER_RESPONSE
                        },
                );
                second_best.push(other);
            }
            _ => {}
        }
    }
    let is_answered = responses >= due.max(1);
    second_best
        .into_iter()
        .for_each(|piece| make_do_with(piece, is_answered, &mut reply, conduct));

    if reply.responses().next().is_none() && reply.body.is_empty() {
        if !is_brief {
            reply = Reply::silent();
        } else if let [id] = &ids[..]
            && sentinel_id.is_none()
        {
            // This is how a client hangs up on one request.
            pipe.switchboard().cancel(id);
        }
    }

    Ok(Some(reply))
}

fn patience_after_the_sentinel(request: &Request, usual: Duration) -> Duration {
    let (least, most) = match request.reading {
        _ if request.rpc_method() == "notifications/initialized" => return Duration::ZERO,
        Reading::For(_) => FOR_A_REFUSAL,
        Reading::Answer | Reading::ToEnd => FOR_WORK,
    };
    (usual * SLOWER_THAN_USUAL).clamp(least, most)
}

/// Takes a response that no client would have matched to its request, unless a proper one came.
fn make_do_with(piece: Piece, is_answered: bool, reply: &mut Reply, conduct: &Mutex<Conduct>) {
    match piece {
        Piece::Buried { line, .. } if is_answered => lock(conduct).add(Misframing::StrayLine(line)),
        Piece::Buried { message, flaw, .. } => {
            lock(conduct).add(flaw);
            reply.messages.push(message);
        }
        Piece::Message(message) if !is_answered => reply.messages.push(message),
        Piece::Unreadable(bytes) if !is_answered => reply.body = bytes,
        _ => {}
    }
}

fn ids_in(message: &Value) -> Vec<Value> {
    match message {
        Value::Array(batch) => batch.iter().flat_map(ids_in).collect(),
        message => Vec::from_iter(message.get("id").cloned()),
    }
}

async fn write(pipe: &Pipe, request: &Request) {
    let mut bytes = match request.message() {
        Value::Array(messages) if request.is_pipelined => {
            Vec::from_iter(messages.iter().map(Value::to_string))
                .join("\n")
                .into_bytes()
        }
        _ => request.bytes(),
    };
    bytes.push(b'\n');
    if request.is_chunked {
        // Within a character, if there is one beyond ASCII.
        let first_of_several = bytes.iter().position(|byte| !byte.is_ascii());
        let rest = bytes.split_off(first_of_several.map_or(bytes.len() / 2, |at| at + 1));
        pipe.switchboard().write(bytes);
        sleep(A_MOMENT + pipe.usual_delay.get().min(FOR_WORK.1)).await;
        bytes = rest;
    }
    pipe.switchboard().write(bytes);
}

/// A request that any server of the era answers, if only with an error.
pub(super) fn harmless_request(opening: &Request, id: u64) -> Value {
    match opening.rpc_method() {
        "server/discover" => opening.clone().id(id).message().clone(),
        _ => json!({"jsonrpc": "2.0", "id": id, "method": "ping"}),
    }
}
