//! The owner's side of a context kernel: Markdown files in, Workers KV out.
//!
//! [`Content::read`] turns a folder into sections, [`Artifacts`] holds the keys and values made
//! from them, and [`plan`] says in which order to write those. A [`Deployment`] is what this
//! machine remembers of a server. The `context-kernel` binary is [`run`].

#[macro_use]
mod output;

mod artifacts;
mod cli;
mod client;
mod commands;
mod content;
mod deployment;
mod duration;
mod endpoint;
mod files;
mod imports;
mod journal;
mod markdown;
mod namespace;
mod plan;
mod process;
mod published;
mod section;
mod split;
mod terminal;
mod wrangler;

pub use artifacts::{Artifacts, Pair};
pub use cli::run;
pub use content::Content;
pub use deployment::{Deployment, Scope};
pub use duration::parse_duration;
pub use endpoint::{Endpoint, Token};
pub use plan::{Step, plan};
pub use section::Section;
pub use wrangler::{wrangler_list, wrangler_object};
