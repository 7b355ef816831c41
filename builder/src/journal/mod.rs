//! The journal, for review and for keeping. Every note is untrusted text.

mod fetch;
pub(crate) mod file;
mod filter;
mod marks;
mod render;
mod review;
mod stored;

pub(crate) use fetch::fetch;
pub(crate) use filter::Filter;
pub(crate) use marks::Marks;
pub(crate) use render::render;
pub(crate) use review::review;
pub(crate) use stored::{parse_id, stored_ids, update_index};

/// What `mcp-conform` tags its test notes with.
pub(crate) const HARNESS_TAG: &str = "mcp-conform";
