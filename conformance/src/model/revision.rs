//! The MCP revisions that the harness knows, and what each of them has.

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
pub(crate) const SINCE_03: &[Revision] = V2025_03_26.onward();
pub(crate) const SINCE_06: &[Revision] = V2025_06_18.onward();
pub(crate) const SINCE_11: &[Revision] = V2025_11_25.onward();

/// A revision of MCP. Later ones compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Revision {
    /// Only over stdio, and only if the server speaks nothing newer.
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

/// What a revision has. Code asks for one of these, and never for a date.
pub(crate) struct Traits {
    date: &'static str,
    /// A conversation opens with `initialize`, and has `ping` and `logging/setLevel`. Without it,
    /// each request describes its client in `_meta`, and `server/discover` describes the server.
    pub(crate) initialize: bool,
    /// GET opens a standing stream, or resumes one that was cut.
    pub(crate) get_stream: bool,
    pub(crate) version_header: bool,
    /// `Mcp-Method`, `Mcp-Name` and `Mcp-Param-*`.
    pub(crate) routing_headers: bool,
    /// An empty `nextCursor` is a cursor, and not the end of the list.
    pub(crate) empty_cursor: bool,
    pub(crate) result_type: bool,
    pub(crate) resource_links: bool,
    pub(crate) output_schema: bool,
    /// Keeping to the other side's capabilities is a MUST.
    pub(crate) binding_capabilities: bool,
    /// Clients also look for an authorization server's OpenID metadata.
    pub(crate) openid: bool,
}

const OF_2024_11_05: Traits = Traits {
    date: "2024-11-05",
    initialize: true,
    get_stream: false,
    version_header: false,
    routing_headers: false,
    empty_cursor: false,
    result_type: false,
    resource_links: false,
    output_schema: false,
    binding_capabilities: false,
    openid: false,
};
const OF_2025_03_26: Traits = Traits {
    date: "2025-03-26",
    get_stream: true,
    ..OF_2024_11_05
};
const OF_2025_06_18: Traits = Traits {
    date: "2025-06-18",
    version_header: true,
    resource_links: true,
    output_schema: true,
    binding_capabilities: true,
    ..OF_2025_03_26
};
const OF_2025_11_25: Traits = Traits {
    date: "2025-11-25",
    openid: true,
    ..OF_2025_06_18
};
const OF_2026_07_28: Traits = Traits {
    date: "2026-07-28",
    initialize: false,
    get_stream: false,
    routing_headers: true,
    empty_cursor: true,
    result_type: true,
    ..OF_2025_11_25
};

impl Revision {
    pub const ALL: &[Self] = &[
        Self::V2024_11_05,
        Self::V2025_03_26,
        Self::V2025_06_18,
        Self::V2025_11_25,
        Self::V2026_07_28,
    ];
    /// Those that have Streamable HTTP, which every run tries.
    pub const CURRENT: &[Self] = SINCE_03;
    /// The revisions that open with `initialize`.
    pub const LEGACY: &[Self] = &[
        Self::V2024_11_05,
        Self::V2025_03_26,
        Self::V2025_06_18,
        Self::V2025_11_25,
    ];
    /// The revisions in which every request stands alone.
    pub const MODERN: &[Self] = &[Self::V2026_07_28];

    pub(crate) const NEWEST: Self = Self::ALL[Self::ALL.len() - 1];
    /// The newest that opens with `initialize`, which is what most clients ask for.
    pub(crate) const USUAL: Self = Self::LEGACY[Self::LEGACY.len() - 1];

    /// This revision and all later ones.
    pub const fn onward(self) -> &'static [Self] {
        Self::ALL.split_at(self as usize).1
    }

    pub(crate) const fn alone(self) -> &'static [Self] {
        self.onward().split_at(1).0
    }

    pub(crate) const fn has(self) -> &'static Traits {
        match self {
            Self::V2024_11_05 => &OF_2024_11_05,
            Self::V2025_03_26 => &OF_2025_03_26,
            Self::V2025_06_18 => &OF_2025_06_18,
            Self::V2025_11_25 => &OF_2025_11_25,
            Self::V2026_07_28 => &OF_2026_07_28,
        }
    }

    pub const fn as_str(self) -> &'static str {
        self.has().date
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
