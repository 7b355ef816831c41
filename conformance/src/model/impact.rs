//! Who is hurt when a rule is broken, and how we know.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

/// How much a finding matters, whatever the level of its rule. Worse ones compare greater.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Impact {
    /// The specification says so, and nobody is known to suffer.
    Letter,
    /// It hurts in some clients, or only in unusual use.
    Risk,
    /// Ordinary use fails in an official SDK's client, or in most clients.
    Breaks,
    /// Someone gets access, data is lost, garbled or stale, the server dies, or a contract is broken.
    Harm,
}

impl fmt::Display for Impact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Letter => "letter",
            Self::Risk => "risk",
            Self::Breaks => "breaks",
            Self::Harm => "harm",
        })
    }
}

/// A client that a risk can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Client {
    ClaudeCode,
    /// Claude on the web, the desktop and phones
    ClaudeAi,
    /// ChatGPT and the OpenAI API
    Openai,
    Codex,
    /// Gemini CLI and the Gemini API
    Gemini,
    Cursor,
    Vscode,
    /// Copilot CLI and Copilot Studio
    Copilot,
    /// Any client in a web page, such as the MCP Inspector
    Browser,
    Deepseek,
    CsharpSdk,
    GoSdk,
    JavaSdk,
    /// The official MCP registry
    McpRegistry,
    /// The review of a submission to Claude's connector directory
    ClaudeDirectory,
    /// The review of a submission to OpenAI's app directory
    OpenaiDirectory,
}

impl Client {
    pub(crate) fn join(clients: &[Self]) -> String {
        let names: Vec<_> = clients.iter().map(Self::to_string).collect();
        names.join(", ")
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What an impact rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Evidence {
    Clause,
    Exchange,
    /// An official client fails on a server with this fault, in a test.
    RealClients,
    /// An official client cannot sign in to a server with this fault, in a test.
    SignIns,
    /// The programs of the clients were seen to do it, and no other source is known.
    Seen,
    /// The address of a public report.
    Report(&'static str),
    /// Where, when and by whom a client's limit was stated.
    Limit {
        url: &'static str,
        date: &'static str,
        stated_by: StatedBy,
    },
}

/// Who says that a client has a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatedBy {
    Vendor,
    User,
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Clause => "the clause alone",
            Self::Exchange => "the exchange itself",
            Self::RealClients => {
                "official clients fail on it in a test (docs/harness/reference/client-evidence.md)"
            }
            Self::SignIns => "official clients cannot sign in to it in a test (docs/harness/reference/sign-in-evidence.md)",
            Self::Seen => "a test with the real program (docs/harness/reference/client-limits.md)",
            Self::Report(url) | Self::Limit { url, .. } => url,
        })
    }
}

impl Serialize for Evidence {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What comes of breaking a rule in some way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Consequence {
    pub impact: Impact,
    /// Those for which a risk blocks. Empty for one that needs unusual use.
    pub clients: &'static [Client],
    /// A sentence on who is hurt, and how.
    pub hurts: &'static str,
    /// A sentence on the likely fix, or nothing if the rule says it all.
    pub fix: &'static str,
    #[schemars(with = "String")]
    pub evidence: Evidence,
    /// The clients whose own programs a test holds to this.
    #[serde(skip)]
    pub seen_in: &'static [Client],
    /// One observation proves it, so it is reported even if it does not happen again.
    #[serde(skip)]
    pub(crate) needs_no_repeat: bool,
}

/// Only the letter of the specification is broken.
pub const NOBODY: Consequence = Consequence {
    impact: Impact::Letter,
    clients: &[],
    hurts: "Nobody is known to suffer from this.",
    fix: "",
    evidence: Evidence::Clause,
    seen_in: &[],
    needs_no_repeat: false,
};

/// An [`Impact::Harm`], which the exchange shows.
pub const fn harm(hurts: &'static str, fix: &'static str) -> Consequence {
    Consequence {
        impact: Impact::Harm,
        hurts,
        fix,
        evidence: Evidence::Exchange,
        ..NOBODY
    }
}

/// An [`Impact::Breaks`], which a test with real clients shows unless a report is named.
pub const fn breaks(hurts: &'static str, fix: &'static str) -> Consequence {
    Consequence {
        impact: Impact::Breaks,
        ..harm(hurts, fix).tested()
    }
}

/// An [`Impact::Risk`], which the exchange shows unless a report or a test is named.
pub const fn risk(
    clients: &'static [Client],
    hurts: &'static str,
    fix: &'static str,
) -> Consequence {
    Consequence {
        impact: Impact::Risk,
        clients,
        ..harm(hurts, fix)
    }
}

impl Consequence {
    /// Rests it on a public report.
    pub const fn reported(mut self, url: &'static str) -> Self {
        self.evidence = Evidence::Report(url);
        self
    }

    /// Rests it on a statement of a client's limit.
    pub const fn stated(
        mut self,
        stated_by: StatedBy,
        date: &'static str,
        url: &'static str,
    ) -> Self {
        self.evidence = Evidence::Limit {
            url,
            date,
            stated_by,
        };
        self
    }

    /// Says that a test sees it in these clients' programs. Any source is for the other clients.
    pub(crate) const fn seen_in(mut self, clients: &'static [Client]) -> Self {
        if matches!(self.evidence, Evidence::Exchange) {
            self.evidence = Evidence::Seen;
        }
        self.seen_in = clients;
        self
    }

    /// Rests it on a test in which an official client fails.
    pub const fn tested(mut self) -> Self {
        self.evidence = Evidence::RealClients;
        self
    }

    pub(crate) const fn tested_by_signing_in(mut self) -> Self {
        self.evidence = Evidence::SignIns;
        self
    }

    /// For what no passing trouble could imitate, such as another caller's data.
    pub const fn at_first_sight(mut self) -> Self {
        self.needs_no_repeat = true;
        self
    }
}
