//! The result of a comparison, and the formats that it is written in.

use std::fmt::{self, Formatter};

use anstyle::{AnsiColor, Style};
use globset::GlobSet;
use serde::Serialize;
use serde_json::{Value, json};

use crate::report::markdown::{code, section};

pub(super) const MAX_SHOWN_CHARS: usize = 80;

/// What a change means for a client that was written against the old server. Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Impact {
    Breaking,
    /// It may be either, so a person has to look.
    Unclassified,
    Compatible,
}

impl Impact {
    const ALL: [Self; 3] = [Self::Breaking, Self::Unclassified, Self::Compatible];

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Breaking => "Breaking",
            Self::Unclassified => "Unclassified",
            Self::Compatible => "Compatible",
        }
    }

    fn style(self) -> Style {
        let colour = match self {
            Self::Breaking => AnsiColor::Red,
            Self::Unclassified => AnsiColor::Yellow,
            Self::Compatible => AnsiColor::Green,
        };
        colour.on_default().bold()
    }
}

/// Every string in it is safe to print.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Change {
    pub(super) impact: Impact,
    /// As in `tool search`.
    pub(super) subject: String,
    /// Where in the subject, as in `input.filter.tags[]`. Empty for the whole of it.
    pub(super) at: String,
    pub(super) detail: String,
    /// The token that sees it, if the other does not.
    pub(super) token: Option<&'static str>,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.at.is_empty() {
            write!(f, "{}: ", self.at)?;
        }
        f.write_str(&self.detail)?;
        self.token
            .map_or(Ok(()), |token| write!(f, " (for the {token} token)"))
    }
}

/// The changes from one snapshot to another, worst first.
pub(crate) struct Changes {
    pub(super) list: Vec<Change>,
    pub(super) ignored: usize,
}

impl Changes {
    pub(crate) fn ignore(&mut self, subjects: &GlobSet) {
        self.ignored += self
            .list
            .extract_if(.., |change| subjects.is_match(&change.subject))
            .count();
    }

    pub(crate) fn are_compatible(&self) -> bool {
        self.list
            .iter()
            .all(|change| change.impact == Impact::Compatible)
    }

    /// With ANSI colours.
    pub(crate) fn to_styled_text(&self) -> String {
        fmt::from_fn(|f| self.write_text(f)).to_string()
    }

    pub(crate) fn to_markdown(&self) -> String {
        let write = |f: &mut Formatter<'_>| {
            writeln!(f, "## mcp-conform diff: {}", self.tally())?;
            Impact::ALL.into_iter().try_for_each(|impact| {
                let lines = self.with(impact).map(|change| {
                    format!("- {}: {}", code(&change.subject), code(&change.to_string()))
                });
                section(f, impact.title(), lines)
            })
        };
        fmt::from_fn(write).to_string()
    }

    pub(crate) fn to_json(&self) -> String {
        let [breaking, unclassified, compatible] =
            Impact::ALL.map(|impact| self.with(impact).count());
        let summary = json!({"breaking": breaking, "unclassified": unclassified, "compatible": compatible, "ignored": self.ignored});
        format!(
            "{:#}\n",
            json!({"schema": 1, "summary": summary, "changes": self.list})
        )
    }

    fn write_text(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for changes in self.list.chunk_by(|one, next| one.impact == next.impact) {
            let impact = changes[0].impact;
            writeln!(f, "{0}{1}{0:#}", impact.style(), impact.title())?;
            for changes in changes.chunk_by(|one, next| one.subject == next.subject) {
                writeln!(f, "  {}", changes[0].subject)?;
                changes
                    .iter()
                    .try_for_each(|change| writeln!(f, "    {change}"))?;
            }
            writeln!(f)?;
        }
        let worst = self
            .list
            .first()
            .map_or(Impact::Compatible, |change| change.impact);
        writeln!(f, "{0}{1}{0:#}", worst.style(), self.tally())
    }

    fn with(&self, impact: Impact) -> impl Iterator<Item = &Change> {
        self.list
            .iter()
            .filter(move |change| change.impact == impact)
    }

    pub(super) fn tally(&self) -> String {
        let counts = Impact::ALL.map(|impact| (self.with(impact).count(), impact.title()));
        let counts = counts
            .into_iter()
            .chain([(self.ignored, "ignored")])
            .filter(|(count, _)| *count > 0);
        let counts: Vec<_> = counts
            .map(|(count, word)| format!("{count} {}", word.to_lowercase()))
            .collect();
        if counts.is_empty() {
            "no changes".into()
        } else {
            counts.join(", ")
        }
    }
}

/// A value as a change shows it: short, and `unset` for null.
pub(super) fn show(value: &Value) -> String {
    if value.is_null() {
        "unset".into()
    } else {
        shorten(value.to_string())
    }
}

pub(super) fn shorten(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(MAX_SHOWN_CHARS) {
        text.replace_range(end.., "…");
    }
    text
}

pub(super) fn transition(aspect: &str, old: &str, new: &str) -> String {
    if old == new {
        return format!("{aspect} changed");
    }
    format!("{aspect} was {old}, is now {new}")
}
