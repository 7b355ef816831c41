//! Wizards of Odd: a council of wizards that answers a question in turn.
//!
//! The core never touches a socket, a clock or a source of randomness: it gets them from a
//! [`Platform`]. Read [`handle`] first, then `admission`, `session` and `sitting`. The `cloudflare`
//! module is the platform in production, and exists only on wasm32.

mod admission;
mod archive;
#[cfg(target_arch = "wasm32")]
mod cloudflare;
mod fault;
mod frames;
mod key;
mod limits;
mod model;
mod outage;
mod persona;
#[cfg(test)]
mod persona_check;
mod platform;
mod question;
mod record;
mod routes;
mod session;
mod settings;
mod sitting;
mod upstream;
mod view;
mod visitor;

// What it takes to be another platform, as the tests are.
pub use archive::{Archive, Change, Denied, Lease, Quota, Used};
pub use fault::Fault;
pub use platform::{Counters, Platform};
pub use record::Record;
pub use routes::{Body, handle};
