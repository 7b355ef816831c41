//! Finds one's way in a tool's schema. Whatever cannot be followed reads as a schema with no limits.

use serde_json::Value;

const MAX_HOPS: usize = 4;

/// A part of a schema, seen through local `$ref`s and through unions whose only other choice is null.
#[derive(Clone, Copy)]
pub(super) struct Schema<'s> {
    root: &'s Value,
    pub(super) keywords: &'s Value,
    /// As it is written where it is used, which is where its description and default are.
    pub(super) outer: &'s Value,
}

impl<'s> Schema<'s> {
    pub(super) fn new(root: &'s Value) -> Self {
        Self {
            root,
            keywords: root,
            outer: root,
        }
        .part(root)
    }

    fn part(self, outer: &'s Value) -> Self {
        let mut keywords = outer;
        for _ in 0..MAX_HOPS {
            let referred = keywords["$ref"]
                .as_str()
                .and_then(|path| self.root.pointer(path.strip_prefix('#')?));
            let choices: Vec<_> = branches(keywords)
                .filter(|it| it["type"] != "null")
                .collect();
            match (referred, choices.as_slice()) {
                (Some(next), _) | (None, &[next]) => keywords = next,
                _ => break,
            }
        }
        Self {
            keywords,
            outer,
            ..self
        }
    }

    pub(super) fn property(self, name: &str) -> Self {
        self.part(&self.keywords["properties"][name])
    }

    pub(super) fn properties(self) -> impl Iterator<Item = (&'s str, Self)> {
        let properties = self.keywords["properties"]
            .as_object()
            .into_iter()
            .flatten();
        properties.map(move |(name, property)| (name.as_str(), self.part(property)))
    }

    pub(super) fn required(self) -> impl Iterator<Item = (&'s str, Self)> {
        let names = self.keywords["required"].as_array().into_iter().flatten();
        names
            .filter_map(Value::as_str)
            .map(move |name| (name, self.property(name)))
    }

    pub(super) fn items(self) -> Self {
        self.part(&self.keywords["items"])
    }

    /// Follows members and indices of a value.
    pub(super) fn at(self, steps: &[String]) -> Self {
        steps
            .iter()
            .fold(self, |schema, step| match schema.is("array") {
                true => schema.items(),
                false => schema.property(step),
            })
    }

    /// The branches of a union other than null, or else itself.
    pub(super) fn choices(self) -> Vec<Self> {
        let others = branches(self.keywords).filter(|it| it["type"] != "null");
        let choices: Vec<_> = others.map(|it| self.part(it)).collect();
        if choices.is_empty() || !self.keywords["type"].is_null() {
            vec![self]
        } else {
            choices
        }
    }

    pub(super) fn is(self, name: &str) -> bool {
        let types = &self.keywords["type"];
        *types == name
            || types
                .as_array()
                .is_some_and(|all| all.contains(&name.into()))
    }

    pub(super) fn is_numeric(self) -> bool {
        self.is("integer") || self.is("number")
    }

    pub(super) fn is_nullable(self) -> bool {
        self.is("null") || branches(self.outer).any(|it| it["type"] == "null")
    }

    /// The values of its `enum` or `const`, or of its branches if each has some.
    pub(super) fn listed(self) -> Vec<&'s Value> {
        let own = |schema: &Self| match (
            schema.keywords["enum"].as_array(),
            schema.keywords.get("const"),
        ) {
            (Some(values), _) => Some(values.iter().collect()),
            (None, constant) => constant.map(|it| vec![it]),
        };
        let of_branches = || self.choices().iter().map(own).collect::<Option<Vec<_>>>();
        own(&self)
            .or_else(|| Some(of_branches()?.concat()))
            .unwrap_or_default()
    }

    pub(super) fn count(self, keyword: &str) -> Option<usize> {
        self.keywords[keyword]
            .as_u64()
            .map(|it| it.try_into().unwrap_or(usize::MAX))
    }

    /// The least and the greatest number that it allows, where it says so.
    pub(super) fn bounds(self) -> [Option<f64>; 2] {
        let step = if self.is("integer") { 1.0 } else { 0.125 };
        [
            ("minimum", "exclusiveMinimum", step),
            ("maximum", "exclusiveMaximum", -step),
        ]
        .map(|(closed, open, step)| {
            let open = self.keywords[open].as_f64().map(|bound| bound + step);
            open.or(self.keywords[closed].as_f64())
        })
    }
}

fn branches(schema: &Value) -> impl Iterator<Item = &Value> {
    let lists = ["anyOf", "oneOf", "allOf"].map(|keyword| schema[keyword].as_array());
    lists.into_iter().flatten().flatten()
}
