//! A stored council, and whether it still sits.
//!
//! A Worker gets no last word when its visitor leaves. So a session keeps promising to be alive
//! a little longer, and one whose promise has run out has stopped.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::model::{Council, Search, Turn};

const SHORTEST_PAUSE: Duration = Duration::from_secs(5);
/// Ten wizards and the Clerk, each at the time limit twice, take a little less.
const LONGEST_SESSION_SECONDS: i64 = 25 * 60;

/// All that the archive holds about one council.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Record {
    pub council: Council,
    pub turns: Vec<Turn>,
    pub search: Option<Search>,
    pub alive_until: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Sitting,
    Finished,
    Stopped,
}

impl Record {
    pub fn new(council: Council, turns: Vec<Turn>) -> Self {
        Self {
            council,
            turns,
            search: None,
            alive_until: None,
        }
    }

    /// For an archive that keeps no promises: the council may sit for as long as any can.
    pub(crate) fn presumed_alive(council: Council, turns: Vec<Turn>) -> Self {
        let start = council.created_at.parse::<Timestamp>().ok();
        let end = start.map(|start| start.as_second() + LONGEST_SESSION_SECONDS);
        Self {
            alive_until: end.and_then(|end| Timestamp::from_second(end).ok()),
            ..Self::new(council, turns)
        }
    }

    pub(crate) fn status(&self, now: Timestamp) -> Status {
        let is_alive = match self.alive_until {
            Some(until) => now <= until,
            // Times in one format sort as text, which spares the Worker a parser.
            None => Timestamp::from_second(now.as_second() - promise(Duration::ZERO))
                .is_ok_and(|since| self.council.created_at >= format!("{since:.0}")),
        };
        match (&self.council.ruling, is_alive) {
            (Some(_), _) => Status::Finished,
            (None, true) => Status::Sitting,
            (None, false) => Status::Stopped,
        }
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

    pub(crate) fn to_json(&self, now: Timestamp) -> Value {
        let lost = self.seats().into_iter().filter(|(_, turn)| turn.is_none());
        let mut council = json!(self.council);
        council["search"] = json!(self.search);
        council["status"] = json!(self.status(now));
        council["lostTurns"] = lost.map(|(id, _)| id).collect();
        json!({"council": council, "turns": self.turns})
    }
}

/// How long a session of this age waits before it promises again. The pauses grow so that the
/// slowest council stays within the free plan's 50 queries a request.
pub(crate) fn pause(age: Duration) -> Duration {
    SHORTEST_PAUSE.max(age / 5)
}

pub(crate) fn alive_until(now: Timestamp, age: Duration) -> Option<Timestamp> {
    Timestamp::from_second(now.as_second() + promise(age)).ok()
}

/// In seconds. It outlasts one failed write.
fn promise(age: Duration) -> i64 {
    (pause(age) * 2 + SHORTEST_PAUSE).as_secs().cast_signed()
}
