//! One type for each thing that a council makes. It drives the model's schema, the frame, the
//! row and the card, so the doc comments on [`Take`] and [`Verdict`] are read by the model too.
//! It writes their fields in this order, so the reasoning stands before the stance.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A page that the search found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Source {
    pub(crate) title: String,
    pub(crate) url: String,
    pub(crate) snippet: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stance {
    Supports,
    Opposes,
    Complicates,
    Reframes,
    Abstains,
}

/// One wizard's answer.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub(crate) struct Take {
    /// Your answer, in character, in light Markdown.
    pub take_markdown: String,
    /// Up to four claims that your answer rests on, in plain text and out of character.
    pub key_claims: Vec<String>,
    /// The given sources that you relied on, copied exactly. Empty if you used none.
    pub citations: Vec<Source>,
    /// Where you stand on what the visitor proposes or supposes.
    pub stance: Stance,
    /// Your answer in one sentence of plain text.
    pub one_line_summary: String,
    /// The probability, from 0 to 1, that your summary is right.
    pub confidence: f64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Answer {
    Yes,
    No,
    ItDepends,
    Unanswerable,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Evidence {
    Strong,
    Mixed,
    Thin,
    None,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub(crate) struct Dissent {
    /// The id of a wizard who replied.
    pub wizard_id: String,
    pub reason: String,
}

/// The Clerk's verdict.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub(crate) struct Verdict {
    /// Points on which the wizards converged, in plain text.
    pub agreements: Vec<String>,
    /// Wizards who would still disagree with the verdict, and why.
    pub dissents: Vec<Dissent>,
    pub evidence_quality: Evidence,
    /// The verdict, in light Markdown, with its two closing lines.
    pub take_markdown: String,
    pub stance: Answer,
    /// The probability, from 0 to 1, that the verdict is right.
    pub confidence: f64,
}

/// A question that was admitted. It holds nothing about who asked.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Council {
    /// The slug in the share link.
    pub(crate) id: String,
    pub(crate) question: String,
    pub(crate) wizard_ids: Vec<String>,
    /// RFC 3339, in UTC.
    pub(crate) created_at: String,
    #[serde(flatten)]
    pub ruling: Option<Ruling>,
}

impl Council {
    /// The UTC date, which the global cap counts by.
    pub(crate) fn day(&self) -> &str {
        self.created_at.split('T').next().unwrap_or_default()
    }
}

/// How the one search of a council went.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Search {
    Ok,
    Failed,
    /// There is no `SEARCH_URL`.
    Off,
}

/// Why a wizard said nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cause {
    Timeout,
    Unavailable,
    Malformed,
    Refused,
    /// The council had given up on the model.
    NotAsked,
}

/// What one wizard said, or why they said nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    pub(crate) wizard_id: String,
    pub(crate) wizard_name: String,
    #[serde(flatten)]
    pub(crate) speech: Speech,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) cause: Option<Cause>,
    /// The addresses of the sources that the wizard was given, cited or not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) source_urls: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Speech {
    #[serde(rename = "take")]
    Take(Take),
    #[serde(rename = "reason")]
    Excuse(String),
}

impl Turn {
    pub(crate) fn take(&self) -> Option<&Take> {
        match &self.speech {
            Speech::Take(take) => Some(take),
            Speech::Excuse(_) => None,
        }
    }

    /// What a reply may link to. A turn stored without `source_urls` has only its citations.
    pub(crate) fn linkable(&self) -> impl Iterator<Item = &str> {
        let cited = self.take().into_iter().flat_map(|take| &take.citations);
        let urls = self
            .source_urls
            .iter()
            .chain(cited.map(|source| &source.url));
        urls.map(String::as_str)
    }

    /// A refusal is the model's answer, not its failure.
    pub(crate) fn model_answered(&self) -> bool {
        self.take().is_some() || self.cause == Some(Cause::Refused)
    }
}

/// A verdict, and whether it stands in for one that the model failed to give.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ruling {
    pub(crate) verdict: Verdict,
    pub(crate) fallback: bool,
}

impl Ruling {
    /// Claims nothing, since nobody weighed the replies.
    pub(crate) fn fallback(turns: &[Turn]) -> Self {
        let explanation = if turns.iter().any(|turn| turn.take().is_some()) {
            "The language model failed, so the Clerk has no verdict. The replies above stand as \
             given, and you will have to weigh them yourself."
        } else if turns.iter().any(Turn::model_answered) {
            "The language model declined this question, so no wizard spoke and there is no verdict."
        } else {
            "The language model failed for every wizard, so there is no verdict. The fault is not \
             in your question. Please ask again later."
        };
        let verdict = Verdict {
            take_markdown: format!(
                "{explanation}\n\nHigh confidence: nothing, on this occasion.\n\n\
                 Open question: the one that you asked."
            ),
            stance: Answer::Unanswerable,
            confidence: 0.0,
            agreements: Vec::new(),
            dissents: Vec::new(),
            evidence_quality: Evidence::None,
        };
        Self {
            verdict,
            fallback: true,
        }
    }
}
