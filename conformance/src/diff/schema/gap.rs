//! One way in which a schema, the wide one, allows what another, the narrow one, does not.

use std::fmt::Display;
use std::rc::Rc;

use crate::diff::changes::{Impact, transition};

/// Which way the data goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::diff) enum Flow {
    /// From the client, so the server may allow more, but not less.
    Input,
    /// To the client, so the server may allow less, but not more.
    Output,
}

#[derive(Clone, Debug)]
pub(super) struct Gap {
    /// As in `.filter.tags[]`.
    pub(super) path: String,
    pub(super) difference: Difference,
    /// False if something that the search cannot follow may close the gap.
    pub(super) is_sure: bool,
    /// The variant in words, if the difference is true of it and its match, but not of the union.
    pub(super) variant: Option<Rc<str>>,
}

#[derive(Clone, Debug)]
pub(super) enum Difference {
    /// A stricter keyword, perhaps with a value that only the wide side allows.
    Limit {
        aspect: String,
        wide: String,
        narrow: String,
        example: Option<String>,
    },
    /// What only the wide side allows, in words.
    Values(String),
    /// A property that only the narrow side requires.
    Required { is_declared_by_wide: bool },
    /// A property that only the wide side declares.
    Undeclared {
        is_required: bool,
        is_rejected: bool,
    },
    /// Words for people, which change no value's fate.
    Note(String),
    /// A keyword that limits nothing, but that may change what the server does.
    Meaning {
        aspect: String,
        wide: String,
        narrow: String,
    },
    /// Something in the new schema that is not the schema or the list that belongs there.
    Misfit(String),
    /// The search gave up here.
    TooComplex,
}

impl Difference {
    pub(super) fn limit(aspect: impl Display, wide: impl Display, narrow: impl Display) -> Self {
        Self::Limit {
            aspect: aspect.to_string(),
            wide: wide.to_string(),
            narrow: narrow.to_string(),
            example: None,
        }
    }
}

impl Gap {
    /// The path is filled in by the search.
    pub(super) fn sure(difference: Difference) -> Self {
        Self {
            path: String::new(),
            difference,
            is_sure: true,
            variant: None,
        }
    }

    pub(super) fn unsure(difference: Difference) -> Self {
        Self {
            is_sure: false,
            ..Self::sure(difference)
        }
    }

    pub(super) fn may_reject(&self) -> bool {
        !matches!(
            self.difference,
            Difference::Note(_)
                | Difference::Meaning { .. }
                | Difference::Undeclared {
                    is_rejected: false,
                    ..
                }
        )
    }

    /// `is_lost` says that the wide side is the old one. None if the other search reports it.
    pub(super) fn impact(&self, is_lost: bool, flow: Flow) -> Option<Impact> {
        let hurts = is_lost == (flow == Flow::Input);
        let is_breaking = match self.difference {
            Difference::Note(_) => return is_lost.then_some(Impact::Compatible),
            Difference::Meaning { .. } | Difference::TooComplex => {
                return Some(Impact::Unclassified);
            }
            Difference::Misfit(_) if !is_lost => return None,
            Difference::Misfit(_) => true,
            // Even where it is still allowed, a removed argument is ignored and a removed field is missed.
            Difference::Undeclared { is_rejected, .. } => is_lost || (hurts && is_rejected),
            _ => hurts,
        };
        Some(match (is_breaking, self.is_sure) {
            (true, true) => Impact::Breaking,
            (true, false) => Impact::Unclassified,
            (false, _) => Impact::Compatible,
        })
    }

    /// The change from old to new, and then an example or a reason if there is one.
    pub(super) fn describe(&self, is_lost: bool, impact: Impact) -> (String, String) {
        if let Some(variant) = &self.variant {
            let fate = if is_lost {
                "was changed or removed"
            } else {
                "is new or changed"
            };
            return (format!("{variant} {fate}"), String::new());
        }
        let allows = match (is_lost, self.is_sure) {
            (true, true) => "no longer allows",
            (true, false) => "may no longer allow",
            (false, true) => "now allows",
            (false, false) => "may now allow",
        };
        let from_to = |aspect: &str, wide: &str, narrow: &str| {
            if is_lost {
                transition(aspect, wide, narrow)
            } else {
                transition(aspect, narrow, wide)
            }
        };
        let summary = match (&self.difference, is_lost) {
            (
                Difference::Limit {
                    aspect,
                    wide,
                    narrow,
                    example: Some(example),
                },
                _,
            ) => {
                return (
                    from_to(aspect, wide, narrow),
                    format!(", so it {allows} {example}"),
                );
            }
            (
                Difference::Limit {
                    aspect,
                    wide,
                    narrow,
                    ..
                }
                | Difference::Meaning {
                    aspect,
                    wide,
                    narrow,
                },
                _,
            ) => &from_to(aspect, wide, narrow),
            (Difference::Values(values), _) => &format!("{allows} {values}"),
            (
                Difference::Required {
                    is_declared_by_wide: true,
                },
                true,
            ) => "was optional, is now required",
            (
                Difference::Required {
                    is_declared_by_wide: true,
                },
                false,
            ) => "was required, is now optional",
            (Difference::Required { .. }, true)
            | (
                Difference::Undeclared {
                    is_required: true, ..
                },
                false,
            ) => "added, and required",
            (Difference::Required { .. }, false) | (Difference::Undeclared { .. }, true) => {
                "removed"
            }
            (Difference::Undeclared { .. }, false) => "added",
            (Difference::Note(words) | Difference::Misfit(words), _) => words,
            (Difference::TooComplex, _) => "changed, and is too complex to compare",
        };
        let is_surprising = matches!(self.difference, Difference::Undeclared { .. })
            && !is_lost
            && impact == Impact::Breaking;
        let reason = if is_surprising {
            ", where the old schema did not allow it"
        } else {
            ""
        };
        (summary.to_owned(), reason.to_owned())
    }
}
