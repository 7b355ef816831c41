//! The `kernel` suite's families of checks, mapped onto any server's tools by a contract file.
//! No tool is called unless the file names it.

mod access;
mod draft;
mod invalid_inputs;
mod reads;
mod text;
mod tools;
mod writes;

pub(crate) use self::draft::draft;
pub(crate) use self::tools::{exclusive_calls, known_reads};
use crate::engine::{Case, Runs, Suite};
use crate::model::Stop;

const FAMILIES: &[&[Case]] = &[access::CASES, reads::CASES, writes::CASES];

/// Holds a server to the contract in [`crate::Config::contract`].
pub const CONTRACT: Suite = Suite::new("contract", Runs::OnNewestRevision, FAMILIES, |_| {
    "your contract".into()
})
.only_if(|target| {
    let is_given = target.config().contract.is_some();
    Box::pin(async move {
        if is_given {
            Ok(())
        } else {
            Err(Stop::skip("it needs --contract"))
        }
    })
});
