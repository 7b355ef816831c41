//! One request's run of a council, from its next wizard to the verdict.

use std::fmt::Display;

use futures::SinkExt;
use futures::channel::mpsc::{SendError, Sender};

use crate::archive::{Change, Lease};
use crate::fault::Fault;
use crate::frames;
use crate::key::Key;
use crate::limits::{Charge, Refund};
use crate::model::{Cause, Ruling, Search, Speech, Turn, Verdict};
use crate::outage::Outage;
use crate::persona::{self, Persona};
use crate::platform::Platform;
use crate::question::Question;
use crate::record::Record;
use crate::settings::Settings;
use crate::upstream::{self, Transcript};

pub(crate) struct Sitting<P> {
    pub platform: P,
    pub lease: Lease,
    /// With every turn that the asker has been sent, stored or not.
    pub record: Record,
    pub all_stored: bool,
    settings: Settings,
    question: Question,
    /// Held until the model answers, or it is refunded.
    charge: Option<Charge>,
    refunded: bool,
    outage: Outage,
}

pub(crate) enum Interruption {
    /// The asker no longer reads.
    Left,
    /// The lease ran out, and another request has taken the council up.
    Replaced,
}

impl From<SendError> for Interruption {
    fn from(_: SendError) -> Self {
        Self::Left
    }
}

impl<P: Platform> Sitting<P> {
    pub fn new(
        platform: P,
        settings: Settings,
        record: Record,
        lease: Lease,
        charge: Option<Charge>,
    ) -> Self {
        let ids = record.council.wizard_ids.iter();
        let question = Question {
            text: record.council.question.clone(),
            wizards: ids.filter_map(|id| persona::find(id)).collect(),
        };
        Self {
            outage: Outage::new(platform.now()),
            all_stored: record.lost_turns().is_empty(),
            refunded: false,
            platform,
            lease,
            record,
            settings,
            question,
            charge,
        }
    }

    /// Each step is stored before its frame is sent, and the next waits until that has been read.
    pub async fn run(&mut self, key: &Key, out: &mut Sender<String>) -> Result<(), Interruption> {
        if self.record.search.is_none() {
            self.search().await?;
            if let Some(frame) = frames::search(&self.record, key) {
                out.send(frame).await?;
            }
        }
        for position in self.record.seats().len()..self.record.council.wizard_ids.len() {
            // A stopped council may outlive one of its wizards.
            if let Some(wizard) = persona::find(&self.record.council.wizard_ids[position]) {
                out.send(self.ask_wizard(wizard, position).await?).await?;
            }
        }
        Ok(out.send(self.ask_clerk().await?).await?)
    }

    /// Marks the council as stopped. An asker who has heard nobody gets their question back.
    pub async fn stop(&mut self) {
        self.refund(Refund::Left).await;
        let refunded = self.refunded;
        let stop = Change::Stop { refunded };
        if let Err(fault) = self.platform.write(&self.lease, stop).await {
            self.log("stopping", &fault);
        }
    }

    async fn search(&mut self) -> Result<(), Interruption> {
        let search = match upstream::search(&self.platform, &self.question.text).await {
            Ok(None) => Search::Off,
            Ok(Some(sources)) => {
                self.record.sources = sources;
                Search::Ok
            }
            Err(failure) => {
                self.log("the search", &failure);
                Search::Failed
            }
        };
        self.record.search = Some(search);
        let change = Change::Search(search, &self.record.sources);
        let written = self.platform.write(&self.lease, change).await;
        self.note(written)
    }

    async fn ask_wizard(
        &mut self,
        wizard: &Persona,
        position: usize,
    ) -> Result<String, Interruption> {
        let (platform, settings, outage) = (&self.platform, &self.settings, &self.outage);
        let take = upstream::take(platform, settings, wizard, &self.transcript(), outage).await;
        let (speech, cause) = match take {
            Ok(take) => (Speech::Take(take), None),
            Err(failure) => {
                self.log(wizard.id, &failure);
                let cause = failure.cause();
                (Speech::Excuse(excuse(wizard, cause)), Some(cause))
            }
        };
        self.outage.observe(cause, self.platform.now());
        let sources = self.record.sources.iter();
        let turn = Turn {
            wizard_id: wizard.id.into(),
            wizard_name: wizard.name.into(),
            speech,
            cause,
            source_urls: sources.map(|source| source.url.clone()).collect(),
        };
        // Taken first, or an asker who left during the write would get both turn and refund.
        let earned = self.charge.take_if(|_| turn.model_answered());
        let change = Change::Turn {
            position,
            turn: &turn,
        };
        let written = self.platform.write(&self.lease, change).await;
        self.note(written)?;
        if let Some(charge) = earned {
            charge.confirm(&self.platform).await;
        }
        self.record.turns.push(turn.clone());
        Ok(frames::turn(&self.record, &turn))
    }

    async fn ask_clerk(&mut self) -> Result<String, Interruption> {
        self.refund(Refund::Outage).await;
        let ruling = match self.verdict().await {
            Some(verdict) => Ruling {
                verdict,
                fallback: false,
            },
            None => Ruling::fallback(&self.record.turns),
        };
        let change = Change::Ruling(&ruling);
        let written = self.platform.write(&self.lease, change).await;
        if written.is_err() {
            self.stop().await;
        }
        self.note(written)?;
        Ok(frames::verdict(&self.record, &ruling))
    }

    async fn verdict(&self) -> Option<Verdict> {
        // With no reply, the Clerk has nothing to weigh.
        self.record.turns.iter().find_map(Turn::take)?;
        let (platform, settings) = (&self.platform, &self.settings);
        let verdict = upstream::verdict(platform, settings, &self.transcript(), &self.outage).await;
        let logged = verdict.inspect_err(|failure| self.log("the verdict", failure));
        logged.ok()
    }

    /// Does nothing once the model has answered.
    async fn refund(&mut self, why: Refund) {
        if let Some(charge) = self.charge.take() {
            self.refunded = charge.refund(&self.platform, why).await;
        }
    }

    fn transcript(&self) -> Transcript<'_> {
        Transcript {
            question: &self.question,
            sources: &self.record.sources,
            turns: &self.record.turns,
        }
    }

    /// A reply that is paid for still reaches the visitor when it cannot be stored.
    fn note(&mut self, written: Result<bool, Fault>) -> Result<(), Interruption> {
        match written {
            Ok(true) => {}
            Ok(false) => return Err(Interruption::Replaced),
            Err(fault) => {
                self.log("storage", &fault);
                self.all_stored = false;
            }
        }
        Ok(())
    }

    fn log(&self, part: &str, cause: &dyn Display) {
        let message = format!("council {}: {part} failed: {cause}", self.lease.slug);
        self.platform.log(&message);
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
