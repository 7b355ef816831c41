//! The command line that repeats one case.

use std::borrow::Cow;

use crate::config::{Calls, Config, DEFAULT_MAX_CALLS, DEFAULT_MAX_WRITES, GrantType};
use crate::engine::{Case, Effect, Runs, Suite, Target};
use crate::history::Asker;
use crate::launch::Command;
use crate::model::{Input, Policy};
use crate::secret::Scrubber;

/// Only the user's own words are scrubbed, since a short token may also be part of a case's id.
pub(super) fn command(suite: &Suite, case: &Case, target: &Target) -> String {
    let config = target.config();
    let own = |text: &str| quote(&target.run.scrubber.line(text)).into_owned();
    let command = if config.policy.is_check() {
        "check"
    } else {
        "run"
    };
    let mut words = vec![format!("{} {command}", config.program)];
    words.extend(connection(config, &target.run.scrubber));

    // What a case concludes depends on all that went before it.
    let is_whole_run = case.effect == Effect::Concludes;
    // A rule that only watches needs the case that drew the reply.
    let seen = target
        .run
        .history()
        .observations
        .of((case.id, target.revision));
    let asked_by = seen.first().and_then(|seen| match seen.asker {
        Asker::Case { id, effect } => Some((id, effect)),
        _ => None,
    });
    let ids = asked_by.map(|(id, _)| id).into_iter().chain([case.id]);
    let may_have_written = config.allow_writes
        && (is_whole_run || asked_by.is_some_and(|(_, effect)| effect == Effect::Appends));
    let needs = |input| suite.input_of(case) == Some(input);
    let uses_the_contract =
        is_whole_run || asked_by.is_some() || target.has_called_a_tool() || needs(Input::Contract);
    let switches = [
        (
            "--allow-writes",
            case.effect == Effect::Appends || may_have_written,
        ),
        ("--allow-http", config.allow_http),
        ("--allow-anonymous", config.allow_anonymous),
        (
            "--strict",
            matches!(config.policy, Policy::Check { strict: true, .. }),
        ),
    ];
    words.extend(
        switches
            .into_iter()
            .filter(|(_, is_on)| *is_on)
            .map(|(flag, _)| flag.to_owned()),
    );
    if config.max_writes != DEFAULT_MAX_WRITES && config.allow_writes {
        words.push(format!("--max-writes {}", config.max_writes));
    }
    let writes = may_have_written || case.effect == Effect::Appends;
    let makes_calls = config.calls.are_asked_for()
        && (is_whole_run
            || needs(Input::Calls)
            || target.has_called_a_tool()
            || needs(Input::Clients)
            || asked_by.is_some_and(|(_, effect)| effect != Effect::Reads));
    if makes_calls {
        // Without `--write-tool`, a glob of `--read-tool` could take in a tool that writes.
        let needs_the_switch = !writes && !config.calls.write_tools.is_empty();
        words
            .extend(needs_the_switch.then(|| "--allow-writes --case calls/writes/work".to_owned()));
        words.extend(calls(&config.calls, own));
    }
    if makes_calls || (config.contract.is_some() && uses_the_contract && writes) {
        words.push(format!("--seed {}", config.seed));
    }
    if let Policy::Check { clients, .. } = &config.policy {
        words.extend(clients.iter().map(|client| format!("--client {client}")));
    }
    let clients = config.run_clients.iter().filter(|_| needs(Input::Clients));
    words.extend(clients.map(|it| format!("--run-client {}", it.client())));
    if let Some(snapshot) = config.snapshot.as_ref().filter(|_| needs(Input::Snapshot)) {
        words.push(format!("--snapshot {}", own(&snapshot.to_string_lossy())));
        words.extend(
            config
                .ignore
                .iter()
                .map(|glob| format!("--ignore {}", own(glob))),
        );
    }
    if let Some(artifacts) = config.expect.as_ref().filter(|_| needs(Input::Build)) {
        words.push(format!(
            "--expect {}",
            own(&artifacts.folder.to_string_lossy())
        ));
    }
    words.extend(
        config
            .idle
            .filter(|_| needs(Input::Idle))
            .map(|time| format!("--idle {}ms", time.as_millis())),
    );
    if let Some(contract) = config.contract.as_ref().filter(|_| uses_the_contract) {
        words.push(format!(
            "--contract {}",
            own(&contract.path.to_string_lossy())
        ));
    }
    if is_whole_run {
        words.extend(
            config
                .revisions
                .iter()
                .map(|revision| format!("--revision {revision}")),
        );
        words.extend(
            config
                .suites
                .iter()
                .map(|name| format!("--suite {}", quote(name))),
        );
        words.extend(
            config
                .cases
                .iter()
                .map(|glob| format!("--case {}", quote(glob))),
        );
    } else {
        let is_ambiguous = suite.runs == Runs::OnEachRevision || !config.revisions.is_empty();
        words.extend(
            target
                .revision
                .filter(|_| is_ambiguous)
                .map(|revision| format!("--revision {revision}")),
        );
        words.extend(ids.map(|id| format!("--case {id}")));
    }
    if case.effect == Effect::Publishes {
        // The command itself may hold a secret.
        words.push("--republish \"$COMMAND\"".into());
    }
    Scrubber::default().line(&words.join(" "))
}

/// The flags that allow calls. `own` makes the user's words fit to print.
fn calls(calls: &Calls, own: impl Fn(&str) -> String) -> Vec<String> {
    let mut words = Vec::from_iter(calls.call_tools.then(|| "--call-tools".to_owned()));
    for (flag, globs) in calls.globs() {
        words.extend(globs.iter().map(|glob| format!("{flag} {}", own(glob))));
    }
    let values = calls.values.iter();
    words
        .extend(values.map(|(name, value)| format!("--value {}", own(&format!("{name}={value}")))));
    words.extend(
        (calls.max_calls != DEFAULT_MAX_CALLS).then(|| format!("--max-calls {}", calls.max_calls)),
    );
    words
}

/// The words that reach the server.
fn connection(config: &Config, scrubber: &Scrubber) -> Vec<String> {
    let own = |text: &str| quote(&scrubber.line(text)).into_owned();
    let url = config.url.as_str();
    let mut words = match (&config.named_by, &config.stdio) {
        (Some(words), _) => words.iter().map(|word| own(word)).collect(),
        (None, Some(command)) => vec![format!("--stdio {}", own(&command.to_string()))],
        _ if config.url.query().is_none() && scrubber.line(url) == url => vec![own(url)],
        _ => vec!["\"$URL\"".into()],
    };
    let mut add = |flag: &str, value: Option<&str>| {
        words.extend(value.map(|value| format!("--{flag} {}", own(value))))
    };
    for name in config.stdio.iter().flat_map(Command::passed) {
        add("env", Some(name));
    }
    add("token-header", config.token_header.as_deref());
    for (flag, variable) in &config.token_variables {
        add(flag, Some(variable));
    }
    if let Some(oauth) = &config.oauth {
        add(
            "grant",
            (oauth.grant == GrantType::ClientCredentials).then_some("client-credentials"),
        );
        add("consent", oauth.consent.as_deref());
        add("scope", oauth.scope.as_deref());
        add("audience", oauth.audience.as_deref());
        add(
            "redirect-uri",
            oauth.redirect_uri.as_ref().map(|url| url.as_str()),
        );
        words.push("--oauth".into());
    }
    let headers = config.header_variables.iter();
    words.extend(
        headers.map(|(header, variable)| {
            format!("--header-env {}={}", quote(header), quote(variable))
        }),
    );
    words
}

fn quote(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or(Cow::Borrowed("''"))
}
