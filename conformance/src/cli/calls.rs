//! The flags that let a run call the server's tools.

use crate::config::{Calls, DEFAULT_MAX_CALLS};

#[derive(clap::Args)]
pub(super) struct CallFlags {
    /// Call each tool that declares readOnlyHint, get each prompt and read each resource template
    #[arg(long)]
    call_tools: bool,
    /// Vouch that these tools only read, though they have no hint; implies --call-tools (repeatable)
    #[arg(long, value_name = "GLOB")]
    read_tool: Vec<String>,
    /// Call these tools, which may write, with marked values; needs --allow-writes (repeatable)
    #[arg(long, value_name = "GLOB")]
    write_tool: Vec<String>,
    /// Leave out these tools, prompts or templates, whichever other flag names them (repeatable)
    #[arg(long, value_name = "GLOB")]
    skip_tool: Vec<String>,
    /// An argument for every read tool that takes it, or with TOOL.NAME for one tool (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = named_value)]
    value: Vec<(String, String)>,
    /// The most calls to make, spread fairly over the tools
    #[arg(long, default_value_t = DEFAULT_MAX_CALLS, value_name = "N")]
    max_calls: usize,
}

impl CallFlags {
    pub(super) fn calls(&self) -> Calls {
        Calls {
            call_tools: self.call_tools,
            read_tools: self.read_tool.clone(),
            write_tools: self.write_tool.clone(),
            skip_tools: self.skip_tool.clone(),
            values: self.value.clone(),
            max_calls: self.max_calls,
        }
    }
}

fn named_value(text: &str) -> Result<(String, String), &'static str> {
    let pair = text
        .split_once('=')
        .filter(|(name, _)| !name.trim().is_empty());
    let pair = pair.map(|(name, value)| (name.trim().to_owned(), value.to_owned()));
    pair.ok_or("give an argument's name and its value, as in repo_path=. or get_note.id=7")
}
