//! The `kernel` suite's families of checks, mapped onto any server's tools by a contract file.
//! No tool is called unless the file names it.

mod access;
mod aftermath;
mod answers;
mod draft;
mod entity;
mod examples;
mod hashes;
mod logs;
mod lookups;
mod text;
mod tools;
mod validation;
mod variations;
mod writes;

pub(crate) use self::draft::draft;
pub(crate) use self::tools::{exclusive_calls, known_reads};
use crate::engine::{Case, Runs, Suite};
use crate::model::Input;

/// Those that write take their turns in this order.
const FAMILIES: &[&[Case]] = &[
    access::CASES,
    lookups::CASES,
    hashes::CASES,
    variations::CASES,
    writes::CASES,
    validation::CASES,
    examples::CASES,
    aftermath::CASES,
    entity::CASES,
];

/// Holds a server to the contract in [`crate::Config::contract`].
pub const CONTRACT: Suite = Suite::new("contract", Runs::OnNewestRevision, FAMILIES, |_| {
    "your contract".into()
})
.needs(Input::Contract);
