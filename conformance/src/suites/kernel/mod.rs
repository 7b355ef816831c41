//! The context-kernel contract: curated sections that agents read, and a journal that they append
//! to. It judges any implementation, so it never looks at wording, limits or paging.

mod auth;
mod calls;
mod journal;
mod journal_filters;
mod scope;
mod served;
mod staleness;
mod tools;
mod unknown_section;
mod validation;

use self::calls::{JOURNAL_TOOLS, PREFIX, READ_TOOLS, listed_tools};
use crate::engine::{Case, Runs, Suite, Target};

use crate::model::{Outcome, Stop};
use crate::secret::Token;

const FAMILIES: &[&[Case]] = &[
    auth::CASES,
    scope::CASES,
    tools::CASES,
    unknown_section::CASES,
    staleness::CASES,
    validation::CASES,
    journal::CASES,
    journal_filters::CASES,
];

/// Judges a server that lists `context_kernel_*` tools.
pub const KERNEL: Suite = Suite::new("kernel", Runs::OnNewestRevision, FAMILIES, |_| {
    "context-kernel contract".into()
})
.only_if(|target| Box::pin(is_a_kernel(target)));

async fn is_a_kernel(target: &Target) -> Outcome {
    if target.is_over_stdio() {
        return Err(Stop::skip("a context kernel is served over HTTP"));
    }
    let config = target.config();
    let (for_reader, for_writer) = futures::join!(
        listed_tools(target, Token::Read),
        listed_tools(target, Token::Write)
    );
    let has_any = |listed: &Outcome<Vec<String>>, tools: &[&str]| {
        listed
            .iter()
            .flatten()
            .any(|name| tools.contains(&name.as_str()))
    };
    if has_any(&for_reader, JOURNAL_TOOLS)
        && !has_any(&for_reader, READ_TOOLS)
        && !has_any(&for_writer, JOURNAL_TOOLS)
    {
        return Err(Stop::inconclusive(
            "MCP_TOKEN holds the write token. Put the read token there, and the write token in MCP_WRITE_TOKEN",
        ));
    }
    if for_reader
        .iter()
        .chain(&for_writer)
        .flatten()
        .any(|name| name.starts_with(PREFIX))
    {
        return Ok(());
    }
    let reason = match for_reader {
        Err(stop @ Stop::Inconclusive(_))
            if config.cases.iter().any(|glob| glob.starts_with("kernel")) =>
        {
            return Err(stop);
        }
        Err(stop @ (Stop::Inconclusive(_) | Stop::Violation(_))) => stop.reason(),
        _ => format!("the server lists no {PREFIX}* tool"),
    };
    // Whoever passes these counts on the suite, and must not get a pass without it.
    let is_wanted = config.expect.is_some() || config.republish.is_some();
    Err(if is_wanted {
        Stop::Inconclusive(reason)
    } else {
        Stop::skip(reason)
    })
}
