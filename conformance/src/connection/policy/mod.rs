//! What to do after trouble. These are state machines with no I/O and no clock: each is told what
//! happened, and when, and answers with what to do next.

mod outage;
mod pacing;
mod recovery;
#[cfg(test)]
mod tests;

pub(super) use self::outage::{Outages, Wait};
pub(super) use self::pacing::Pacing;
pub(super) use self::recovery::{Diagnosis, Next, Recovery};
