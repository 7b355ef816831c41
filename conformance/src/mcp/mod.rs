//! MCP as a client speaks it, and the checks that every reply gets.

pub(crate) mod audit;
pub(crate) mod codes;
pub(crate) mod crashes;
mod decoding;
pub(crate) mod discovery;
mod handshake;
pub(crate) mod health;
mod listing;
pub(crate) mod oauth;
pub(crate) mod open_sessions;
mod send;
mod session;
pub(crate) mod shape;
mod tool;
mod untestable;

pub use self::decoding::expect_decodable;
pub(crate) use self::listing::UNIMPLEMENTED;
pub use self::listing::{Feature, Listing};
pub(crate) use self::open_sessions::close_sessions;
pub use self::session::Session;
pub use self::tool::ToolAnswer;
