//! How each keyword is broken, while keeping to the others as far as possible.

use serde_json::{Map, Value};

use super::node::{Node, number};
use super::text::{TextLimits, padded};
use super::valid::Maker;

/// A greater limit is not tried.
const MAX_LENGTH: u64 = 200_000;
const MAX_ITEMS: u64 = 1000;
const TRIES: usize = 8;

/// What is then wrong, and values that may break the keyword, the best first.
pub(super) fn break_keyword<'s>(
    maker: &mut Maker,
    node: &Node<'s>,
    value: &Value,
    keyword: &str,
    limit: &'s Value,
) -> Option<(&'static str, Vec<Value>)> {
    let marker = &maker.marker().to_owned();
    let count = |most| {
        limit
            .as_u64()
            .filter(|it| *it <= most)
            .map(|it| it as usize)
    };
    let one = |words, value| Some((words, vec![value]));
    match (keyword, value) {
        ("enum" | "const", _) => {
            let numbers = node.listed().into_iter().filter_map(Value::as_f64);
            let next = numbers.reduce(f64::max).map(|it| number(it + 1.0));
            let others = next
                .into_iter()
                .chain(value.as_bool().map(|it| (!it).into()));
            Some((
                "not one of its values",
                others.chain([marker.as_str().into()]).collect(),
            ))
        }
        ("not", _) => {
            let node = node.clone().and([limit]);
            one(
                "of a kind that is ruled out",
                maker.adapt(&node, Some(value)),
            )
        }
        (_, Value::String(text)) => break_text(node, keyword, count(MAX_LENGTH), text, marker),
        (_, Value::Number(value)) => break_number(node, keyword, limit, value.as_f64()?),
        ("minItems", Value::Array(items)) => one(
            "with too few items",
            items.get(..count(MAX_ITEMS)?.checked_sub(1)?)?.into(),
        ),
        ("maxItems", Value::Array(items)) => one(
            "with too many items",
            lengthen(maker, node, items, count(MAX_ITEMS)? + 1),
        ),
        ("items" | "additionalItems" | "unevaluatedItems", Value::Array(items))
            if limit == false =>
        {
            one(
                "with too many items",
                lengthen(maker, node, items, node.tuple_length() + 1),
            )
        }
        ("uniqueItems", Value::Array(items)) => {
            let first = items
                .first()
                .cloned()
                .unwrap_or_else(|| maker.value(&node.item(0)));
            let mut items = items.clone();
            items.resize(items.len().max(2), first.clone());
            items[1] = first;
            one("with an item twice", items.into())
        }
        ("contains" | "minContains", Value::Array(items)) => {
            let others = |_| {
                (0..items.len())
                    .map(|at| maker.value(&node.item(at)))
                    .collect()
            };
            Some((
                "without an item that it must have",
                (0..TRIES).map(others).collect(),
            ))
        }
        ("maxContains", Value::Array(_)) => {
            let item = node.item(0).and(node.all("contains"));
            one(
                "with too many of one kind",
                (0..=count(MAX_ITEMS)?)
                    .map(|_| maker.value(&item))
                    .collect(),
            )
        }
        ("minProperties", Value::Object(members)) => {
            let mut members = Vec::from_iter(members.clone());
            members.sort_by_key(|(name, _)| node.required().all(|(it, _)| it != name));
            members.truncate(count(MAX_ITEMS)?.checked_sub(1)?);
            one("with too few members", Map::from_iter(members).into())
        }
        ("maxProperties", Value::Object(members)) => {
            let (mut members, most) = (members.clone(), count(MAX_ITEMS)?);
            let mut names = node.properties().map(|(name, _)| name.to_owned());
            for _ in 0..2 * most + TRIES {
                if members.len() <= most {
                    let name = names
                        .next()
                        .unwrap_or_else(|| maker.member_name(node, None));
                    let member = maker.value(&node.property(&name));
                    members.entry(name).or_insert(member);
                }
            }
            one("with too many members", members.into())
        }
        ("additionalProperties" | "unevaluatedProperties", Value::Object(_)) if limit == false => {
            one(
                "with a member too many",
                with_member(value, "unlisted", marker.as_str().into()),
            )
        }
        ("propertyNames", Value::Object(_)) => {
            let too_long = node.of([limit]).count("maxLength").filter(|it| *it < 1000);
            let names = [
                padded(marker, too_long.unwrap_or(0) + 1),
                format!("<{marker} !>"),
                "x".into(),
            ];
            let named =
                |name: String| with_member(value, &name, maker.value(&node.property(&name)));
            Some(("with a member of a wrong name", names.map(named).into()))
        }
        _ => None,
    }
}

