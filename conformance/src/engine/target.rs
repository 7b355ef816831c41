//! A case's handle on the server under test.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use url::Url;

use super::{Case, Effect, Run};
use crate::config::Config;
use crate::model::{Exchange, Outcome, Revision, Stop};
use crate::secret::Token;
use crate::transport::{Reply, Request, Trouble, fingerprint};

const MAX_EXCHANGES: usize = 200;

/// Whether a case can be run again, and why it is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Attempt {
    /// As for a case that writes.
    Only,
    First,
    AfterTrouble,
    /// To see an outcome again. The store has had its time to settle.
    Confirming,
}

/// What a case met on its way, whatever it made of that.
#[derive(Clone, Copy, Default)]
pub(crate) struct Marks {
    pub(crate) depends_on_the_seed: bool,
    pub(crate) met_trouble: bool,
    pub(crate) missing_token: Option<Token>,
    pub(crate) reads_the_contract: bool,
    /// The case that sent the request which this one judges.
    pub(crate) asked_by: Option<&'static Case>,
}

/// How a case went for one tool or entity.
pub(crate) struct Part {
    pub(crate) subject: String,
    pub(crate) outcome: Outcome,
    pub(crate) exchanges: Vec<Exchange>,
}

/// The server under test, as one case sees it. It records the exchange for the report.
pub struct Target {
    pub(crate) run: Rc<Run>,
    pub(crate) case: Option<&'static Case>,
    pub(crate) revision: Option<Revision>,
    pub(crate) attempt: Attempt,
    pub(crate) marks: Rc<Cell<Marks>>,
    pub(crate) exchanges: RefCell<Vec<Exchange>>,
    pub(crate) parts: RefCell<Vec<Part>>,
}

impl Target {
    pub fn config(&self) -> &Config {
        &self.run.config
    }

    pub(crate) fn is_over_stdio(&self) -> bool {
        self.run.stdio.is_some()
    }

    /// The URL of `path` on the target.
    pub fn url(&self, path: &str) -> Outcome<Url> {
        let joined = self.config().url.join(path);
        joined.map_err(|error| Stop::inconclusive(format!("{path:?} is not a path: {error}")))
    }

    /// Text that no other case or run uses, and that is no part of another marker.
    pub fn marker(&self) -> String {
        format!("{}{}x", self.marker_prefix(), self.run.next_number())
    }

    /// The server's content as a report may show it: length and hash, unless the user asked.
    pub fn conceal(&self, content: &str) -> String {
        if self.config().show_content {
            format!("{content:?}")
        } else {
            fingerprint(content.as_bytes())
        }
    }

    /// Sends a request and records the exchange. A write must have been through [`Self::permit`].
    pub(crate) async fn exchange(&self, request: &Request) -> (Result<Reply, Trouble>, Exchange) {
        let result = self.run.send(request).await;
        let response = match &result {
            Ok(reply) if self.config().show_content && reply.is_piped => reply.content(),
            Ok(reply) if self.config().show_content && !request.is_confidential => {
                format!("{} {}", reply.status, reply.content())
            }
            Ok(reply) => reply.summary(),
            Err(trouble) => trouble.to_string(),
        };
        let exchange = Exchange {
            request: self.run.scrubber.line(&request.summary()),
            response: self.run.scrubber.line(&response),
        };
        self.record([exchange.clone()]);
        (result, exchange)
    }

    /// Does `work` once per run and revision, however many cases ask for `key`. Each of them gets
    /// the result, and the exchange in its report.
    pub async fn shared<T: 'static>(
        &self,
        key: &str,
        work: impl AsyncFnOnce(&Target) -> Outcome<T>,
    ) -> Outcome<Rc<T>> {
        let memo = self.run.memo(key, self.revision);
        let (outcome, exchanges, marks) = memo
            .get_or_init(|| async {
                let target = Target {
                    marks: Rc::default(),
                    ..self.unrecorded()
                };
                let outcome = Box::pin(work(&target))
                    .await
                    .map(|value| Rc::new(value) as Rc<dyn Any>);
                (outcome, target.exchanges.take(), target.marks.get())
            })
            .await;
        self.record(exchanges.iter().cloned());
        self.mark(|own| {
            own.met_trouble |= marks.met_trouble;
            own.reads_the_contract |= marks.reads_the_contract;
            own.missing_token = own.missing_token.or(marks.missing_token);
        });
        let value = outcome.clone()?.downcast();
        value.map_err(|_| Stop::inconclusive(format!("the suite shares two types under {key:?}")))
    }

    /// Does `work` and leaves its exchange out of the report, unless it goes wrong.
    pub async fn quietly<T>(&self, work: impl AsyncFnOnce(&Target) -> Outcome<T>) -> Outcome<T> {
        let target = self.unrecorded();
        let outcome = Box::pin(work(&target)).await;
        if outcome.is_err() {
            self.record(target.exchanges.take());
        }
        outcome
    }

    /// Does `work` quietly, as the part of the case that a baseline can name by `subject`.
    pub(crate) async fn about(
        &self,
        subject: &str,
        work: impl AsyncFnOnce(&Target) -> Outcome,
    ) -> Outcome {
        let target = self.unrecorded();
        let outcome = Box::pin(work(&target)).await;
        self.parts.borrow_mut().push(Part {
            subject: subject.to_owned(),
            outcome: outcome.clone(),
            exchanges: target.exchanges.take(),
        });
        outcome
    }

    /// The same case's handle, with a record of its own that no report shows.
    pub(crate) fn unrecorded(&self) -> Self {
        Self {
            attempt: self.attempt,
            marks: Rc::clone(&self.marks),
            ..self.run.target(self.case, self.revision)
        }
    }

    pub(crate) fn mark(&self, change: impl FnOnce(&mut Marks)) {
        let mut marks = self.marks.get();
        change(&mut marks);
        self.marks.set(marks);
    }

    pub(crate) fn record(&self, exchanges: impl IntoIterator<Item = Exchange>) {
        let mut recorded = self.exchanges.borrow_mut();
        let room = MAX_EXCHANGES.saturating_sub(recorded.len());
        recorded.extend(exchanges.into_iter().take(room));
    }

    /// How every marker of this run starts.
    pub(crate) fn marker_prefix(&self) -> String {
        format!("mcp-conform-{}-", self.run.name)
    }

    /// Lets any read through, and a write that the case has declared and the budget has room for.
    pub(crate) fn permit(&self, request: &Request) -> Outcome {
        if !request.is_write {
            return Ok(());
        }
        let may_write = |case: &&Case| case.effect == Effect::Appends && self.config().allow_writes;
        let case = self.case.filter(may_write).ok_or_else(|| {
            Stop::inconclusive("the case tried a write without declaring that it appends")
        })?;
        self.run.spend_a_write(case)
    }
}
