//! Wizards of Odd: a council of wizards that answers a question in turn.
//!
//! The core never touches a socket, a clock or a source of randomness: it gets them from a
//! [`Platform`]. Read [`handle`] first, then [`Session`]. The `cloudflare` module is the
//! platform in production, and exists only on wasm32.

#[cfg(target_arch = "wasm32")]
mod cloudflare;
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
mod upstream;
mod view;
mod visitor;

pub use model::{Council, Ruling, Search, Turn};
pub use platform::{Archive, Cap, Chunks, Counters, Fault, Platform, Quota};
pub use record::Record;
pub use routes::{Body, handle};
pub use session::Session;
