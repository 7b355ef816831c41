//! The protocol itself. It needs nothing from the server but what the server declares, and it
//! calls no tool that exists, unless the user's contract names it.

mod apps;
mod auth;
mod bad_input;
mod caching;
mod clients;
mod directories;
mod each_tool;
pub(super) mod forgeries;
pub(super) mod gate;
mod headers;
mod input_requests;
mod interop;
mod interop_http;
mod jsonrpc;
mod lifecycle;
mod limits;
mod lists;
mod matrix;
mod meta;
mod oauth;
mod oauth_documents;
mod origin;
mod pagination;
mod probe;
mod prompts;
mod resources;
mod session_owners;
mod sessions;
mod several_clients;
mod source;
mod stdio;
mod streams;
mod tasks;
mod text;
mod tool_schemas;
mod tools;
mod transport;
mod utilities;

pub(super) use self::source::of as source_of;
use crate::engine::{Runs, Suite};
use crate::mcp::audit;

/// Judges any MCP server, on each revision that it speaks.
pub const MCP: Suite = Suite::new(
    "mcp",
    Runs::OnEachRevision,
    &[
        transport::CASES,
        audit::transport::CASES,
        stdio::CASES,
        streams::CASES,
        audit::streams::CASES,
        sessions::CASES,
        several_clients::CASES,
        session_owners::CASES,
        clients::CASES,
        headers::CASES,
        origin::CASES,
        lifecycle::CASES,
        meta::CASES,
        audit::meta::CASES,
        jsonrpc::CASES,
        bad_input::CASES,
        audit::jsonrpc::CASES,
        audit::decoding::CASES,
        tools::CASES,
        tool_schemas::CASES,
        limits::CASES,
        text::CASES,
        apps::CASES,
        directories::CASES,
        tasks::CASES,
        input_requests::CASES,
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
