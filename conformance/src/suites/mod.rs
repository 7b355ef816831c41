//! The suites that `mcp-conform` ships with.

#[macro_use]
mod table;

mod calls;
mod checks;
mod clients;
pub(crate) mod contract;
mod kernel;
mod mcp;
mod oauth;
pub(crate) mod package;

pub use self::calls::CALLS;
pub use self::clients::CLIENTS;
/// For this workspace's own tests of what a client's model gets.
#[doc(hidden)]
pub use self::clients::StandIn;
pub use self::contract::CONTRACT;
pub use self::kernel::KERNEL;
pub use self::mcp::MCP;
pub use self::oauth::OAUTH;
pub use self::package::PACKAGE;
use crate::engine::Suite;

/// Every suite, in the order of the report.
pub const ALL: &[Suite] = &[MCP, KERNEL, CONTRACT, CALLS, CLIENTS, OAUTH, PACKAGE];