/// The items differ if they can, or a server that keeps a set would be left with few enough.
fn lengthen(maker: &mut Maker, node: &Node<'_>, items: &[Value], length: usize) -> Value {
    let mut items = items.to_vec();
    while items.len() < length {
        let item = node.item(items.len());
        let other = maker.find(&item, |it| !items.contains(it));
        items.push(other.unwrap_or_else(|| maker.value(&item)));
    }
    items.into()
}

fn break_text(
    node: &Node<'_>,
    keyword: &str,
    length: Option<usize>,
    text: &str,
    marker: &str,
) -> Option<(&'static str, Vec<Value>)> {
    let (words, mut texts) = match keyword {
        "minLength" => (
            "too short",
            vec![text.chars().take(length?.checked_sub(1)?).collect()],
        ),
        "maxLength" => (
            "too long",
            vec![padded(
                text,
                length? + 1 + text.len() - text.chars().count(),
            )],
        ),
        "pattern" => {
            let rest = String::from_iter(text.chars().skip(1));
            let texts = [
                format!("<{marker} !>"),
                format!("!{rest}"),
                "!".repeat(text.len()),
                "a".repeat(text.len()),
                format!("{marker}\n!"),
            ];
            ("against its pattern", texts.into())
        }
        "format" => (
            "not in its format",
            vec![format!("({marker} !"), "(!".repeat(text.len() / 2)],
        ),
        _ => return None,
    };
    let limits = TextLimits::of(node);
    texts.retain(|it| keyword != "pattern" || !limits.allow_letters(it));
    texts.sort_by_key(|it| !limits.allow_length(it));
    Some((words, texts.into_iter().map(Value::from).collect()))
}

fn break_number(
    node: &Node<'_>,
    keyword: &str,
    limit: &Value,
    value: f64,
) -> Option<(&'static str, Vec<Value>)> {
    // The nearest multiple that is past the bound, so that it breaks nothing else.
    let past = |sign: f64, is_open: bool| {
        let bound = limit.as_f64()? * sign;
        let beyond = match (node.unit(), is_open) {
            (Some(unit), true) => (bound / unit).ceil() * unit,
            (Some(unit), false) => ((bound / unit).floor() + 1.0) * unit,
            (None, _) => bound + f64::from(!is_open),
        };
        Some(vec![beyond * sign])
    };
    let beside = |step: f64| {
        let mut numbers = vec![value + step, value - step];
        numbers.sort_by_key(|it| node.bounds()[1].is_some_and(|most| *it > most));
        numbers
    };
    let (words, numbers) = match keyword {
        "minimum" | "exclusiveMinimum" => ("too small", past(-1.0, keyword != "minimum")?),
        "maximum" | "exclusiveMaximum" => ("too large", past(1.0, keyword != "maximum")?),
        "multipleOf" if node.is("integer") => ("not a multiple", beside(1.0)),
        "multipleOf" => ("not a multiple", beside(limit.as_f64()? / 2.0)),
        "type" if node.is("integer") => ("not whole", beside(0.5)),
        _ => return None,
    };
    Some((words, numbers.into_iter().map(number).collect()))
}

pub(super) fn with_member(object: &Value, name: &str, member: Value) -> Value {
    let mut members = object.as_object().cloned().unwrap_or_default();
    members.insert(name.to_owned(), member);
    members.into()
}
