//! The command line. [`main`] is a whole program for a suite of your own.

mod calls;
mod catalogue;
mod changes;
mod config_file;
mod connection;
mod halt;
mod help;
mod init;
mod login;
mod mcp_json;
mod output;
mod package;
mod program;
mod progress;
mod reports;
mod run;
mod schemas;
mod sign_in;
mod signals;
mod spawn;
mod variables;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use self::output::{note, print, try_print};
use self::program::Program;
use crate::diff;
use crate::engine::Suite;
use crate::launch::adopt_orphans;
use crate::model::UsageError;
use crate::secret::{Scrubber, guess};
use crate::suites;

const EXIT_USAGE: u8 = 2;
const ENVIRONMENT: &str = "\
Environment:
  MCP_TOKEN        The bearer token: the read token, or the only one
  MCP_WRITE_TOKEN  The write token, if the server has one
  MCP_OTHER_TOKEN  A second user's token, for a contract's private entities
  MCP_CLIENT_ID, MCP_CLIENT_SECRET
                   For --oauth, a client that was registered beforehand
  CF_ACCESS_CLIENT_ID, CF_ACCESS_CLIENT_SECRET
                   A Cloudflare Access service token
  SSL_CERT_FILE    A PEM file of certificate authorities to trust";
const CHECK_EXIT_CODES: &str = "\
Exit codes of check:
  0  Nothing blocks the release
  1  A finding blocks, or a baseline entry is stale
  2  Wrong usage, or no case selected
  3  Something that could block was not observed, or what was asked for did not run";
const EXIT_CODES: &str = "\
Exit codes:
  0  The server conforms
  1  A case failed (with --strict, or warned), or a baseline entry is stale
  2  Wrong usage, or no case selected
  3  Could not run, or inconclusive";

/// The commands of every program on this harness.
#[derive(Parser)]
#[command(version)]
enum SuiteCommand {
    /// Say whether a release would hurt anyone; read-only unless told otherwise
    #[command(after_help = format!("{ENVIRONMENT}\n\n{CHECK_EXIT_CODES}"))]
    Check(Box<run::CheckArguments>),
    /// Run the same cases, and hold the server to the letter of the specification
    #[command(after_help = format!("{ENVIRONMENT}\n\n{EXIT_CODES}"))]
    Run(Box<run::Arguments>),
    /// List cases without running them
    List(catalogue::ListArguments),
    /// Show a case's rule, who is hurt when it is broken, and what the case does to the server
    Explain {
        /// A case id, as `list` shows it
        case: String,
    },
    /// Print a completion script for a shell
    Completions {
        /// Load the script from the shell's start-up file, or save it in its completions folder
        shell: clap_complete::Shell,
    },
}

/// The commands of `mcp-conform`.
#[derive(Parser)]
#[command(version)]
enum McpCommand {
    #[command(flatten)]
    Suite(SuiteCommand),
    /// Print a draft contract for a server's tools, without calling any
    #[command(after_help = ENVIRONMENT)]
    Init(Box<init::Arguments>),
    /// Save a server's tools, schemas, resources and prompts, for `diff`
    #[command(after_help = format!("{ENVIRONMENT}\n\n{}", changes::SNAPSHOT_HELP))]
    Snapshot(Box<changes::SnapshotArguments>),
    /// Sort the changes between two snapshots or servers into breaking and compatible
    #[command(after_help = format!("{ENVIRONMENT}\n\n{}", changes::DIFF_HELP))]
    Diff(Box<changes::DiffArguments>),
    /// Sign in once, and keep the grant for later runs with --oauth
    #[command(after_help = ENVIRONMENT)]
    Login(Box<login::Arguments>),
    /// Revoke the grant from `login`, and remove it
    Logout(Box<login::Arguments>),
    /// Print the JSON Schema of a file, with which an editor completes and checks it
    Schema { file: schemas::File },
}

/// Runs `check`, `run`, `list`, `explain` or `completions` over `suites`, as the process's arguments say.
pub fn main(name: &'static str, about: &'static str, suites: &[Suite]) -> ExitCode {
    finish(async {
        let (command, program) = parse::<SuiteCommand>(name, about, suites)?;
        command.execute(program).await
    })
}

