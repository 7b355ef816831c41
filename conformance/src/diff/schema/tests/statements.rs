//! Every statement about a generated union is checked against a real validator.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Breaking, Compatible, Input, compare};

const FIELDS: [&str; 3] = ["a", "b", "c"];
const TAG: &str = "k";

#[derive(Clone, Debug, PartialEq)]
struct Branch {
    tag: Option<u8>,
    /// Each declared field's maximum, and whether it is required.
    fields: [Option<(u8, bool)>; 3],
    is_closed: bool,
}

fn branch() -> impl Strategy<Value = Branch> {
    let field = || prop::option::of((1..3u8, any::<bool>()));
    let fields = [field(), field(), field()];
    (prop::option::of(1..4u8), fields, any::<bool>()).prop_map(|(tag, fields, is_closed)| Branch {
        tag,
        fields,
        is_closed,
    })
}

fn schema(branches: &[Branch], is_all_closed: bool) -> Value {
    let spell = |branch: &Branch| {
        let (mut properties, mut required) = (json!({}), Vec::new());
        if let Some(tag) = branch.tag {
            properties[TAG] = json!({"const": tag});
            required.push(TAG);
        }
        for (name, field) in FIELDS.into_iter().zip(branch.fields) {
            if let Some((maximum, is_required)) = field {
                properties[name] = json!({"type": "integer", "maximum": maximum});
                required.extend(is_required.then_some(name));
            }
        }
        let is_open = !branch.is_closed && !is_all_closed;
        json!({"properties": properties, "required": required, "additionalProperties": is_open})
    };
    json!({"anyOf": branches.iter().map(spell).collect::<Vec<_>>()})
}

/// Those of all small objects that the schema allows.
fn allowed(schema: &Value) -> Vec<Value> {
    let mut objects = vec![json!({})];
    for name in FIELDS.into_iter().chain([TAG]) {
        for object in objects.clone() {
            objects.extend((1..=3).map(|value| {
                let mut object = object.clone();
                object[name] = value.into();
                object
            }));
        }
    }
    let validator = jsonschema::validator_for(schema).unwrap();
    objects.retain(|object| validator.is_valid(object));
    objects
}

/// What the validator makes of one side, among the objects with one tag or with any.
struct Facts {
    allowed: Vec<Value>,
    /// The objects that hold only what their branch declares.
    declared: Vec<Value>,
}

impl Facts {
    fn of(branches: &[Branch]) -> Self {
        let [allowed, declared] = [false, true].map(|closed| allowed(&schema(branches, closed)));
        Self { allowed, declared }
    }

    fn with_tag(&self, tag: Option<u64>) -> Self {
        let [allowed, declared] = [&self.allowed, &self.declared].map(|objects| {
            let has_tag = |object: &&Value| tag.is_none_or(|tag| object[TAG] == tag);
            objects.iter().filter(has_tag).cloned().collect()
        });
        Self { allowed, declared }
    }

    fn requires(&self, name: &str) -> bool {
        self.allowed.iter().all(|object| object.get(name).is_some())
    }
}

/// The greatest value that is declared for a field, by branches that may have the tag.
fn maximum(branches: &[Branch], tag: Option<u64>, name: &str) -> Option<u64> {
    let mut branches = branches.to_vec();
    branches.retain(|branch| match (tag, branch.tag) {
        (None, _) => true,
        (Some(tag), Some(own)) => tag == u64::from(own),
        (Some(_), None) => !branch.is_closed,
    });
    let objects = (!branches.is_empty()).then(|| allowed(&schema(&branches, true)))?;
    objects.iter().filter_map(|it| it[name].as_u64()).max()
}

fn is_true(path: &str, detail: &str, sides: [&[Branch]; 2], facts: &[Facts; 2]) -> bool {
    let tag_in = |text: &str| text.split_once("k=")?.1[..1].parse::<u64>().ok();
    let tag = tag_in(path).or(tag_in(detail));
    let name = path.rsplit_once('.').map_or("", |(_, name)| name);
    let [old, new] = facts.each_ref().map(|facts| facts.with_tag(tag));
    let [was, is] = sides.map(|branches| maximum(branches, tag, name));
    let has_more =
        |one: &Facts, other: &Facts| one.allowed.iter().any(|it| !other.allowed.contains(it));
    let is_gone = |one: &Facts, other: &Facts| match tag {
        Some(_) => !one.allowed.is_empty() && other.allowed.is_empty(),
        None => one.declared.iter().any(|it| !other.allowed.contains(it)),
    };
    let is_closed = |side: &Facts| side.allowed == side.declared;
    match detail.split(", where").next().unwrap() {
        "was optional, is now required" => {
            was.is_some() && !old.requires(name) && new.requires(name)
        }
        "was required, is now optional" => {
            is.is_some() && old.requires(name) && !new.requires(name)
        }
        "removed" => was.is_some() && is.is_none(),
        "added" => was.is_none() && is.is_some(),
        "added, and required" => was.is_none() && new.requires(name),
        "additionalProperties was allowed, is now forbidden" => is_closed(&new),
        "additionalProperties was forbidden, is now allowed" => is_closed(&old),
        text if text.starts_with("maximum") => {
            text == format!(
                "maximum was {}, is now {}",
                was.unwrap_or(0),
                is.unwrap_or(0)
            )
        }
        text if text.starts_with("no longer allows the variant") => is_gone(&old, &new),
        text if text.starts_with("now allows the variant") => is_gone(&new, &old),
        text if text.starts_with("no longer allows") && name == TAG => has_more(&old, &new),
        text if text.starts_with("now allows") && name == TAG => has_more(&new, &old),
        text if text.ends_with("was changed or removed") => !is_among(sides[0], sides[1]),
        text if text.ends_with("is new or changed") => !is_among(sides[1], sides[0]),
        _ => false,
    }
}

fn is_among(branches: &[Branch], others: &[Branch]) -> bool {
    branches.iter().all(|branch| others.contains(branch))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_is_said_of_a_union_is_true(
        old in prop::collection::vec(branch(), 1..4),
        other in branch(),
        (from, to, field, edit) in (any::<Index>(), any::<Index>(), 0..3usize, 0..5),
    ) {
        let (mut new, from, to) = (old.clone(), from.index(old.len()), to.index(old.len()));
        match edit {
            0 => new[to].fields[field] = new[from].fields[field].take(),
            1 => new[to].fields[field] = other.fields[field],
            2 => new.iter_mut().for_each(|branch| branch.fields[field] = other.fields[field]),
            3 => new[to] = other,
            _ => new.push(other),
        }
        for sides in [[&old[..], &new], [&new, &old]] {
            let [old, new] = sides.map(|branches| schema(branches, false));
            let (changes, facts) = (compare(&old, &new, Input), sides.map(Facts::of));
            let is_lost = |object: &Value| !facts[1].allowed.contains(object);
            for (impact, path, detail) in &changes {
                prop_assert!(is_true(path, detail, sides, &facts), "{old}\n{new}\n{path}: {detail}");
                // An argument that is no longer declared breaks its senders, even if it is allowed.
                let is_undeclared = |object: &Value| !facts[1].declared.contains(object);
                let hurts = facts[0].allowed.iter().any(is_lost) || facts[0].declared.iter().any(is_undeclared);
                prop_assert!(*impact != Breaking || hurts, "{old}\n{new}\n{path}: {detail}");
            }
            let passes = changes.iter().all(|(impact, ..)| *impact == Compatible);
            prop_assert!(!passes || !facts[0].declared.iter().any(is_lost), "{old}\n{new}");
        }
    }
}
