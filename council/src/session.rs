//! One session of the council, a frame at a time.

use std::future::ready;
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use serde_json::{Value, json};

use crate::model::{Ruling, Source, Speech, Turn};
use crate::persona::Persona;
use crate::platform::{Fault, Platform};
use crate::question::Question;
use crate::settings::Settings;
use crate::upstream::{self, Failure, Transcript};
use crate::view;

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
    sources: Vec<Source>,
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
    pub(crate) fn new(platform: P, settings: Settings, slug: String, question: Question) -> Self {
        Self {
            platform,
            settings,
            slug,
            question,
            sources: Vec::new(),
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

    async fn ask_wizard(&mut self, wizard: &Persona) -> String {
        if self.turns.is_empty() {
            match upstream::search(&self.platform, &self.question.text).await {
                Ok(sources) => self.sources = sources,
                Err(failure) => self.log("the search", &failure),
            }
        }
        let take = upstream::take(&self.platform, &self.settings, wizard, &self.transcript()).await;
        let (event, speech) = match take {
            Ok(take) => ("wizard", Speech::Take(take)),
            Err(failure) => {
                self.log(wizard.id, &failure);
                ("error", Speech::Excuse(excuse(wizard, &failure)))
            }
        };
        let turn = Turn {
            wizard_id: wizard.id.into(),
            wizard_name: wizard.name.into(),
            speech,
        };
        let position = self.turns.len();
        let stored = self.platform.add_turn(&self.slug, position, &turn).await;
        self.record_write(stored);
        let frame = card_frame(event, json!(turn), view::turn_card(&turn));
        self.turns.push(turn);
        frame
    }

    async fn ask_clerk(&mut self) -> String {
        let verdict = upstream::verdict(&self.platform, &self.settings, &self.transcript()).await;
        let ruling = match verdict {
            Ok(verdict) => Ruling {
                verdict,
                fallback: false,
            },
            Err(failure) => {
                self.log("the verdict", &failure);
                Ruling::fallback(&self.turns)
            }
        };
        let stored = self.platform.close(&self.slug, &ruling).await;
        self.record_write(stored);
        card_frame("verdict", json!(ruling), view::verdict_card(&ruling))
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

fn excuse(wizard: &Persona, failure: &Failure) -> String {
    let name = wizard.name;
    match (failure, wizard.excuse) {
        (Failure::Refused, _) => {
            format!("{name} looks hard at the question, and will not touch it.")
        }
        (_, Some(excuse)) => excuse.into(),
        (_, None) => format!("{name} rises to speak, and vanishes in a small puff of smoke."),
    }
}

fn card_frame(event: &str, mut data: Value, html: String) -> String {
    data["html"] = html.into();
    frame(event, &data)
}

/// Compact JSON escapes every line break, so the data is always one line.
fn frame(event: &str, data: &Value) -> String {
    format!("event: {event}\ndata: {data}\n\n")
}
