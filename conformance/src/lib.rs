//! A conformance harness for MCP servers.
//!
//! Read [`Case`] and [`Target`] first. A case sends requests through its target, which records
//! the exchange, and returns an [`Outcome`]. [`run`] turns suites of cases into a [`Report`], and
//! [`cli`] wraps that in a command line. Nothing outside [`cli`] prints or exits.
//!
//! Cases run concurrently on one task, so their futures need not be `Send`.

// The layers, lowest first. Each uses only those before it, which `tests/layers.rs` checks.

#[macro_use]
mod model;

mod secret;

mod schema;

mod launch;

mod config;

mod transport;

mod history;

mod connection;

mod engine;

mod mcp;

pub mod suites;

mod runner;

pub mod report;

mod baseline;

mod diff;

pub mod cli;

pub use config::{Artifacts, Calls, Config, Contract, GrantType, Progress, SignIn};
pub use engine::{Case, Effect, Runs, Suite, Target};
pub use launch::Command;
pub use mcp::{Feature, Listing, Session, ToolAnswer, expect_decodable};
#[doc(hidden)]
pub use model::RealClient;
pub use model::{
    Client, Consequence, Evidence, Exception, Finding, Impact, Level, NOBODY, Outcome, Policy,
    Prerequisite, Report, Requirement, Revision, StatedBy, Stop, TransportKind, UsageError, all,
    breaks, expect, expect_eq, harm, risk,
};
pub use runner::run;
pub use secret::{Secret, Token};
pub use transport::{Ending, Event, Reply, Request};
