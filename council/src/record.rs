//! A stored council, and whether it still sits.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::model::{Council, Search, Source, Turn};

/// Each sitting may abandon a paid call and its retry, so this bounds what a council can cost.
const MAX_SITTINGS: u32 = 10;

/// All that the archive holds about one council.
#[derive(Clone, Debug)]
pub struct Record {
    pub council: Council,
    pub turns: Vec<Turn>,
    pub search: Option<Search>,
    pub sources: Vec<Source>,
    /// In Unix seconds. Past it, a council that has no ruling has stopped.
    pub alive_until: i64,
    /// `None` in a council from before there were keys.
    pub(crate) key_hash: Option<String>,
    /// How many requests have run it.
    pub sittings: u32,
    /// Whether its question was given back when it stopped.
    pub refunded: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Sitting,
    Finished,
    Stopped,
}

impl Record {
    pub(crate) fn status(&self, now: Timestamp) -> Status {
        match (&self.council.ruling, now.as_second() < self.alive_until) {
            (Some(_), _) => Status::Finished,
            (None, true) => Status::Sitting,
            (None, false) => Status::Stopped,
        }
    }

    /// Whether its asker could carry it on, once it has stopped.
    pub(crate) fn is_resumable(&self) -> bool {
        self.council.ruling.is_none() && self.key_hash.is_some() && self.sittings < MAX_SITTINGS
    }

    /// The id of each wizard who is known to have had a turn, with the turn unless it was lost.
    pub(crate) fn seats(&self) -> Vec<(&str, Option<&Turn>)> {
        let turn_of = |id: &str| self.turns.iter().find(|turn| turn.wizard_id == id);
        let ids = self.council.wizard_ids.iter();
        let mut seats: Vec<_> = ids.map(|id| (id.as_str(), turn_of(id))).collect();
        if self.council.ruling.is_none() {
            while seats.pop_if(|(_, turn)| turn.is_none()).is_some() {}
        }
        seats
    }

    /// The ids of the wizards whose turn could not be stored.
    pub(crate) fn lost_turns(&self) -> Vec<&str> {
        let lost = self.seats().into_iter().filter(|(_, turn)| turn.is_none());
        lost.map(|(id, _)| id).collect()
    }

    pub(crate) fn to_json(&self, now: Timestamp) -> Value {
        let mut council = json!(self.council);
        council["search"] = json!(self.search);
        council["status"] = json!(self.status(now));
        council["resumable"] = self.is_resumable().into();
        council["lostTurns"] = self.lost_turns().into();
        json!({"council": council, "turns": self.turns})
    }
}
