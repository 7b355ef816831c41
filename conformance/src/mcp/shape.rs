//! Checks the shape of a server's JSON. A finding names the place and the type, never the value.

use std::hash::{DefaultHasher, Hash, Hasher};

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::{Map, Value};

use crate::model::{
    Except, Exception, FlawId, NOBODY, Outcome, Revision, Stop, breaks, expect, skip_unless, worst,
};
use crate::schema::subschemas;
use crate::transport::kind_of;

/// What clients decode: padding is optional to them.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub(crate) const NULL_MEMBER: Exception = Exception::new(
    "an optional member is null",
    breaks(
        "TypeScript clients refuse the whole reply for one null.",
        "Leave the member out, as with `exclude_none` in Pydantic or `omitempty` in Go.",
    ),
)
.only_warns("Many serializers write null for a member that is left out, and some clients take it.");
pub(crate) const EARLY_RESOURCE_LINK: Exception =
    Exception::new("a `resource_link` block is sent on 2025-03-26", NOBODY)
        .only_warns("SDKs pass a tool's blocks on, whatever revision was negotiated.");

/// A place in a JSON value, which may be vacant.
#[derive(Clone)]
pub(crate) struct Field<'v> {
    value: Option<&'v Value>,
    path: String,
    /// Where in `path` the members start that follow the last item of an array.
    members_from: usize,
}

impl<'v> Field<'v> {
    pub(crate) fn new(path: impl Into<String>, value: &'v Value) -> Self {
        let path: String = path.into();
        Self {
            value: Some(value),
            members_from: path.len(),
            path,
        }
    }

    pub(crate) fn get(&self, member: &str) -> Self {
        Self {
            value: self.value.and_then(|value| value.get(member)),
            path: format!("{}.{member:.70}", self.path),
            ..*self
        }
    }

    /// This schema, and every object schema within it.
    pub(crate) fn subschemas(&self) -> impl Iterator<Item = Self> {
        subschemas(self.value()).map(|(path, part)| Self::new(self.path.clone() + &path, part))
    }

    /// Null if the place is vacant.
    pub(crate) fn value(&self) -> &'v Value {
        self.value.unwrap_or(&Value::Null)
    }

    pub(crate) fn is_set(&self) -> bool {
        !self.value().is_null()
    }

    /// A violation unless `holds`.
    pub(crate) fn expect(
        &self,
        holds: bool,
        expected: &str,
        actual: impl std::fmt::Display,
    ) -> Outcome {
        expect(holds, format_args!("`{}`", self.path), expected, actual)
            .map_err(|stop| stop.identified_by(self.flaw(self.value)))
    }

    fn flaw(&self, what_is_there: impl Hash) -> FlawId {
        let mut hasher = DefaultHasher::new();
        (&self.path[self.members_from..], what_is_there).hash(&mut hasher);
        FlawId(hasher.finish())
    }

    pub(crate) fn is_not(&self, expected: &str) -> Stop {
        let actual = match self.value {
            Some(Value::Null) => "null",
            _ => kind_of(self.value()),
        };
        Stop::violation(format_args!("`{}`", self.path), expected, actual)
            .identified_by(self.flaw(actual))
    }

    pub(crate) fn string(&self) -> Outcome<&'v str> {
        self.value().as_str().ok_or_else(|| self.is_not("a string"))
    }

    pub(crate) fn boolean(&self) -> Outcome<bool> {
        self.value()
            .as_bool()
            .ok_or_else(|| self.is_not("a boolean"))
    }

    pub(crate) fn object(&self) -> Outcome<&'v Map<String, Value>> {
        self.value()
            .as_object()
            .ok_or_else(|| self.is_not("an object"))
    }

    pub(crate) fn array(&self) -> Outcome<&'v Vec<Value>> {
        self.value()
            .as_array()
            .ok_or_else(|| self.is_not("an array"))
    }

    /// None, unless this is an array.
    pub(crate) fn items(&self) -> impl Iterator<Item = Self> {
        let items = self.value().as_array().into_iter().flatten().enumerate();
        items.map(|(index, item)| Self::new(format!("{}[{index}]", self.path), item))
    }

    /// Checks that this is an array, and each item of it.
    pub(crate) fn each<T>(&self, check: impl Fn(&Self) -> Outcome<T>) -> Outcome {
        self.array()?;
        worst(self.items().map(|item| check(&item).map(drop)))
    }

    pub(crate) fn one_of(&self, words: &[&str]) -> Outcome {
        let quoted: Vec<_> = words.iter().map(|word| format!("{word:?}")).collect();
        let expected = quoted.join(" or ");
        let word = self
            .value()
            .as_str()
            .ok_or_else(|| self.is_not(&expected))?;
        self.expect(words.contains(&word), &expected, "another string")
    }

    pub(crate) fn includes(&self, word: &str) -> Outcome {
        let expected = format!("an array with {word:?}");
        let words = self.array().map_err(|_| self.is_not(&expected))?;
        self.expect(
            words.iter().any(|item| item == word),
            &expected,
            "one without it",
        )
    }

    /// Checks a member that may be left out. A null falls under [`NULL_MEMBER`].
    pub(crate) fn optional<T>(&self, check: impl FnOnce(&Self) -> Outcome<T>) -> Outcome {
        match self.value {
            None => Ok(()),
            Some(value) => check(self).map(drop).under_if(value.is_null(), NULL_MEMBER),
        }
    }

    pub(crate) fn base64(&self) -> Outcome {
        let mut text = self.string()?.as_bytes().to_vec();
        text.retain(|byte| !byte.is_ascii_whitespace());
        self.expect(BASE64.decode(text).is_ok(), "Base64", "other text")
    }
}

/// `serverInfo`, wherever the revision keeps it.
pub(crate) fn implementation(info: &Field<'_>) -> Outcome {
    info.object()?;
    info.get("name").string()?;
    info.get("version").string().map(drop)
}

/// The name and the optional words that every listed item has.
pub(crate) fn named(item: &Field<'_>) -> Outcome {
    item.object()?;
    item.get("name").string()?;
    item.get("description").optional(Field::string)
}

pub(crate) fn resource_contents(contents: &Field<'_>) -> Outcome {
    contents.get("uri").string()?;
    match (contents.get("text"), contents.get("blob")) {
        (text, blob) if blob.is_set() && !text.is_set() => blob.base64(),
        (text, _) => text.string().map(drop),
    }?;
    contents.get("mimeType").optional(Field::string)
}

/// One block of a tool's result or of a prompt's message.
pub(crate) fn content_block(block: &Field<'_>, revision: Revision) -> Outcome {
    block.object()?;
    let kind = block.get("type");
    kind.one_of(&["text", "image", "audio", "resource", "resource_link"])?;
    match kind.string()? {
        "text" => block.get("text").string().map(drop),
        "resource" => resource_contents(&block.get("resource")),
        "resource_link" => {
            block.get("uri").string()?;
            block.get("name").string()?;
            let is_known = revision.has().resource_links;
            kind.expect(is_known, "a type that 2025-03-26 has", "resource_link")
                .under(EARLY_RESOURCE_LINK)
        }
        _ => {
            block.get("mimeType").string()?;
            block.get("data").base64()
        }
    }
}

/// Skips a result that asks the client for more, or that an extension defines.
pub(crate) fn skip_unless_complete(result: &Value) -> Outcome {
    let is_complete = result["resultType"]
        .as_str()
        .is_none_or(|kind| kind == "complete");
    skip_unless(is_complete, "the result is not a final one")
}
