//! `init`: a first contract, from the tool list alone.
//!
//! Every entry is commented out. Naming a tool is consent to call it, and a server's
//! `readOnlyHint` cannot give that.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::Value;

use crate::config::Config;
use crate::config::contract::PLACEHOLDER;
use crate::engine::Run;
use crate::mcp::{Feature, close_sessions, discovery};
use crate::model::{Outcome, Stop, UsageError};
use crate::secret::{Scrubber, Token};

const PREAMBLE: &str = "\
# A contract for `mcp-conform check URL --contract FILE`.
#
# No tool is called until you uncomment its table. A [read] tool is called in every run, so put
# one there only if it changes nothing. A [write] tool is called only with --allow-writes.
# The tables, tokens and arguments below are guesses from the tool list: check each.
version = 1
";

/// Each tool's definition, and the tokens that are shown it.
type Tools = BTreeMap<String, (Value, Vec<Token>)>;

/// The draft, or why the server could not be asked.
pub(crate) async fn draft(config: &Config) -> Result<Result<String, String>, UsageError> {
    let run = Run::new(config)?;
    let tools = list(&run).await;
    close_sessions(&run).await;
    Ok(tools
        .map(|tools| render(&tools, &run.scrubber))
        .map_err(|stop| run.scrubber.line(&stop.reason())))
}

async fn list(run: &std::rc::Rc<Run>) -> Outcome<Tools> {
    let target = run.target(None, discovery::discover(run).await?.last().copied());
    let mut tools = Tools::new();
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
        for (name, tool) in listing
            .items
            .iter()
            .filter_map(|tool| Some((tool["name"].as_str()?, tool)))
        {
            let (_, tokens) = tools
                .entry(name.to_owned())
                .or_insert_with(|| (tool.clone(), Vec::new()));
            tokens.extend(is_given.then_some(token));
        }
    }
    Ok(tools)
}

fn render(tools: &Tools, scrubber: &Scrubber) -> String {
    let is_read = |tool: &Value| tool["annotations"]["readOnlyHint"] == true;
    let is_lister = |(name, (tool, _)): &(&String, &(Value, Vec<Token>))| {
        (is_read(tool) || reads_by_name(name)) && required(tool).next().is_none()
    };
    let mut text = PREAMBLE.to_owned();
    for (name, (tool, tokens)) in tools {
        let reads =
            is_read(tool) || (tool["annotations"]["readOnlyHint"].is_null() && reads_by_name(name));
        let mut lines = vec![format!(
            "[{}.{}]",
            if reads { "read" } else { "write" },
            key(name)
        )];
        let tokens = if !reads && tokens.contains(&Token::Write) {
            &[Token::Write]
        } else {
            tokens.as_slice()
        };
        if !tokens.is_empty() {
            let names: Vec<_> = tokens
                .iter()
                .map(|token| {
                    if *token == Token::Read {
                        "read"
                    } else {
                        "write"
                    }
                })
                .collect();
            lines.push(format!("tokens = {}", toml::Value::from(names)));
        }
        let arguments: toml::Table = required(tool)
            .map(|(name, property)| (name.to_owned(), example(property, reads)))
            .collect();
        if !reads || !arguments.is_empty() {
            lines.push(format!("arguments = {}", toml::Value::from(arguments)));
        }
        if let (true, [(argument, _)]) = (reads, required(tool).collect::<Vec<_>>().as_slice()) {
            lines.push(format!("lookup = {}", toml::Value::from(*argument)));
        }
        if !reads {
            let listers = tools
                .iter()
                .filter(is_lister)
                .map(|(name, _)| name.as_str());
            let lister = listers.max_by_key(|lister| {
                (strsim::sorensen_dice(name, lister) * 100.0) as u32
                    + 100 * u32::from(lister.contains("list"))
            });
            lines.push(format!(
                "seen_in = {}",
                toml::Value::from(lister.unwrap_or("a read tool that lists what this stores"))
            ));
        }
        text.push('\n');
        for line in lines {
            let _ = writeln!(text, "# {}", scrubber.line(&line));
        }
    }
    text
}

fn reads_by_name(name: &str) -> bool {
    let first_word = name.split(['_', '-', '.']).next().unwrap_or_default();
    ["get", "list", "read", "search", "find", "fetch"].contains(&first_word)
}

fn required(tool: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let schema = &tool["inputSchema"];
    let names = schema["required"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    names.map(|name| (name, &schema["properties"][name]))
}

fn example(property: &Value, reads: bool) -> toml::Value {
    let suggested = [
        &property["default"],
        &property["enum"][0],
        &property["minimum"],
    ];
    let suggested = suggested
        .into_iter()
        .find_map(|value| toml::Value::try_from(value).ok());
    suggested.unwrap_or_else(|| match property["type"].as_str() {
        Some("integer" | "number") => 1.into(),
        Some("boolean") => false.into(),
        Some("array") => toml::value::Array::new().into(),
        Some("object") => toml::Table::new().into(),
        _ if reads => "a value that exists".into(),
        _ => PLACEHOLDER.into(),
    })
}

fn key(name: &str) -> String {
    let is_bare = !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    if is_bare {
        name.to_owned()
    } else {
        Value::from(name).to_string()
    }
}
