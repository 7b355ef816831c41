//! A case's handle on the server under test.

use std::any::Any;
use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::Location;
use std::rc::Rc;
use std::time::Duration;

use url::Url;

use super::Run;
use super::memo::{Done, Work};
use crate::config::Config;
use crate::connection::Sent;
use crate::history::{Asker, Entry};
use crate::model::{Effect, Exchange, Outcome, Revision, Stop, TransportKind};
use crate::transport::{Request, fingerprint};

const MAX_EXCHANGES: usize = 200;

/// How a case went for one tool or entity.
pub(crate) struct Part {
    pub(crate) subject: String,
    pub(crate) outcome: Outcome,
    pub(crate) exchanges: Vec<Exchange>,
}

/// The server under test, as one case sees it. It records the exchange for the report.
pub struct Target {
    pub(crate) run: Rc<Run>,
    pub(crate) asker: Asker,
    pub(crate) revision: Option<Revision>,
    /// How long [`Self::settle`] waits.
    pub(crate) patience: Duration,
    /// The last attempt at each request that the outcome rests on, whether it is shown or not.
    sent: Rc<RefCell<Vec<Rc<Entry>>>>,
    pub(crate) shown: RefCell<Vec<Exchange>>,
    pub(crate) parts: RefCell<Vec<Part>>,
}

impl Target {
    pub(crate) fn new(run: &Rc<Run>, asker: Asker, revision: Option<Revision>) -> Self {
        let (sent, shown, parts) = Default::default();
        Self {
            run: Rc::clone(run),
            asker,
            revision,
            patience: run.config.wait_for_data(),
            sent,
            shown,
            parts,
        }
    }

    pub fn config(&self) -> &Config {
        &self.run.config
    }

    /// The revision that this case runs on.
    pub fn revision(&self) -> Revision {
        self.revision.unwrap_or(Revision::USUAL)
    }

    /// Every revision that the server was found to speak, oldest first.
    pub fn spoken_revisions(&self) -> Vec<Revision> {
        self.run.spoken.get().cloned().unwrap_or_default()
    }

    /// The run's revisions that are newer than this case's.
    fn newer_revisions(&self) -> impl Iterator<Item = Revision> {
        let (own, wanted) = (self.revision(), &self.config().revisions);
        let spoken = self.spoken_revisions().into_iter();
        spoken.filter(move |it| *it > own && (wanted.is_empty() || wanted.contains(it)))
    }

    pub(crate) fn is_on_the_newest_revision(&self) -> bool {
        self.newer_revisions().next().is_none()
    }

    /// Whether this is the newest of the run's revisions that open as it does.
    pub(crate) fn is_newest_of_its_era(&self) -> bool {
        self.newer_revisions()
            .all(|it| it.has().initialize != self.revision().has().initialize)
    }

    pub(crate) fn is_over_stdio(&self) -> bool {
        self.config().transport() == TransportKind::Stdio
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

    /// Does `work` once per run and revision, however many cases ask for `key`. Each of them gets
    /// the result, and the exchange in its report.
    pub async fn shared<T: 'static>(
        &self,
        key: &str,
        work: impl AsyncFnOnce(&Target) -> Outcome<T>,
    ) -> Outcome<Rc<T>> {
        self.memoised(self.work(None, key), work).await
    }

