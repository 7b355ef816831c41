//! The MCP revisions that the harness knows.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Serialize, Serializer};

use self::Revision::{V2025_03_26, V2025_06_18, V2025_11_25};

// The sets of revisions that the tables of cases name.
pub(crate) const LEGACY: &[Revision] = Revision::LEGACY;
pub(crate) const MODERN: &[Revision] = Revision::MODERN;
pub(crate) const ONLY_03: &[Revision] = &[V2025_03_26];
pub(crate) const ONLY_06: &[Revision] = &[V2025_06_18];
pub(crate) const ONLY_11: &[Revision] = &[V2025_11_25];
pub(crate) const FROM_06_TO_11: &[Revision] = &[V2025_06_18, V2025_11_25];
pub(crate) const SINCE_06: &[Revision] = V2025_06_18.onward();
pub(crate) const SINCE_11: &[Revision] = V2025_11_25.onward();

/// A revision of MCP. Later ones compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Revision {
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

impl Revision {
    pub const ALL: &[Self] = &[
        Self::V2025_03_26,
        Self::V2025_06_18,
        Self::V2025_11_25,
        Self::V2026_07_28,
    ];
    /// The revisions that open with `initialize`.
    pub const LEGACY: &[Self] = &[Self::V2025_03_26, Self::V2025_06_18, Self::V2025_11_25];
    /// The revisions in which every request stands alone.
    pub const MODERN: &[Self] = &[Self::V2026_07_28];

    /// This revision and all later ones.
    pub const fn onward(self) -> &'static [Self] {
        Self::ALL.split_at(self as usize).1
    }

    pub(crate) const fn alone(self) -> &'static [Self] {
        self.onward().split_at(1).0
    }

    pub fn is_modern(self) -> bool {
        Self::MODERN.contains(&self)
    }

    pub const fn as_str(self) -> &'static str {
        match self {
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    pub(crate) fn join(revisions: &[Self]) -> String {
        let names: Vec<_> = revisions.iter().map(|revision| revision.as_str()).collect();
        names.join(", ")
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Revision {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL.iter().find(|revision| revision.as_str() == text);
        found
            .copied()
            .ok_or_else(|| format!("the known revisions are {}", Self::join(Self::ALL)))
    }
}

impl JsonSchema for Revision {
    fn schema_name() -> Cow<'static, str> {
        "Revision".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"enum": Self::ALL})
    }
}

impl Serialize for Revision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
