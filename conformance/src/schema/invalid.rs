//! Makes values that break a schema in one way each: every keyword, at every depth.
//!
//! Servers may be lenient where nothing is lost. So `"5"` for 5, a list as JSON text and `null` for
//! an optional member are never made, and some other values are marked as ones that may be accepted.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ptr;

use serde_json::{Value, json};

use super::keywords::{break_keyword, with_member};
use super::marker::has_marker;
use super::node::{Node, list, pointer};
use super::text::Style;
use super::valid::{Maker, dependencies, suits};
use super::validate::Schema;

const MAX_VALUES: usize = 500;
const MAX_BYTES: usize = 8 << 20;
const MAX_PLACES: usize = 500;
const MAX_DEPTH: usize = 10;
const TRIES: usize = 8;

#[derive(Clone, Debug)]
pub(crate) struct Invalid {
    /// The whole value.
    pub(crate) value: Value,
    /// The members and indices that lead to what is wrong.
    pub(crate) path: Vec<String>,
    /// The keyword that it breaks, or `blank`.
    pub(crate) keyword: String,
    /// As in "`title` too long".
    pub(crate) description: String,
    /// A correct server may take it: blank text, a broken `format`, a member that it can drop or
    /// has a default for, or a repeat in a set.
    pub(crate) may_be_accepted: bool,
}

impl Invalid {
    /// Whether it is blank text or a broken `format`, which a tool checks field by field, if at all.
    pub(crate) fn is_text(&self) -> bool {
        self.keyword == "blank" || self.keyword == "format"
    }
}

/// What became of the sample's choices on the way to a place. One that we made up, such as
/// `"action": "clear"`, may do anything in a call that the server accepts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Choices {
    Kept,
    /// In a member that the sample leaves out.
    Added,
    Changed,
}

/// A place to break, in a whole value that is valid as far as we could make it so.
struct Site<'s> {
    node: Node<'s>,
    whole: Value,
    path: Vec<String>,
    /// The schemas of the places above it.
    above: Vec<&'s Value>,
    choices: Choices,
}

impl Site<'_> {
    fn value(&self) -> &Value {
        self.whole
            .pointer(&pointer(&self.path))
            .unwrap_or(&Value::Null)
    }

    fn with(&self, value: Value) -> Value {
        let mut whole = self.whole.clone();
        if let Some(place) = whole.pointer_mut(&pointer(&self.path)) {
            *place = value;
        }
        whole
    }
}

impl Schema {
    /// Variations of `sample` at and below `path`. Every keyword and every place comes once before
    /// any comes again. The text that they add has `marker`.
    pub(crate) fn invalid(&self, sample: &Value, path: &[String], marker: &str) -> Vec<Invalid> {
        let mut search = Search {
            schema: self,
            sample,
            maker: Maker::new(Style::Key, 0, marker),
            marker,
            pending: VecDeque::from([Site {
                node: self.node().at(sample, path),
                whole: sample.clone(),
                path: path.to_vec(),
                above: Vec::new(),
                choices: Choices::Kept,
            }]),
            found: Vec::new(),
            seen: HashSet::new(),
            bytes: 0,
        };
        for _ in 0..MAX_PLACES {
            match search.pending.pop_front() {
                Some(site) if !search.is_full() => search.visit(&site),
                _ => break,
            }
        }
        spread(search.found)
    }
}

struct Search<'s> {
    schema: &'s Schema,
    sample: &'s Value,
    maker: Maker,
    marker: &'s str,
    pending: VecDeque<Site<'s>>,
    found: Vec<Invalid>,
    /// Each place by name, with the addresses of the schemas or the keyword that were tried there.
    seen: HashSet<(String, Vec<*const Value>)>,
    bytes: usize,
}

impl<'s> Search<'s> {
    fn is_full(&self) -> bool {
        self.found.len() >= MAX_VALUES || self.bytes >= MAX_BYTES
    }

    fn visit(&mut self, site: &Site<'s>) {
        let choices = site.node.choices();
        let any = |name| choices.iter().any(|it| it.is(name));
        // A lone string may pass for a list of one, but an object passes for neither.
        let wrong_type = match () {
            _ if !any("string") && !any("array") => self.marker.into(),
            _ if !any("object") => json!({"value": self.marker}),
            _ => json!([[self.marker]]),
        };
        if !site.path.is_empty() && site.node.listed().is_empty() {
            self.add(site, ("type", "of the wrong type"), None, [wrong_type]);
        }
        for choice in choices {
            let conditions = choice.parts().iter().filter(|it| it.get("if").is_some());
            let cases = conditions.flat_map(|it| [vec![&it["if"], &it["then"]], vec![&it["else"]]]);
            for schemas in [Vec::new()].into_iter().chain(cases) {
                let node = choice.clone().and(schemas);
                let (whole, choices) = self.put(site, &node, Some(site.value()), |it| it);
                let (path, above) = (site.path.clone(), site.above.clone());
                self.visit_choice(&Site {
                    node,
                    whole,
                    path,
                    above,
                    choices,
                });
            }
        }
    }

