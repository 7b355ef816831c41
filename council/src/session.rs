//! One session of the council, a frame at a time.

use std::future::ready;
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use serde_json::{Value, json};

use crate::limits::Charge;
use crate::model::{Cause, Ruling, Search, Source, Speech, Take, Turn, Verdict};
use crate::outage::Outage;
use crate::persona::Persona;
use crate::platform::{Fault, Platform};
use crate::question::Question;
use crate::settings::Settings;
use crate::upstream::{self, Transcript};
use crate::{record, view};

/// A closed connection shows only when a write to it fails, and each proxy on the way needs a
/// write of its own. Left to the frames, finding out would cost two more paid calls.
const HEARTBEAT: Duration = Duration::from_secs(1);

/// A council that has been admitted.
///
/// Nothing runs in the background. A call is made only while a frame is awaited, so dropping
/// the stream when the visitor leaves is all that it takes to stop spending.
pub struct Session<P> {
    platform: P,
    settings: Settings,
    slug: String,
    question: Question,
    /// Held until it is confirmed or refunded.
    charge: Option<Charge>,
    search: Option<Search>,
    sources: Vec<Source>,
    outage: Outage,
    turns: Vec<Turn>,
    all_stored: bool,
}

enum Step {
    Announce,
    Ask,
    Finish,
    Close,
}

impl<P: Platform> Session<P> {
    pub(crate) fn new(
        platform: P,
        settings: Settings,
        slug: String,
        question: Question,
        charge: Charge,
    ) -> Self {
        Self {
            platform,
            settings,
            slug,
            question,
            charge: Some(charge),
            search: None,
            sources: Vec::new(),
            outage: Outage::default(),
            turns: Vec::new(),
            all_stored: true,
        }
    }

    /// Each item is one whole server-sent event, or a comment while a call is under way.
    pub fn frames(self) -> impl Stream<Item = String> {
        let heartbeats = stream::unfold(self.platform.clone(), |platform| async move {
            platform.sleep(HEARTBEAT).await;
            Some((Some(":\n\n".to_owned()), platform))
        });
        let keep_alive = keep_alive(self.platform.clone(), self.slug.clone());
        let heartbeats = stream::select(heartbeats, stream::once(keep_alive));
        let frames = stream::unfold((self, Step::Announce), |(mut session, step)| async move {
            let (frame, next) = session.advance(step).await?;
            Some((Some(frame), (session, next)))
        });
        // The heartbeats never end, so a `None` after the last frame ends both.
        stream::select(frames.chain(stream::iter([None])), heartbeats)
            .scan((), |(), item| ready(item))
    }

    async fn advance(&mut self, step: Step) -> Option<(String, Step)> {
        Some(match step {
            Step::Announce => (frame("council", &json!({"id": self.slug})), Step::Ask),
            Step::Ask => match self.question.wizards.get(self.turns.len()) {
                Some(&wizard) => (self.ask_wizard(wizard).await, Step::Ask),
                None => (self.ask_clerk().await, Step::Finish),
            },
            Step::Finish => (frame("done", &json!({"ok": self.all_stored})), Step::Close),
            Step::Close => return None,
        })
    }

    async fn search(&mut self) {
        let search = match upstream::search(&self.platform, &self.question.text).await {
            Ok(None) => Search::Off,
            Ok(Some(sources)) => {
                self.sources = sources;
                Search::Ok
            }
            Err(failure) => {
                self.log("the search", &failure);
                Search::Failed
            }
        };
        self.search = Some(search);
        let stored = self.platform.set_search(&self.slug, search).await;
        self.record_write(stored);
    }

    async fn ask_wizard(&mut self, wizard: &Persona) -> String {
        if self.search.is_none() {
            self.search().await;
        }
        let (event, speech, cause) = match self.take(wizard).await {
            Ok(take) => ("wizard", Speech::Take(take), None),
            Err(cause) => ("error", Speech::Excuse(excuse(wizard, cause)), Some(cause)),
        };
        let turn = Turn {
            wizard_id: wizard.id.into(),
            wizard_name: wizard.name.into(),
            speech,
            cause,
            source_urls: self.sources.iter().map(|it| it.url.clone()).collect(),
        };
        let position = self.turns.len();
        let stored = self.platform.add_turn(&self.slug, position, &turn).await;
        self.record_write(stored);
        self.settle_charge(&turn).await;
        let (data, html) = (json!(turn), view::turn_card(&turn));
        self.turns.push(turn);
        self.card_frame(event, data, html)
    }