    /// The same, for all the cases that reach this one call in the code.
    #[track_caller]
    pub(crate) fn once<T: 'static>(
        &self,
        work: impl AsyncFnOnce(&Target) -> Outcome<T>,
    ) -> impl Future<Output = Outcome<Rc<T>>> {
        self.once_for((), work)
    }

    /// The same, for each `argument`.
    #[track_caller]
    pub(crate) fn once_for<T: 'static>(
        &self,
        argument: impl Hash,
        work: impl AsyncFnOnce(&Target) -> Outcome<T>,
    ) -> impl Future<Output = Outcome<Rc<T>>> {
        self.memoised(self.work(Some(Location::caller()), argument), work)
    }

    /// The same, for a step in opening a session. Over stdio that starts a process, so a case that
    /// is repeated keeps it, and the runner decides whether to restart it.
    #[track_caller]
    pub(crate) fn once_per_session<T: 'static>(
        &self,
        argument: impl Hash,
        work: impl AsyncFnOnce(&Target) -> Outcome<T>,
    ) -> impl Future<Output = Outcome<Rc<T>>> {
        let lasts = self.is_over_stdio();
        self.memoised(
            Work {
                lasts,
                ..self.work(Some(Location::caller()), argument)
            },
            work,
        )
    }

    /// The same, for work that is its own evidence and too costly to do again for a repeat.
    #[track_caller]
    pub(crate) fn once_for_good<T: 'static>(
        &self,
        work: impl AsyncFnOnce(&Target) -> Outcome<T>,
    ) -> impl Future<Output = Outcome<Rc<T>>> {
        let key = self.work(Some(Location::caller()), ());
        self.memoised(Work { lasts: true, ..key }, work)
    }

    fn work(&self, site: Option<&'static Location<'static>>, argument: impl Hash) -> Work {
        let mut hasher = DefaultHasher::new();
        argument.hash(&mut hasher);
        Work {
            site,
            argument: hasher.finish(),
            revision: self.revision,
            lasts: false,
        }
    }

    async fn memoised<T: 'static>(
        &self,
        key: Work,
        work: impl AsyncFnOnce(&Target) -> Outcome<T>,
    ) -> Outcome<Rc<T>> {
        let memo = self.run.memos.of(key);
        let first = async || {
            let target = Self {
                sent: Rc::default(),
                ..self.unrecorded()
            };
            let outcome = Box::pin(work(&target)).await;
            Done {
                outcome: outcome.map(|value| Rc::new(value) as Rc<dyn Any>),
                shown: target.shown.take(),
                sent: target.sent.take(),
            }
        };
        let done = memo.get_or_init(first).await;
        self.record(done.shown.iter().cloned());
        self.rest_on(done.sent.iter().cloned());
        let value = done.outcome.clone()?.downcast();
        value.map_err(|_| Stop::inconclusive("the suite shares two types under one key"))
    }

    /// Does `work` and leaves its exchange out of the report, unless it goes wrong.
    pub async fn quietly<T>(&self, work: impl AsyncFnOnce(&Target) -> Outcome<T>) -> Outcome<T> {
        let target = self.unrecorded();
        let outcome = Box::pin(work(&target)).await;
        if outcome.is_err() {
            self.record(target.shown.take());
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
            exchanges: target.shown.take(),
        });
        outcome
    }

    /// Does `work` on another revision than the case's own.
    pub(crate) async fn on<T>(
        &self,
        revision: Revision,
        work: impl AsyncFnOnce(&Target) -> T,
    ) -> T {
        let target = Self {
            revision: Some(revision),
            ..self.unrecorded()
        };
        let result = work(&target).await;
        self.record(target.shown.take());
        result
    }

    /// The same case's handle, with a record of its own that no report shows.
    pub(crate) fn unrecorded(&self) -> Self {
        Self {
            patience: self.patience,
            sent: Rc::clone(&self.sent),
            ..Self::new(&self.run, self.asker, self.revision)
        }
    }

    pub(crate) fn record(&self, exchanges: impl IntoIterator<Item = Exchange>) {
        let mut shown = self.shown.borrow_mut();
        let room = MAX_EXCHANGES.saturating_sub(shown.len());
        shown.extend(exchanges.into_iter().take(room));
    }

    pub(crate) fn record_sent(&self, sent: &Sent) {
        self.record(sent.lines.iter().cloned());
        self.rest_on([Rc::clone(&sent.last)]);
    }

    fn rest_on(&self, entries: impl IntoIterator<Item = Rc<Entry>>) {
        let mut sent = self.sent.borrow_mut();
        for entry in entries {
            if let Err(place) = sent.binary_search_by_key(&entry.id, |it| it.id) {
                sent.insert(place, entry);
            }
        }
    }

    /// Whether an outage could explain something that the case has seen.
    pub(crate) fn is_in_doubt(&self) -> bool {
        self.sent.borrow().iter().any(|entry| entry.is_in_doubt())
    }

    pub(crate) fn has_called_a_tool(&self) -> bool {
        self.sent
            .borrow()
            .iter()
            .any(|it| it.request.rpc_method() == "tools/call")
    }

    /// How every marker of this run starts.
    pub(crate) fn marker_prefix(&self) -> String {
        format!("mcp-conform-{}-", self.run.name)
    }

    /// Lets any read through, and a write that the case has declared and the budget has room for.
    pub(crate) fn permit(&self, request: &Request) -> Outcome {
        match self.asker {
            _ if !request.is_write => Ok(()),
            Asker::Case {
                id,
                effect: Effect::Appends,
            } if self.config().allow_writes => self.run.spend_a_write(id),
            _ => Err(Stop::inconclusive(
                "the case tried a write without declaring that it appends",
            )),
        }
    }
}
