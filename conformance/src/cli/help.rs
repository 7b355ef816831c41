//! The layout of `--help`: the flags that most people need first, and the rest in groups.

use clap::{Arg, ArgAction, Command};

/// These follow a command's own flags, under no heading of their own.
const FIRST: &str = "package stdio spawn call-tools oauth client run-client verbose";
const GROUPS: &[(&str, &str)] = &[
    (
        "Starting the server",
        "env arg bin from server spawn-timeout",
    ),
    (
        "Calling your tools",
        "read-tool write-tool skip-tool value max-calls contract seed",
    ),
    ("Writes", "allow-writes max-writes"),
    (
        "Tokens",
        "token-header header-env token-env write-token-env other-token-env allow-anonymous allow-http",
    ),
    ("OAuth", "consent grant scope audience redirect-uri"),
    ("Reports", "report format strict show-content"),
    ("Known findings", "baseline write-baseline reason"),
    ("Breaking changes", "snapshot ignore"),
    ("Choosing cases", "suite case exclude revision"),
    ("Time", "timeout settle idle"),
    ("Config file", "config profile"),
    ("Only for a context kernel", "expect republish"),
];

const EXAMPLES: &str = "\
Examples:
  mcp-conform check --package . --call-tools                 A stdio server, as users install it
  mcp-conform check http://127.0.0.1:8000/mcp --call-tools   A server that is running
  mcp-conform check https://example.com/mcp                  Production, with no tool called";

pub(super) fn examples(program: &str) -> String {
    match program {
        "mcp-conform" => EXAMPLES.to_owned(),
        _ => format!("Start with: {program} check URL"),
    }
}

/// Changes nothing about what `program` accepts.
pub(super) fn arranged(program: Command) -> Command {
    let examples = examples(program.get_name());
    program.mut_subcommands(|command| match command.get_name() {
        "check" => grouped(command).help_template(format!(
            "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{examples}\n\n{{all-args}}{{after-help}}"
        )),
        "completions" | "schema" => command.display_order(100),
        "list" | "explain" => command,
        _ => grouped(command),
    })
}

fn grouped(mut command: Command) -> Command {
    let groups = GROUPS.iter().map(|&(title, flags)| (Some(title), flags));
    let flags = [(None, FIRST)]
        .into_iter()
        .chain(groups)
        .flat_map(|(title, flags)| flags.split(' ').map(move |flag| (title, flag)));
    for (order, (title, flag)) in (100..).zip(flags) {
        let found = command
            .get_arguments()
            .find(|it| it.get_long() == Some(flag));
        if let Some(id) = found.map(|it| it.get_id().clone()) {
            // This moves the flag to the end, and headings come in the order of their flags.
            command = command.mut_arg(id, |it| it.help_heading(title).display_order(order));
        }
    }
    // Clap's long form gives each flag three lines or more.
    let help = Arg::new("help").short('h').long("help");
    let help = help.action(ArgAction::HelpShort).help("Print help");
    command
        .disable_help_flag(true)
        .arg(help.help_heading(None).display_order(999))
}
