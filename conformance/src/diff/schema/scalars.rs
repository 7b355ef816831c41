//! The limits that need no other schema: bounds, sizes, patterns and formats.

use std::fmt::{self, Display};
use std::io::{Cursor, Write};

use serde_json::Value;

use super::gap::{Difference, Gap};
use super::keywords::Kind;
use super::patterns;
use super::shape::Shape;
use crate::diff::changes::{MAX_SHOWN_CHARS, shorten};

/// zod writes these bounds on every integer.
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;
const MAX_COUNTED_INTEGERS: f64 = 256.0;
/// A longer limit makes too large an automaton, and is left out of the reasoning on patterns.
const MAX_COUNTED_CHARS: u64 = 128;

/// Whether the limits allow `value`, of the shape's kind. None if it takes more than this to tell.
pub(super) fn allows(shape: &Shape<'_>, value: &Value) -> Option<bool> {
    match value {
        Value::Number(number) => {
            let number = number.as_f64()?;
            let is_within = |side: Side| side.of(shape).is_none_or(|bound| bound.allows(number));
            Some(
                Side::BOTH.into_iter().all(is_within)
                    && steps(shape).all(|step| divides(step, number)),
            )
        }
        Value::String(text) => {
            let (length, (min, max)) = (text.chars().count() as u64, shape.sizes());
            let matches: Vec<_> = texts(shape, "pattern")
                .map(|pattern| patterns::matches(pattern, text))
                .collect();
            if length < min || max.is_some_and(|max| length > max) || matches.contains(&Some(false))
            {
                return Some(false);
            }
            (!matches.contains(&None)).then_some(true)
        }
        Value::Array(_) | Value::Object(_) => None,
        Value::Null | Value::Bool(_) => Some(true),
    }
}

/// Whether the limits contradict each other.
pub(super) fn is_empty(shape: &Shape<'_>) -> bool {
    match (shape.kind, Side::BOTH.map(|side| side.of(shape))) {
        (Kind::Number, [Some(low), Some(high)]) => {
            !low.allows(high.value) || !high.allows(low.value)
        }
        (Kind::String | Kind::Array | Kind::Object, _) => {
            matches!(shape.sizes(), (min, Some(max)) if min > max)
        }
        _ => false,
    }
}

/// The integers of a short range.
pub(super) fn integers(shape: &Shape<'_>) -> Option<Vec<Value>> {
    let [low, high] = [Side::Lower.of(shape)?.value, Side::Upper.of(shape)?.value];
    let is_short =
        shape.kind == Kind::Number && is_integer(shape) && high - low <= MAX_COUNTED_INTEGERS;
    let range = (low as i64..=high as i64).map(Value::from);
    is_short.then(|| {
        range
            .filter(|value| allows(shape, value) == Some(true))
            .collect()
    })
}

pub(super) fn is_integer(shape: &Shape<'_>) -> bool {
    steps(shape).any(|step| step.fract() == 0.0)
}

pub(super) fn number_gaps(wide: &Shape<'_>, narrow: &Shape<'_>) -> Vec<Gap> {
    let mut gaps = Vec::new();
    let is_implied = |step: f64| steps(wide).any(|own| divides(step, own));
    if narrow.has_integer_type() && !is_implied(1.0) {
        gaps.push(Difference::limit("type", "number", "integer"));
    }
    if !steps_given(narrow).all(is_implied) {
        gaps.push(Difference::limit(
            "multipleOf",
            list(steps_given(wide)),
            list(steps_given(narrow)),
        ));
    }
    for side in Side::BOTH {
        let (own, Some(limit)) = (side.of(wide), side.of(narrow)) else {
            continue;
        };
        if !own.is_some_and(|own| own == limit || limit.allows(own.value)) {
            gaps.push(Difference::limit(side.keywords()[0], list(own), limit));
        }
    }
    gaps.into_iter().map(Gap::sure).collect()
}

pub(super) fn string_gaps(wide: &Shape<'_>, narrow: &Shape<'_>) -> Vec<Gap> {
    let mut language: Vec<_> = texts(wide, "pattern").map(str::to_owned).collect();
    let mut gaps = size_gaps(wide, narrow);
    let has_pattern = !language.is_empty();
    let lengths = length_pattern(wide);
    let is_exact = lengths.is_some();
    language.extend(lengths);

    // The wide side's pattern may already hold its strings to the narrow side's lengths.
    if has_pattern && !gaps.is_empty() {
        let limit = length_pattern(narrow);
        if limit.and_then(|limit| patterns::counterexample(&language, &limit)) == Some(None) {
            gaps.clear();
        }
    }
    for pattern in
        texts(narrow, "pattern").filter(|pattern| !language.iter().any(|own| own == pattern))
    {
        let example = match patterns::counterexample(&language, pattern) {
            Some(None) => continue,
            example => example
                .flatten()
                .filter(|text| is_exact || allows(wide, &text.as_str().into()) == Some(true)),
        };
        let [own, limit] = [wide, narrow].map(|shape| list(texts(shape, "pattern")));
        gaps.push(Gap {
            is_sure: example.is_some() || !has_pattern,
            ..Gap::sure(Difference::Limit {
                aspect: "pattern".into(),
                wide: own,
                narrow: limit,
                example: example.map(|text| shorten(Value::from(text).to_string())),
            })
        });
    }
    gaps
}

