//! What was seen when a real client was run against the server.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::impact::Client;

/// A client whose program the harness can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum RealClient {
    ClaudeCode,
    Codex,
    Gemini,
}

impl RealClient {
    pub(crate) fn client(self) -> Client {
        match self {
            Self::ClaudeCode => Client::ClaudeCode,
            Self::Codex => Client::Codex,
            Self::Gemini => Client::Gemini,
        }
    }
}

/// One run of a client's program.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ClientRun {
    pub client: Client,
    pub version: String,
    /// How many tools the server lists for a model.
    pub tools: usize,
    /// How many calls were repeated through the client.
    pub calls: usize,
    pub are_instructions_cut: bool,
    pub changes: Vec<ToolChange>,
}

impl ClientRun {
    pub(crate) fn tools_with(&self, change: Change) -> Vec<&str> {
        let alike = self.changes.iter().filter(|it| it.change == change);
        alike.map(|it| it.tool.as_str()).collect()
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ToolChange {
    pub tool: String,
    pub change: Change,
}

/// What happened to a tool on its way to the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Change {
    LeftOut,
    ResultLost,
    /// It is not the one that the harness got, and shows no sign of a cut.
    ResultDiffers,
    DescriptionCut,
    ArgumentDescriptionsDropped,
    ConstraintsDropped,
    Renamed,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LeftOut => "left out",
            Self::ResultLost => "result cut or lost",
            Self::ResultDiffers => "result not compared, since the server answered otherwise",
            Self::DescriptionCut => "description cut",
            Self::ArgumentDescriptionsDropped => "descriptions of arguments dropped",
            Self::ConstraintsDropped => "bounds, formats or defaults dropped",
            Self::Renamed => "renamed",
        })
    }
}
