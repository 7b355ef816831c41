//! `init`: a first contract, from the tool list alone.
//!
//! Every entry is commented out. Naming a tool is consent to call it, and a server's
//! `readOnlyHint` cannot give that. What the tool list does not settle is commented out twice.

mod entities;
mod family;
mod page;
mod paths;
mod samples;
mod tables;
#[cfg(test)]
mod tests;
mod tool;

use std::collections::BTreeMap;
use std::rc::Rc;

use self::page::Page;
use self::tool::Tool;
use crate::config::Config;
use crate::engine::Run;
use crate::mcp::{Feature, discovery};
use crate::model::{Outcome, Stop, UsageError};
use crate::secret::{Scrubber, Token};

/// The draft, or why the server could not be asked.
pub(crate) async fn draft(config: &Config) -> Result<Result<String, String>, UsageError> {
    let run = Run::new(config)?;
    let tools = list(&run).await;
    run.end().await;
    Ok(tools
        .map(|tools| render(&tools, config.other_token.is_some(), &run.scrubber))
        .map_err(|stop| run.scrubber.line(&stop.reason())))
}

async fn list(run: &Rc<Run>) -> Outcome<Vec<Tool>> {
    let target = discovery::connect(run, None).await?;
    let mut tools = BTreeMap::new();
    for token in [Token::Read, Token::Write] {
        let is_given = run.config.secret(token).is_some();
        if !is_given && token != run.config.main_token() {
            continue;
        }
        let listing = target
            .shared_session(token)
            .await?
            .list(Feature::Tools)
            .await?;
        if let Some(reason) = &listing.endless {
            return Err(Stop::inconclusive(format!(
                "tools/list has no end: {reason}"
            )));
        }
        for tool in listing.items.iter().filter_map(Tool::new) {
            let tool = tools.entry(tool.name.clone()).or_insert(tool);
            tool.tokens.extend(is_given.then_some(token));
        }
    }
    Ok(tools.into_values().collect())
}

fn render(tools: &[Tool], has_other_user: bool, scrubber: &Scrubber) -> String {
    let mut page = Page::new(scrubber);
    let in_entities = entities::propose(&mut page, tools, has_other_user);
    tables::propose(&mut page, tools, &in_entities);
    page.into_text()
}
