//! What a server offers its clients, saved so that two releases can be compared.
//!
//! [`capture`] makes a [`Snapshot`], and [`compare`] sorts the changes between two.

mod capture;
mod case;
mod changes;
mod compare;
mod schema;
mod snapshot;

pub(crate) use self::capture::capture;
pub(crate) use self::case::SNAPSHOT;
pub(crate) use self::compare::compare;
pub(crate) use self::snapshot::Snapshot;

#[cfg(test)]
mod tests;