    /// The whole value, with one for `node` put in its place by `wrap`.
    fn put(
        &mut self,
        site: &Site<'s>,
        node: &Node<'s>,
        old: Option<&Value>,
        wrap: impl Fn(Value) -> Value,
    ) -> (Value, Choices) {
        let (mut whole, picks) = (Value::Null, self.maker.picks);
        for _ in 0..TRIES {
            let value = wrap(self.maker.adapt(node, old));
            whole = site.with(
                self.maker
                    .meet_conditions(&site.node, value, &mut |_, _| None, 0),
            );
            if self.schema.allows(&whole) {
                break;
            }
        }
        let is_given = old.is_some() && self.sample.pointer(&pointer(&site.path)).is_some();
        let choices = match (self.maker.picks > picks, is_given) {
            (false, _) => Choices::Kept,
            (true, false) => Choices::Added,
            (true, true) => Choices::Changed,
        };
        (whole, choices.max(site.choices))
    }

    fn visit_choice(&mut self, site: &Site<'s>) {
        let keywords = site.node.parts().iter().filter_map(|it| it.as_object());
        for (keyword, limit) in keywords.flatten() {
            let key = (name_of(&site.path, self.marker), vec![ptr::null(), limit]);
            if self.is_full() || self.seen.contains(&key) {
                continue;
            }
            let before = self.found.len();
            if let Some((words, values)) =
                break_keyword(&mut self.maker, &site.node, site.value(), keyword, limit)
            {
                self.add(site, (keyword, words), None, values);
            }
            self.break_members(site, keyword, limit);
            if self.found.len() > before {
                self.seen.insert(key);
            }
        }
        let is_free_text = site.node.listed().is_empty() && site.node.keyword("format").is_null();
        if site.value().is_string() && is_free_text {
            let blank = " ".repeat(site.node.count("minLength").unwrap_or(0).clamp(3, 1000));
            let blank = suits(&site.node, &blank.as_str().into(), 0).then(|| blank.into());
            self.add(site, ("blank", "blank"), None, blank);
        }
        self.go_below(site);
    }

    /// Leaves out each member that is called for.
    fn break_members(&mut self, site: &Site<'s>, keyword: &str, limit: &'s Value) {
        let mut needs =
            Vec::from_iter((keyword == "required").then(|| (site.value().clone(), limit)));
        let is_own = |name: &str, needed| limit.get(name).is_some_and(|it| ptr::eq(it, needed));
        for (name, needed) in dependencies(&site.node).filter(|(name, it)| is_own(name, *it)) {
            let member = self
                .maker
                .adapt(&site.node.property(name), site.value().get(name));
            let names = if needed.is_array() {
                needed
            } else {
                &needed["required"]
            };
            needs.push((with_member(site.value(), name, member), names));
        }
        for (object, names) in needs.into_iter().filter(|(object, _)| object.is_object()) {
            for name in list(names).iter().filter_map(Value::as_str) {
                let mut members = object.as_object().cloned().unwrap_or_default();
                members.retain(|it, _| it != name);
                self.add(site, (keyword, "missing"), Some(name), [members.into()]);
            }
        }
    }

