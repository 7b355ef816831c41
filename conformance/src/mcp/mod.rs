//! MCP as a client speaks it, and the checks that every reply gets.

pub(crate) mod audit;
pub(crate) mod codes;
pub(crate) mod discovery;
mod handshake;
mod listing;
pub(crate) mod schema;
mod send;
mod session;
pub(crate) mod shape;
mod tool;

pub(crate) use self::handshake::close_sessions;
pub use self::listing::{Feature, Listing};
pub use self::session::Session;
pub use self::tool::ToolAnswer;