/// The `mcp-conform` program.
pub fn mcp_conform() -> ExitCode {
    let about = "Finds what would hurt the users of an MCP server";
    let suites = [suites::ALL, &[diff::SNAPSHOT]].concat();
    finish(async {
        let (command, program) = parse::<McpCommand>("mcp-conform", about, &suites)?;
        match command {
            McpCommand::Suite(command) => command.execute(program).await,
            McpCommand::Init(arguments) => arguments.execute(&program).await,
            McpCommand::Snapshot(arguments) => arguments.execute(&program).await,
            McpCommand::Diff(arguments) => arguments.execute(&program).await,
            McpCommand::Schema { file } => {
                let check = program.definition.find_subcommand("check");
                try_print(&schemas::of(file, check.unwrap_or(&program.definition))).map(|()| 0)
            }
            McpCommand::Login(arguments) => arguments.login(&program).await,
            McpCommand::Logout(arguments) => arguments.logout(&program).await,
        }
    })
}

impl SuiteCommand {
    async fn execute(self, mut program: Program<'_>) -> Result<u8, UsageError> {
        match self {
            Self::Check(arguments) => return arguments.execute(&program).await,
            Self::Run(arguments) => return arguments.by_the_letter(&program).await,
            Self::List(arguments) => print(&arguments.list(program.suites)?),
            Self::Explain { case } => print(&catalogue::explain(&case, &program)?),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut program.definition, program.name, &mut script);
                // For bash, clap_complete spells a hyphenated name in two ways, and so offers nothing.
                let [stray, usual] = ["__subcmd__", "__"].map(|it| program.name.replace('-', it));
                print(&String::from_utf8_lossy(&script).replace(&stray, &usual));
            }
        }
        Ok(0)
    }
}

fn parse<'a, C: CommandFactory + FromArgMatches + Subcommand>(
    name: &'static str,
    about: &'static str,
    suites: &'a [Suite],
) -> Result<(C, Program<'a>), UsageError> {
    let after = format!(
        "{}\n\n{ENVIRONMENT}\n\n{CHECK_EXIT_CODES}",
        help::examples(name)
    );
    let definition = C::command().name(name).about(about).after_help(after);
    let mut arguments: Vec<_> = env::args_os().collect();
    package::take_arguments(&mut arguments);
    let given = matches(&definition, &arguments)?;
    if let Some((subcommand, flags)) = given.subcommand()
        && let (Some(check), Some(command)) = (
            definition.find_subcommand("check"),
            definition.find_subcommand(subcommand),
        )
    {
        let end = arguments
            .iter()
            .position(|it| it == "--")
            .unwrap_or(arguments.len());
        let from_the_file = config_file::arguments(check, command, flags)?;
        arguments.splice(end..end, from_the_file.into_iter().map(OsString::from));
    }
    package::check_arguments(&arguments)?;
    let command = C::from_arg_matches(&matches(&definition, &arguments)?)
        .unwrap_or_else(|error| error.exit());
    Ok((
        command,
        Program {
            name,
            suites,
            definition,
            given,
        },
    ))
}

/// Clap quotes the word that it cannot place, which may be a secret.
fn matches(definition: &clap::Command, arguments: &[OsString]) -> Result<ArgMatches, UsageError> {
    let matches = help::arranged(definition.clone()).try_get_matches_from(arguments);
    matches.map_err(|error| match error.to_string().strip_prefix("error: ") {
        Some(mistake) => UsageError(mistake.trim_end().to_owned()),
        None => error.exit(),
    })
}

fn finish(work: impl Future<Output = Result<u8, UsageError>>) -> ExitCode {
    adopt_orphans();
    let outcome = match tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
    {
        Ok(runtime) => runtime.block_on(work),
        Err(error) => Err(UsageError(format!("cannot start: {error}"))),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        let words = env::args_os().map(|word| word.to_string_lossy().into_owned());
        let scrubber = Scrubber::of_the_environment();
        scrubber.learn_guesses(guess::in_arguments(&Vec::from_iter(words)));
        note(format_args!("error: {}", scrubber.text(&error.0)));
        EXIT_USAGE
    }))
}
