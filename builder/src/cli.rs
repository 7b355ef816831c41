//! The command line.

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

use crate::commands::{Build, Connect, Forget, Init, Promote, Pull, Push, Restore, Status};
use crate::{output, terminal};

const NAME: &str = "context-kernel";

/// Publish your Markdown context to your AI clients, and review the notes they leave
#[derive(Parser)]
#[command(name = NAME, version, max_term_width = 100, after_help = "\
Environment:
  MCP_TOKEN, MCP_WRITE_TOKEN  The Worker's read and write tokens, in place of the saved ones
  CONTEXT_KERNEL_HOME         Where tokens, marks and replaced text are kept [default: .context-kernel]

No command changes a file in an existing content folder.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Make content/, from the examples or from a CLAUDE.md or AGENTS.md
    #[command(after_help = "Example:\n  context-kernel init --from ~/.claude/CLAUDE.md")]
    Init(Init),
    /// Compile content/ into KV keys, and show each section's size
    #[command(after_help = "Set SOURCE_DATE_EPOCH to make the output reproducible.")]
    Build(Build),
    /// Build, publish through wrangler, and remove the sections that are gone
    ///
    /// Published text that the build lacks is first saved under CONTEXT_KERNEL_HOME. The journal
    /// is never touched. If a push is interrupted, run it again.
    #[command(
        after_help = "Examples:\n  context-kernel push --remote\n  context-kernel push --remote --env staging --dry-run"
    )]
    Push(Push),
    /// Save a server's sections and journal in a folder, overwriting nothing
    #[command(after_help = "Example:\n  context-kernel pull --out ~/backups/kernel-2026-01-05")]
    Pull(Pull),
    /// Put back the notes of a pull that a namespace lacks, with their ids
    ///
    /// To put the sections back, run `push --content DIR/content`.
    Restore(Restore),
    /// Delete notes through wrangler, and check that they are gone
    #[command(after_help = "Example:\n  context-kernel forget 01KE6SK9G0AAAAAAAAAAAAAAAA --remote")]
    Forget(Forget),
    /// Show what differs between content/ and a server
    #[command(
        after_help = "Exits with 0 if they match, 1 if they differ, and 3 if they cannot be compared."
    )]
    Status(Status),
    /// Print the set-up for an AI client, with the token as a variable
    #[command(
        after_help = "Examples:\n  context-kernel connect claude-code | sh\n  context-kernel connect codex >> ~/.codex/config.toml"
    )]
    Connect(Connect),
    /// Review the notes that agents left in the journal
    ///
    /// In a terminal, step through the unreviewed notes: mark one, skip it, or open a section in
    /// $VISUAL or $EDITOR to write what you want to keep. Nothing is copied for you.
    #[command(after_help = "Example:\n  context-kernel promote --since 7d --tag decision")]
    Promote(Promote),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(context-kernel completions bash)")]
    Completions {
        /// The shell to write it for
        shell: Shell,
    },
}

/// Runs `context-kernel` with the arguments of this process.
pub fn run() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Init(init) => init.run(),
        Command::Build(build) => build.run(),
        Command::Push(push) => push.run(),
        Command::Pull(pull) => pull.run(),
        Command::Restore(restore) => restore.run(),
        Command::Forget(forget) => forget.run(),
        Command::Status(status) => return status.run(),
        Command::Connect(connect) => connect.run(),
        Command::Promote(promote) => promote.run(),
        Command::Completions { shell } => completions(shell),
    };
    if let Err(error) = outcome.and_then(|()| output::ensure_written()) {
        terminal::report(&error);
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn completions(shell: Shell) -> Result<()> {
    // Given standard output itself, the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), NAME, &mut script);
    // For bash it spells a name with a hyphen in two ways, and then completes no subcommand's flags.
    let script = String::from_utf8(script)?.replace("context__subcmd__kernel", "context__kernel");
    output::print(format_args!("{script}"));
    Ok(())
}
