//! The protocol itself. It needs nothing from the server but what the server declares, and it
//! calls no tool that exists.

mod auth;
mod bad_input;
mod caching;
mod challenge;
mod headers;
mod interop;
mod interop_http;
mod jsonrpc;
mod lifecycle;
mod lists;
mod meta;
mod oauth;
mod oauth_documents;
mod origin;
mod pagination;
mod probe;
mod prompts;
mod resources;
mod sessions;
mod source;
mod streams;
mod tool_schemas;
mod tools;
mod transport;
mod utilities;

use crate::engine::{Runs, Suite};
use crate::mcp::audit;

/// Judges any MCP server, on each revision that it speaks.
pub const MCP: Suite = Suite::new(
    "mcp",
    Runs::OnEachRevision,
    &[
        transport::CASES,
        audit::transport::CASES,
        streams::CASES,
        audit::streams::CASES,
        sessions::CASES,
        headers::CASES,
        origin::CASES,
        lifecycle::CASES,
        meta::CASES,
        audit::meta::CASES,
        jsonrpc::CASES,
        bad_input::CASES,
        audit::jsonrpc::CASES,
        tools::CASES,
        tool_schemas::CASES,
        audit::calls::CASES,
        resources::CASES,
        prompts::CASES,
        utilities::CASES,
        audit::utilities::CASES,
        pagination::CASES,
        caching::CASES,
        audit::caching::CASES,
        auth::CASES,
        oauth::CASES,
        interop::CASES,
    ],
    source::of,
);