    /// Queues each member and item that the place has, or could have.
    fn go_below(&mut self, site: &Site<'s>) {
        let (node, value) = (&site.node, site.value());
        // A schema that refers to itself is entered twice.
        let times_above =
            |part: &&Value| site.above.iter().filter(|it| ptr::eq(**it, *part)).count();
        if site.path.len() >= MAX_DEPTH || node.parts().iter().any(|it| times_above(it) >= 2) {
            return;
        }
        let mut below = Vec::new();
        if let Value::Object(members) = value {
            let mut names = Vec::from_iter(node.properties().map(|(name, _)| name.to_owned()));
            for (pattern, _) in node
                .all("patternProperties")
                .filter_map(Value::as_object)
                .flatten()
            {
                names.push(self.maker.member_name(node, Some(pattern)));
            }
            if node
                .keyword("additionalProperties")
                .as_object()
                .is_some_and(|it| !it.is_empty())
            {
                let given = members
                    .keys()
                    .find(|name| !node.has_property(name))
                    .cloned();
                names.push(given.unwrap_or_else(|| self.maker.member_name(node, None)));
            }
            below.extend(
                names
                    .into_iter()
                    .take(MAX_PLACES)
                    .map(|name| (node.property(&name), name)),
            );
        } else if let Value::Array(items) = value {
            // The given items stay where there is room, since they may be what marks the entry.
            let has_room = items.len() < node.count("maxItems").unwrap_or(usize::MAX);
            let last = if has_room {
                items.len()
            } else {
                items.len().saturating_sub(1)
            };
            let indices =
                (0..node.tuple_length()).chain((last >= node.tuple_length()).then_some(last));
            below.extend(indices.map(|at| (node.item(at), at.to_string())));
        }
        for (inner, step) in below {
            let path = [&site.path[..], std::slice::from_ref(&step)].concat();
            let parts = inner.parts().iter().map(|it| ptr::from_ref(*it)).collect();
            let is_new = self.seen.insert((name_of(&path, self.marker), parts));
            if !is_new
                || self.pending.len() >= MAX_PLACES
                || inner.parts().iter().all(|it| it.is_boolean())
            {
                continue;
            }
            let index = step.parse::<usize>().ok().filter(|_| value.is_array());
            let old = index.map_or(value.get(&step), |at| value.get(at));
            let wrap = |new| match index {
                Some(at) => list(value)
                    .iter()
                    .cloned()
                    .chain(vec![new; (at + 1).saturating_sub(list(value).len())])
                    .collect(),
                None => with_member(value, &step, new),
            };
            let (whole, choices) = match old {
                Some(_) => (site.whole.clone(), site.choices),
                None => self.put(site, &inner, None, wrap),
            };
            self.pending.push_back(Site {
                node: inner,
                choices,
                whole,
                path,
                above: [&site.above[..], node.parts()].concat(),
            });
        }
    }

    /// Keeps the first of `values` that the validator refuses at this place, or at its `member`.
    fn add(
        &mut self,
        site: &Site<'s>,
        (keyword, words): (&str, &str),
        member: Option<&str>,
        values: impl IntoIterator<Item = Value>,
    ) {
        let is_wrong = |whole: &Value| keyword == "blank" || !self.schema.allows(whole);
        let Some(value) = values.into_iter().map(|it| site.with(it)).find(is_wrong) else {
            return;
        };
        if self.is_full() || self.found.iter().any(|it| it.value == value) {
            return;
        }
        let own = value.pointer(&pointer(&site.path)).map_or(&[][..], list);
        let is_harmless = match keyword {
            "additionalProperties" | "unevaluatedProperties" | "uniqueItems" => true,
            "maxItems" => {
                site.node.keyword("uniqueItems") == true
                    && HashSet::<&Value>::from_iter(own).len() < own.len()
            }
            _ => member.is_some_and(|it| site.node.property(it).all("default").next().is_some()),
        };
        let may_be_accepted = is_harmless || self.schema.allows_but_for_formats(&value);
        let most = if keyword == "format" {
            Choices::Added
        } else {
            Choices::Kept
        };
        if may_be_accepted && site.choices > most {
            return;
        }
        let path = Vec::from_iter(site.path.iter().cloned().chain(member.map(str::to_owned)));
        self.bytes += value.to_string().len();
        self.found.push(Invalid {
            description: format!("{} {words}", name_of(&path, self.marker)),
            may_be_accepted,
            keyword: keyword.to_owned(),
            path,
            value,
        });
    }
}

/// As in `` `tags[].name` ``. A name that we made up for a member of a map is `*`.
fn name_of(path: &[String], marker: &str) -> String {
    let step = |step: &String| match step.parse::<usize>() {
        Ok(_) => "[]".into(),
        Err(_) if has_marker(step, marker) => ".*".into(),
        Err(_) => format!(".{step}"),
    };
    match String::from_iter(path.iter().map(step)).strip_prefix('.') {
        Some(name) => format!("`{name}`"),
        None => "the value".into(),
    }
}

/// Takes next whichever has the keyword and the place that have come least often. Those that a
/// server may accept lose ties, and so do wrong types, which an SDK refuses before a tool runs.
fn spread(mut rest: Vec<Invalid>) -> Vec<Invalid> {
    let (mut keywords, mut places) = (HashMap::new(), HashMap::new());
    let mut ordered = Vec::new();
    while let Some((at, _)) = rest.iter().enumerate().min_by_key(|(_, it)| {
        let times: [usize; 2] =
            [keywords.get(&it.keyword), places.get(&it.path)].map(|it| *it.unwrap_or(&0));
        (
            times[0].min(times[1]),
            times[0] + times[1],
            it.may_be_accepted,
            it.keyword == "type",
        )
    }) {
        let next = rest.remove(at);
        *keywords.entry(next.keyword.clone()).or_default() += 1;
        *places.entry(next.path.clone()).or_default() += 1;
        ordered.push(next);
    }
    ordered
}
