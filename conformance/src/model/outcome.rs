//! How a case ends, and the checks that end it.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::Serialize;

use super::Exception;

/// `Ok` is a pass. Every other ending is a [`Stop`], so that `?` can leave a case early.
pub type Outcome<T = ()> = Result<T, Stop>;

/// Why a case did not pass.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// The server broke the rule: a failure or a warning, by the rule's level.
    Violation(Box<Finding>),
    /// An option, token or capability is missing.
    Skip(Skip),
    /// The rule could not be observed.
    Inconclusive(String),
}

/// Why a case was skipped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skip {
    pub(crate) reason: String,
    /// The variable of the token that the case lacks, if that is why.
    pub(crate) unset_variable: Option<&'static str>,
}

impl Stop {
    pub fn violation(subject: impl Display, expected: impl Display, actual: impl Display) -> Self {
        Self::Violation(Box::new(Finding {
            subject: subject.to_string(),
            expected: expected.to_string(),
            actual: actual.to_string(),
            hints: Vec::new(),
            tools: Vec::new(),
            only_warns: false,
            exception: None,
            always_fails: false,
            flaw: None,
        }))
    }

    pub fn skip(reason: impl Display) -> Self {
        Self::Skip(Skip {
            reason: reason.to_string(),
            unset_variable: None,
        })
    }

    /// A skip for want of the token in `variable`.
    pub(crate) fn needs_token(variable: &'static str) -> Self {
        Self::Skip(Skip {
            reason: format!("needs {variable}"),
            unset_variable: Some(variable),
        })
    }

    pub fn inconclusive(reason: impl Display) -> Self {
        Self::Inconclusive(reason.to_string())
    }

    /// Adds a likely cause or a cure to a violation.
    #[must_use]
    pub fn hint(mut self, hint: impl Display) -> Self {
        if let Self::Violation(finding) = &mut self {
            finding.hints.push(hint.to_string());
        }
        self
    }

    /// Names all the tools that have this violation.
    pub(crate) fn in_tools(mut self, names: Vec<String>) -> Self {
        if let Self::Violation(finding) = &mut self {
            finding.tools = names;
        }
        self
    }

    /// Says more exactly what a violation was found in.
    #[must_use]
    pub fn about(mut self, subject: impl Display) -> Self {
        if let Self::Violation(finding) = &mut self {
            finding.subject = subject.to_string();
        }
        self
    }

    /// Says that a violation falls under an exception, which the case has to declare.
    #[must_use]
    pub fn under(mut self, exception: Exception) -> Self {
        if let Self::Violation(finding) = &mut self {
            finding.exception = Some(exception);
        }
        self
    }

    /// Makes a violation a warning. Prefer [`Stop::under`], which `list` and `explain` can show.
    #[must_use]
    pub fn only_warn(mut self) -> Self {
        if let Self::Violation(finding) = &mut self {
            finding.only_warns = true;
        }
        self
    }

    pub(crate) fn identified_by(mut self, flaw: FlawId) -> Self {
        if let Self::Violation(finding) = &mut self {
            finding.flaw = Some(flaw);
        }
        self
    }

    pub(crate) fn finding(&self) -> Option<&Finding> {
        match self {
            Self::Violation(finding) => Some(finding),
            _ => None,
        }
    }

    pub(crate) fn is_under(&self, exception: Exception) -> bool {
        matches!(self, Self::Violation(finding) if finding.exception == Some(exception))
    }

    /// The stop as one line.
    pub fn reason(&self) -> String {
        match self {
            Self::Skip(Skip { reason, .. }) | Self::Inconclusive(reason) => reason.clone(),
            Self::Violation(finding) => {
                let Finding {
                    subject,
                    expected,
                    actual,
                    ..
                } = &**finding;
                format!("{subject}: expected {expected}, got {actual}")
            }
        }
    }
}

/// What was looked at, what the rule wants there, and what was found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Finding {
    pub subject: String,
    pub expected: String,
    pub actual: String,
    pub hints: Vec<String>,
    /// The names of all the tools that are past a client's limit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<String>,
    #[serde(skip)]
    pub(crate) only_warns: bool,
    #[serde(skip)]
    pub(crate) exception: Option<Exception>,
    /// It was joined with a failure that hurts less, so it fails even if it would only warn.
    #[serde(skip)]
    pub(crate) always_fails: bool,
    #[serde(skip)]
    pub(crate) flaw: Option<FlawId>,
}

/// The same for two findings about the same value in the same member, whichever cases made them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FlawId(pub(crate) u64);

impl Finding {
    pub(super) fn is_a_warning(&self) -> bool {
        let is_excepted = self
            .exception
            .is_some_and(|it| it.only_warns_because.is_some());
        (self.only_warns || is_excepted) && !self.always_fails
    }
}

/// A violation unless `holds`. Pass the server's content through [`crate::Target::conceal`].
pub fn expect(
    holds: bool,
    subject: impl Display,
    expected: impl Display,
    actual: impl Display,
) -> Outcome {
    if holds {
        Ok(())
    } else {
        Err(Stop::violation(subject, expected, actual))
    }
}

/// A violation unless the two are equal. Both are shown, as JSON.
pub fn expect_eq<A, E>(subject: impl Display, actual: A, expected: E) -> Outcome
where
    A: PartialEq<E> + Serialize,
    E: Serialize,
{
    if actual == expected {
        return Ok(());
    }
    Err(Stop::violation(subject, show(&expected), show(&actual)))
}

fn show(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_else(|error| error.to_string())
}

/// Marks a step as set-up, so that one fault fails one case.
pub trait Prerequisite {
    /// Turns a violation into "inconclusive": it breaks another case's rule, not this one's.
    #[must_use]
    fn prerequisite(self) -> Self;
}

impl<T> Prerequisite for Outcome<T> {
    fn prerequisite(self) -> Self {
        self.map_err(|stop| match stop {
            Stop::Violation(_) => {
                Stop::Inconclusive(format!("an earlier step went wrong ({})", stop.reason()))
            }
            other => other,
        })
    }
}

pub(crate) fn skip_unless(applies: bool, reason: &str) -> Outcome {
    if applies {
        Ok(())
    } else {
        Err(Stop::skip(reason))
    }
}

/// [`Stop::under`], for the outcome of a check.
pub(crate) trait Except: Sized {
    fn under_if(self, applies: bool, exception: Exception) -> Self;

    fn under(self, exception: Exception) -> Self {
        self.under_if(true, exception)
    }
}

impl<T> Except for Outcome<T> {
    fn under_if(self, applies: bool, exception: Exception) -> Self {
        self.map_err(|stop| if applies { stop.under(exception) } else { stop })
    }
}
