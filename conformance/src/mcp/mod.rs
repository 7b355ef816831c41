//! MCP as a client speaks it, and the checks that every reply gets.

pub(crate) mod audit;
pub(crate) mod codes;
mod decoding;
pub(crate) mod discovery;
mod handshake;
mod listing;
pub(crate) mod oauth;
mod send;
mod session;
pub(crate) mod shape;
mod tool;
mod tool_answer;
mod untestable;

pub use self::decoding::expect_decodable;
pub(crate) use self::listing::UNIMPLEMENTED;
pub use self::listing::{Feature, Listing};
pub use self::session::Session;
pub use self::tool_answer::ToolAnswer;
