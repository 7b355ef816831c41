//! What the user asked for that did not run. A green exit code must not hide it.

use super::Selection;
use super::schedule::Judged;
use crate::config::Config;
use crate::engine::{Effect, Run};
use crate::model::{Exchange, Input, Verdict};
use crate::secret::Token;

/// A sentence for each, with its cure.
pub(super) fn find(run: &Run, selection: &Selection<'_>, judged: &[Judged<'_>]) -> Vec<String> {
    let config = &run.config;
    let mut unmet = Vec::new();
    let needs = |it: &Judged<'_>, input| it.job.suite.input_of(it.job.case) == Some(input);
    let mut demand = |what: &str, cure: &str, concerns: &dyn Fn(&Judged<'_>) -> bool| {
        let concerned = || {
            judged
                .iter()
                .filter(|it| it.job.is_selected && concerns(it))
        };
        if concerned().all(|it| matches!(it.result.outcome, Verdict::Skip | Verdict::Inconclusive))
        {
            let why = concerned().find_map(|it| it.result.reason.as_ref());
            let why = why.map_or(
                "it chose no case that applies to this server".into(),
                |why| format!("its first case says \"{why}\""),
            );
            unmet.push(format!(
                "{} had no effect, since {why}. {cure}",
                run.scrubber.line(what)
            ));
        }
    };

    if config.allow_writes {
        let cure =
            "Name the tools that write in --write-tool or a --contract, and give their token.";
        demand("--allow-writes", cure, &|it| {
            it.job.case.effect == Effect::Appends
        });
    }
    if config.contract.is_some() {
        let cure = "Uncomment its tables, and let --suite and --case include `contract`.";
        demand("--contract", cure, &|it| {
            it.job.suite.input == Some(Input::Contract)
        });
    }
    if !config.calls.write_tools.is_empty() && config.contract.is_some() {
        let cure = "The lines on each tool say why.";
        demand("--write-tool", cure, &|it| {
            needs(it, Input::Calls) && it.job.case.effect == Effect::Appends
        });
    }
    if config.expect.is_some() {
        let cure = "Let --suite and --case include `kernel/staleness`, and give MCP_TOKEN.";
        demand("--expect", cure, &|it| needs(it, Input::Build));
    }
    if config.republish.is_some() {
        let cure =
            "Let --suite and --case include `kernel/staleness/republish`, and give MCP_TOKEN.";
        demand("--republish", cure, &|it| {
            it.job.case.effect == Effect::Publishes
        });
    }
    let cure = "Leave it out, or give its cases what they need.";
    if config.snapshot.is_some() {
        demand("--snapshot", cure, &|it| needs(it, Input::Snapshot));
    }
    if !config.run_clients.is_empty() {
        demand("--run-client", cure, &|it| needs(it, Input::Clients));
    }
    if config.idle.is_some() {
        demand("--idle", cure, &|it| needs(it, Input::Idle));
    }
    for name in &config.suites {
        demand(&format!("--suite {name}"), cure, &|it| {
            it.job.suite.name == name
        });
    }
    for (text, glob) in config.cases.iter().zip(&selection.globs) {
        demand(&format!("--case {text}"), cure, &|it| {
            glob.is_match(it.job.case.id)
        });
    }
    if config.suites.is_empty() && config.cases.is_empty() {
        demand("The run", "Check the URL and the tokens.", &|_| true);
    }

    unmet.extend(writes_without_their_token(judged));
    if judged
        .iter()
        .any(|it| it.job.suite.input == Some(Input::Contract) && !it.job.is_excluded)
    {
        unmet.extend(
            tables_without_their_token(config)
                .iter()
                .map(|text| run.scrubber.line(text)),
        );
    }
    unmet.extend(lockout(run));
    unmet
}

fn writes_without_their_token(judged: &[Judged<'_>]) -> Option<String> {
    let skipped = |it: &&Judged<'_>| {
        it.job.case.effect == Effect::Appends && it.result.outcome == Verdict::Skip
    };
    let variable = judged
        .iter()
        .filter(skipped)
        .find_map(|it| it.unset_variable)?;
    Some(format!(
        "--allow-writes left cases out, since {variable} is empty or not set. Put that token there."
    ))
}

fn tables_without_their_token(config: &Config) -> Vec<String> {
    let Some(contract) = &config.contract else {
        return Vec::new();
    };
    let reads = contract
        .reads
        .iter()
        .map(|(name, tool)| ("read", name, &tool.tokens));
    let writes = contract
        .writes
        .iter()
        .map(|(name, tool)| ("write", name, &tool.tokens));
    let tables = reads.chain(writes.filter(|_| config.allow_writes));
    let left_out =
        tables.filter(|(.., tokens)| tokens.iter().all(|token| config.secret(*token).is_none()));
    let explain = |(kind, name, tokens): (_, _, &Vec<Token>)| {
        let variable = tokens.first()?.variable();
        Some(format!(
            "The contract's [{kind}.{name}] was left out, since {variable} is empty or not set. Put that token there."
        ))
    };
    left_out.filter_map(explain).collect()
}

fn lockout(run: &Run) -> Option<String> {
    let Exchange { request, response } = run.history().lockout(run.config.main_token())?;
    let config = &run.config;
    let variable = config.main_token().variable();
    let cure = match config.secret(config.main_token()) {
        Some(_) => format!("Put a token that may list the tools in {variable}"),
        None if config.allow_anonymous => return None,
        None => format!(
            "Put a token in {variable}, sign in with --oauth, or pass --allow-anonymous to judge only what needs none"
        ),
    };
    Some(format!(
        "The server is closed to this run: {request} got {response}. {cure}."
    ))
}
