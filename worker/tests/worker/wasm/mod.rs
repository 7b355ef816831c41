//! The real Wasm build and a real KV binding, under one `wrangler dev`.

mod evidence;
mod server;

use faithful_kv::curated_pairs;
use futures::future::join_all;
use futures::{StreamExt, stream};
use kernel_worker::limits::{NOTE_BYTES, REQUEST_BYTES};
use serde_json::{Value, json};

use self::server::Worker;
use crate::support::*;

const MIB: usize = 1 << 20;

#[tokio::test]
async fn the_real_build_under_wrangler_dev() {
    let state = tempfile::tempdir().unwrap();
    let worker = Worker::start(state.path());
    worker.seed(curated_pairs(&SECTIONS)).await;

    the_adapter_carries_headers_and_unicode(&worker).await;
    refusals_never_reach_kv(&worker).await;
    a_large_body_is_refused_unbuffered(&worker).await;
    fifty_concurrent_appends_are_all_listed(&worker).await;
}

async fn the_adapter_carries_headers_and_unicode(worker: &Worker) {
    let params = message("get_context", json!({ "section": "cafe\u{301}" }))["params"].take();
    let request = || rpc(READ_TOKEN, MODERN, "tools/call", params.clone());
    let reply = worker
        .send(request().with("origin", "https://a.example"))
        .await;
    assert_eq!(reply.answer().text(), "# Fake café\n");
    assert_eq!(
        reply.headers["access-control-allow-origin"],
        "https://a.example"
    );
    assert_eq!(reply.headers["cache-control"], "no-store");

    let preflight = request().by("OPTIONS").with("origin", "https://a.example");
    let preflight = preflight.with("access-control-request-method", "POST");
    let reply = worker
        .send(preflight.with("access-control-request-headers", "mcp-name"))
        .await;
    assert_eq!(reply.status, 204);
    assert_eq!(reply.headers["access-control-allow-headers"], "mcp-name");

    for (request, status) in [
        (request().with("origin", &worker.server.url("")), 200),
        (request().to("/mcp/?a={b}"), 200),
        (request().with("origin", "https://claude.ai"), 403),
        (request().with("mcp-name", "é"), 400),
        (request().to("/mcp/é|^"), 404),
        (post(READ_TOKEN, ""), 400),
        (post(READ_TOKEN, "").by("GET"), 405),
        (
            post(
                READ_TOKEN,
                r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#,
            ),
            202,
        ),
    ] {
        let sent = format!("{} {:?}", request.uri(), request.headers());
        assert_eq!(worker.send(request).await.status, status, "{sent}");
    }
}

async fn refusals_never_reach_kv(worker: &Worker) {
    let append = |token, name: &str, value: Value| {
        let mut arguments = json!({ "server": "s", "note": "n" });
        arguments[name] = value;
        post(token, message("append_journal", arguments))
    };
    let valid = |token| append(token, "tags", json!([]));
    for request in [
        valid(WRITE_TOKEN).without("authorization"),
        valid("wrong"),
        valid(READ_TOKEN),
        append(WRITE_TOKEN, "note", json!(null)),
        append(WRITE_TOKEN, "note", json!("\u{200b}")),
        append(WRITE_TOKEN, "note", json!("x".repeat(NOTE_BYTES + 1))),
        append(WRITE_TOKEN, "server", json!("x".repeat(201))),
        append(WRITE_TOKEN, "tags", json!([7])),
        append(WRITE_TOKEN, "tags", json!(vec!["x"; 33])),
        append(WRITE_TOKEN, "tags", json!(["x".repeat(101)])),
        post(WRITE_TOKEN, message("get_context", json!({}))),
        post(
            READ_TOKEN,
            message("get_context", json!({ "section": "x".repeat(201) })),
        ),
    ] {
        let reply = worker.send(request).await;
        assert!(reply.status == 401 || reply.answer().is_refusal());
        assert_eq!(reply.number("x-kv-operations"), 0);
        worker.assert_works().await;
    }
    assert_eq!(
        worker
            .send(valid(WRITE_TOKEN))
            .await
            .number("x-kv-operations"),
        3
    );
}

async fn a_large_body_is_refused_unbuffered(worker: &Worker) {
    let padded = |size| {
        let mut body = message("get_meta", json!({})).to_string().into_bytes();
        body.resize(size, b' ');
        body
    };
    let chunks = |size| stream::iter([Ok::<_, String>(padded(size))]);
    let sized = |size| reqwest::Body::from(padded(size));
    let chunked = |size| reqwest::Body::wrap_stream(chunks(size));
    let unending = reqwest::Body::wrap_stream(chunks(2 * MIB).chain(stream::pending()));
    for (case, token, body, status, is_read) in [
        (
            "at the limit",
            READ_TOKEN,
            sized(REQUEST_BYTES),
            200,
            "true",
        ),
        (
            "past it",
            READ_TOKEN,
            sized(REQUEST_BYTES + 1),
            413,
            "false",
        ),
        ("far past it", READ_TOKEN, sized(24 * MIB), 413, "false"),
        ("with a wrong token", "wrong", sized(24 * MIB), 401, "false"),
        (
            "chunked, at the limit",
            READ_TOKEN,
            chunked(REQUEST_BYTES),
            200,
            "true",
        ),
        (
            "chunked, past it",
            READ_TOKEN,
            chunked(REQUEST_BYTES + 1),
            413,
            "true",
        ),
        (
            "chunked, far past it",
            READ_TOKEN,
            chunked(24 * MIB),
            413,
            "true",
        ),
        (
            "chunked, and never ending",
            READ_TOKEN,
            unending,
            413,
            "true",
        ),
    ] {
        let reply = worker.send(post(token, "").map(|_| body)).await;
        assert_eq!(reply.status, status, "{case}");
        assert_eq!(reply.headers["x-body-used"], is_read, "{case}");
        assert!(reply.number("x-wasm-bytes") < 8 * MIB, "{case}");
        worker.assert_works().await;
    }
}

async fn fifty_concurrent_appends_are_all_listed(worker: &Worker) {
    let append = async |n| {
        let arguments = json!({ "server": "racer", "note": format!("note {n}") });
        (
            worker.call("append_journal", arguments).await.answer().id(),
            format!("note {n}"),
        )
    };
    let mut acknowledged = join_all((0..50).map(append)).await;
    acknowledged.sort();
    let listed = worker
        .call("list_journal", json!({ "limit": 50 }))
        .await
        .answer()
        .entries();
    let listed: Vec<_> = listed
        .into_iter()
        .map(|entry| (entry.id, entry.note))
        .collect();
    assert_eq!(listed, acknowledged);
}
