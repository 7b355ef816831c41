//! A rule, and all that decides how breaking it is judged.

use std::{fmt, iter};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Consequence, Exception, Finding, Revision, harm, risk};

/// A [`Requirement`] as the tables of cases write it: the level, the rule's id, the revisions if
/// not all, and the rule. Any builder methods follow, as in `, except(&[NULL_MEMBER])`.
macro_rules! requirement {
    ($level:ident $id:literal $(on $revisions:ident)?: $text:literal $(, $method:ident $arguments:tt)*) => {
        crate::model::Requirement::$level($id, $text)
            $(.on(crate::model::revision::$revisions))?
            $(.$method $arguments)*
    };
}

const SHORTFALL: Consequence = risk(
    &[],
    "The server falls short of what its contract recommends.",
    "",
);

/// A rule that a server has to keep.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Requirement {
    pub id: &'static str,
    pub level: Level,
    pub text: &'static str,
    #[serde(skip)]
    pub revisions: &'static [Revision],
    /// Why breaking this MUST is never more than a warning, if that is so.
    #[serde(skip)]
    pub only_warns_because: Option<&'static str>,
    #[serde(skip)]
    pub exceptions: &'static [Exception],
    /// The transport that the rule is about, if it does not hold for both.
    #[serde(skip)]
    pub only_over: Option<TransportKind>,
    #[serde(skip)]
    declared: Option<Consequence>,
    #[serde(skip)]
    pub(crate) is_catch_all: bool,
    #[serde(skip)]
    pub(crate) is_for_each_tool: bool,
    #[serde(skip)]
    pub(crate) input: Option<Input>,
}

impl Requirement {
    /// Breaking it is a failure.
    pub const fn must(id: &'static str, text: &'static str) -> Self {
        Self::new(id, Level::Must, text)
    }

    /// Breaking it is a warning.
    pub const fn should(id: &'static str, text: &'static str) -> Self {
        Self::new(id, Level::Should, text)
    }

    /// No specification demands it, but clients rely on it. Breaking it is a warning.
    pub const fn advice(id: &'static str, text: &'static str) -> Self {
        Self::new(id, Level::Advice, text)
    }

    /// Narrows the rule to some revisions.
    pub const fn on(mut self, revisions: &'static [Revision]) -> Self {
        self.revisions = revisions;
        self
    }

    /// Declares that the rule is about HTTP, so that its case does not appear over stdio.
    pub const fn http(mut self) -> Self {
        self.only_over = Some(TransportKind::Http);
        if let [Revision::V2024_11_05, with_http @ ..] = self.revisions {
            self.revisions = with_http;
        }
        self
    }

    /// Declares that the rule is about stdio, so that its case does not appear over HTTP.
    pub const fn stdio(mut self) -> Self {
        self.only_over = Some(TransportKind::Stdio);
        self
    }

    /// Declares who is hurt when the rule is broken in any way that no exception covers.
    pub const fn hurts(mut self, consequence: Consequence) -> Self {
        self.declared = Some(consequence);
        self
    }

    /// Declares that no observation can prove this MUST broken, and why.
    pub const fn only_warns(mut self, because: &'static str) -> Self {
        self.only_warns_because = Some(because);
        self
    }

    /// Declares the ways to break the rule that are judged apart from the rest.
    pub const fn except(mut self, exceptions: &'static [Exception]) -> Self {
        self.exceptions = exceptions;
        self
    }

    /// Declares what the case reads of the user's settings, which its rerun command must then repeat.
    pub(crate) const fn needs(mut self, input: Input) -> Self {
        self.input = Some(input);
        self
    }

    /// Declares that a narrower case, if one finds the same flaw, speaks for this one.
    pub(crate) const fn catch_all(mut self) -> Self {
        self.is_catch_all = true;
        self
    }

    /// Declares that each finding about a tool is a result of its own.
    pub(crate) const fn for_each_tool(mut self) -> Self {
        self.is_for_each_tool = true;
        self
    }

    /// Whether any finding can make the case fail, and not only warn.
    pub fn can_fail(&self) -> bool {
        self.level == Level::Must && self.only_warns_because.is_none()
    }

    /// What was declared with [`Self::hurts`]. Without that, a MUST is part of a contract, so
    /// breaking it is a harm, and breaking any other rule is a risk.
    pub fn consequence(&self) -> Consequence {
        self.declared.unwrap_or(match self.level {
            Level::Must => harm("The server breaks a contract that its users rely on.", ""),
            Level::Should | Level::Advice => SHORTFALL,
        })
    }

    /// All that can come of breaking the rule, with the exceptions last.
    pub fn consequences(&self) -> impl Iterator<Item = Consequence> + use<> {
        let exceptions = self.exceptions.iter();
        iter::once(self.consequence()).chain(exceptions.map(|exception| exception.consequence))
    }

    /// The exception that a finding falls under. One that is not declared here counts for nothing,
    /// so that `list` and `explain` tell the whole truth.
    pub(crate) fn exception_for(&self, finding: &Finding) -> Option<&'static Exception> {
        let mut declared = self.exceptions.iter();
        declared.find(|declared| {
            finding
                .exception
                .is_some_and(|met| met.when == declared.when)
        })
    }

    pub(crate) fn consequence_of(&self, finding: &Finding) -> Consequence {
        self.exception_for(finding)
            .map_or(self.consequence(), |exception| exception.consequence)
    }

    const fn new(id: &'static str, level: Level, text: &'static str) -> Self {
        Self {
            id,
            level,
            text,
            revisions: Revision::ALL,
            only_warns_because: None,
            exceptions: &[],
            only_over: None,
            declared: None,
            is_catch_all: false,
            is_for_each_tool: false,
            input: None,
        }
    }
}

/// Something that the user gives, and that only some cases use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Input {
    Contract,
    Snapshot,
    /// The artifacts of `--expect`.
    Build,
    Idle,
    /// A flag such as `--call-tools`.
    Calls,
    /// `--run-client`.
    Clients,
}

/// How the harness reaches a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TransportKind {
    Http,
    Stdio,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum Level {
    Must,
    Should,
    Advice,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Must => "MUST",
            Self::Should => "SHOULD",
            Self::Advice => "ADVICE",
        })
    }
}
