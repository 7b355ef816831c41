//! A Cloudflare Worker that serves one person's Markdown context over MCP.
//!
//! The core never touches the network, the clock or a source of randomness, so it builds and is
//! tested natively. Read [`Kernel`] and [`Store`] first. The adapter for Cloudflare is compiled
//! only for wasm32.

mod access;
#[cfg(target_arch = "wasm32")]
mod cloudflare;
mod context;
mod instant;
mod journal;
mod json;
mod kernel;
pub mod keys;
pub mod limits;
mod mcp;
mod origin;
mod platform;
mod refusal;
mod tools;

pub use journal::JournalWrite;
pub use kernel::{Kernel, Settings};
pub use platform::{Body, BodyError, Host, KeyPage, Store, StoreError};

/// The response header that repeats the variable `DEPLOY_ID`, by which a deploy knows its Worker.
pub const DEPLOY_ID_HEADER: &str = "x-deploy-id";