    async fn take(&mut self, wizard: &Persona) -> Result<Take, Cause> {
        if self.outage.is_certain() {
            return Err(Cause::NotAsked);
        }
        let (transcript, limit) = (self.transcript(), self.outage.time_limit());
        let take = upstream::take(&self.platform, &self.settings, wizard, &transcript, limit).await;
        self.outage.observe(take.as_ref().err());
        take.map_err(|failure| {
            self.log(wizard.id, &failure);
            failure.cause()
        })
    }

    /// This comes before the turn's frame, after which the visitor may leave or ask again.
    async fn settle_charge(&mut self, turn: &Turn) {
        let is_last = self.turns.len() + 1 == self.question.wizards.len();
        match self.charge.take() {
            Some(charge) if turn.model_answered() => charge.confirm(&self.platform).await,
            Some(charge) if is_last => charge.refund(&self.platform).await,
            unsettled => self.charge = unsettled,
        }
    }

    async fn ask_clerk(&mut self) -> String {
        let ruling = match self.verdict().await {
            Some(verdict) => Ruling {
                verdict,
                fallback: false,
            },
            None => Ruling::fallback(&self.turns),
        };
        let stored = self.platform.close(&self.slug, &ruling).await;
        self.record_write(stored);
        let html = view::verdict_card(&ruling, &self.turns);
        self.card_frame("verdict", json!(ruling), html)
    }

    async fn verdict(&self) -> Option<Verdict> {
        // With no reply, the Clerk has nothing to weigh.
        self.turns.iter().find_map(Turn::take)?;
        let (transcript, limit) = (self.transcript(), self.outage.time_limit());
        let verdict = upstream::verdict(&self.platform, &self.settings, &transcript, limit).await;
        let logged = verdict.inspect_err(|failure| self.log("the verdict", failure));
        logged.ok()
    }

    fn card_frame(&self, event: &str, mut data: Value, html: String) -> String {
        data["html"] = html.into();
        data["search"] = json!(self.search);
        data["remarks"] = view::remarks(self.search, &self.turns).into();
        frame(event, &data)
    }

    fn transcript(&self) -> Transcript<'_> {
        Transcript {
            question: &self.question,
            sources: &self.sources,
            turns: &self.turns,
        }
    }

    /// A reply that is paid for still reaches the visitor when it cannot be stored.
    fn record_write(&mut self, stored: Result<(), Fault>) {
        if let Err(fault) = stored {
            self.log("storage", &fault);
            self.all_stored = false;
        }
    }

    fn log(&self, part: &str, cause: &dyn std::fmt::Display) {
        let message = format!("council {}: {part} failed: {cause}", self.slug);
        self.platform.log(&message);
    }
}

/// Tells the archive that the council still sits, until it is dropped with the stream.
async fn keep_alive(platform: impl Platform, slug: String) -> Option<String> {
    let mut age = Duration::ZERO;
    loop {
        let pause = record::pause(age);
        platform.sleep(pause).await;
        age += pause;
        if let Some(until) = record::alive_until(platform.now(), age)
            && let Err(fault) = platform.keep_alive(&slug, until).await
        {
            platform.log(&format!("council {slug} was not marked as alive: {fault}"));
        }
    }
}

fn excuse(wizard: &Persona, cause: Cause) -> String {
    let name = wizard.name;
    match (cause, wizard.excuse) {
        (Cause::Refused, _) => format!("{name} looks hard at the question, and will not touch it."),
        (Cause::NotAsked, _) => format!("{name} was not called on."),
        (_, Some(excuse)) => excuse.into(),
        (_, None) => format!("{name} rises to speak, and vanishes in a small puff of smoke."),
    }
}

/// Compact JSON escapes every line break, so the data is always one line.
fn frame(event: &str, data: &Value) -> String {
    format!("event: {event}\ndata: {data}\n\n")
}