/// Servers do enforce formats, but which of two allows more is not known.
pub(super) fn format_gap(wide: &Shape<'_>, narrow: &Shape<'_>) -> Option<Gap> {
    let own: Vec<_> = texts(wide, "format").collect();
    let is_new = texts(narrow, "format").any(|format| !own.contains(&format));
    (is_new && matches!(wide.kind, Kind::String | Kind::Number)).then(|| Gap {
        is_sure: own.is_empty() && wide.kind == Kind::String && wide.values.is_none(),
        ..Gap::sure(Difference::limit(
            "format",
            list(&own),
            list(texts(narrow, "format")),
        ))
    })
}

pub(super) fn size_gaps(wide: &Shape<'_>, narrow: &Shape<'_>) -> Vec<Gap> {
    let [(own_min, own_max), (min, max)] = [wide, narrow].map(Shape::sizes);
    let [min_keyword, max_keyword] = wide.size_keywords();
    let mut gaps = Vec::new();
    // A newly required property is reported as that.
    if min > own_min && narrow.all(min_keyword).any(|given| *given == min) {
        gaps.push(Difference::limit(min_keyword, own_min, min));
    }
    if let Some(max) = max.filter(|max| own_max.is_none_or(|own| own > *max)) {
        gaps.push(Difference::limit(max_keyword, list(own_max), max));
    }
    gaps.into_iter().map(Gap::sure).collect()
}

fn length_pattern(shape: &Shape<'_>) -> Option<String> {
    let (min, max) = shape.sizes();
    let upto = max.map(|max| max.to_string()).unwrap_or_default();
    (max.unwrap_or(min) <= MAX_COUNTED_CHARS).then(|| format!(r"^[\s\S]{{{min},{upto}}}$"))
}

fn texts<'s>(shape: &Shape<'s>, keyword: &'static str) -> impl Iterator<Item = &'s str> {
    shape.all(keyword).filter_map(Value::as_str)
}

fn steps_given(shape: &Shape<'_>) -> impl Iterator<Item = f64> {
    shape.all("multipleOf").filter_map(Value::as_f64)
}

fn steps(shape: &Shape<'_>) -> impl Iterator<Item = f64> {
    steps_given(shape).chain(shape.has_integer_type().then_some(1.0))
}

/// With leeway for the last bits, since 0.3 is no exact multiple of 0.1.
fn divides(step: f64, number: f64) -> bool {
    let quotient = number / step;
    (quotient - quotient.round()).abs() <= quotient.abs() * 4.0 * f64::EPSILON
}

pub(super) fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let Some(first) = items.next() else {
        return "unset".into();
    };
    // Writing fails once the buffer is full, so that a long list costs no more than a short one.
    let mut buffer = Cursor::new([0; 4 * (MAX_SHOWN_CHARS + 2)]);
    let _ = write!(buffer, "{first}")
        .and_then(|()| items.try_for_each(|item| write!(buffer, ", {item}")));
    let written = &buffer.get_ref()[..buffer.position() as usize];
    shorten(String::from_utf8_lossy(written).into_owned())
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Lower,
    Upper,
}

#[derive(Clone, Copy, PartialEq)]
struct Bound {
    side: Side,
    value: f64,
    is_exclusive: bool,
}

impl Side {
    const BOTH: [Self; 2] = [Self::Lower, Self::Upper];

    fn keywords(self) -> [&'static str; 2] {
        match self {
            Self::Lower => ["minimum", "exclusiveMinimum"],
            Self::Upper => ["maximum", "exclusiveMaximum"],
        }
    }

    /// The tightest bound on this side. For integers it is inclusive.
    fn of(self, shape: &Shape<'_>) -> Option<Bound> {
        let [inclusive, exclusive] = self.keywords();
        let given = shape.parts.iter().flat_map(|part| {
            let number = |keyword| part.get(keyword).and_then(Value::as_f64);
            // In draft 4, the exclusive keyword is a flag on the other.
            let is_flagged = part.get(exclusive).is_some_and(|flag| *flag == true);
            [
                number(inclusive).map(|value| (value, is_flagged)),
                number(exclusive).map(|value| (value, true)),
            ]
        });
        let bounds = given.flatten().map(|(value, is_exclusive)| Bound {
            side: self,
            value,
            is_exclusive,
        });
        let bound =
            bounds.reduce(|one, other| if one.allows(other.value) { other } else { one })?;
        if !is_integer(shape) {
            return Some(bound);
        }
        let (rounded, inward) = match self {
            Self::Lower => (bound.value.ceil(), 1.0),
            Self::Upper => (bound.value.floor(), -1.0),
        };
        let value = if bound.allows(rounded) {
            rounded
        } else {
            rounded + inward
        };
        (value != -inward * MAX_SAFE_INTEGER).then_some(Bound {
            side: self,
            value: value + 0.0,
            is_exclusive: false,
        })
    }
}

impl Bound {
    fn allows(self, number: f64) -> bool {
        if number == self.value {
            !self.is_exclusive
        } else {
            (number > self.value) == (self.side == Side::Lower)
        }
    }
}

impl Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            self.value,
            if self.is_exclusive {
                " (exclusive)"
            } else {
                ""
            }
        )
    }
}
