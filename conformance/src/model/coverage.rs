//! How much of what a server offers the verdict rests on.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

/// Which of the server's tools were seen to work, and why the others were not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Coverage {
    /// Whether a flag such as `--call-tools` asked for calls.
    pub asked: bool,
    /// How many tools the server lists.
    pub tools: usize,
    /// How many of them answered a valid call.
    pub answered: usize,
    /// Each tool and, with `--call-tools`, each prompt and resource template.
    pub items: Vec<Reach>,
}

impl Coverage {
    pub(crate) fn new(asked: bool, items: Vec<Reach>) -> Self {
        let tools = || items.iter().filter(|item| item.kind == Callable::Tool);
        Self {
            asked,
            tools: tools().count(),
            answered: tools().filter(|tool| tool.answered).count(),
            items,
        }
    }

    /// Whether calls were asked for, and none succeeded. A prompt is no stand-in for the tools.
    pub(crate) fn is_in_vain(&self) -> bool {
        let has_an_answer = match self.tools {
            0 => self.items.iter().any(|item| item.answered),
            _ => self.answered > 0,
        };
        self.asked && !has_an_answer
    }
}

/// How far the run got with one tool, prompt or resource template.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Reach {
    pub kind: Callable,
    pub name: String,
    /// Whether a valid call succeeded.
    pub answered: bool,
    pub calls: usize,
    /// Why none succeeded, or why some were left untried.
    pub reason: Option<String>,
    /// The flags that would reach further, if any would.
    pub flag: Option<String>,
}

impl Reach {
    pub(crate) fn new(kind: Callable, name: &str) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            answered: false,
            calls: 0,
            reason: None,
            flag: None,
        }
    }
}

/// The things that take arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Callable {
    Tool,
    Prompt,
    Template,
}

impl fmt::Display for Callable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Tool => "tool",
            Self::Prompt => "prompt",
            Self::Template => "template",
        })
    }
}
