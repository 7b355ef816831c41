//! JSON-RPC, and what each revision adds to it.

use http::Request;
use kernel_worker::limits::{BATCH_MESSAGES, BATCH_REPLY_BYTES};
use serde_json::{Value, json};

use crate::support::*;

const LISTS: [&str; 3] = ["tools/list", "resources/list", "resources/templates/list"];

fn failure(request: Request<Vec<u8>>) -> (u16, i64) {
    let (status, reply) = TestKernel::new().exchange(request);
    (status, reply["error"]["code"].as_i64().unwrap_or(0))
}

fn result(token: &str, revision: &str, method: &str, params: Value) -> Value {
    let (status, mut reply) = TestKernel::new().exchange(rpc(token, revision, method, params));
    assert!(status == 200 && reply["result"].is_object(), "{reply}");
    reply["result"].take()
}

fn ping(id: usize) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": "ping" })
}

#[test]
fn initialize_echoes_a_revision_or_offers_the_newest() {
    let offer = |asked| {
        let request = rpc(
            READ_TOKEN,
            LEGACY[0],
            "initialize",
            json!({ "protocolVersion": asked }),
        );
        let (_, reply) = TestKernel::new().exchange(request.with("mcp-protocol-version", asked));
        reply["result"]["protocolVersion"].clone()
    };
    LEGACY
        .iter()
        .for_each(|revision| assert_eq!(offer(*revision), *revision));
    for other in ["2024-11-05", MODERN, "nonsense"] {
        assert_eq!(offer(other), "2025-11-25");
    }
}

#[test]
fn instructions_fit_the_token() {
    let hello = json!({ "protocolVersion": LEGACY[2] });
    let legacy = result(READ_TOKEN, LEGACY[2], "initialize", hello);
    let modern = result(READ_TOKEN, MODERN, "server/discover", json!({}));
    assert_eq!(legacy["instructions"], modern["instructions"]);
    assert!(
        modern["instructions"]
            .as_str()
            .unwrap()
            .contains("Load it first")
    );
    assert_eq!(
        modern["supportedVersions"],
        json!([MODERN, LEGACY[2], LEGACY[1], LEGACY[0]])
    );
    let writer = result(WRITE_TOKEN, MODERN, "server/discover", json!({}));
    assert!(
        writer["instructions"]
            .as_str()
            .unwrap()
            .contains("append_journal")
    );
}

#[test]
fn each_token_is_shown_its_own_tools() {
    let names = |token| {
        let list = result(token, LEGACY[2], "tools/list", json!({}));
        let tools = list["tools"].as_array().unwrap().iter();
        let name = |tool: &Value| {
            tool["name"]
                .as_str()
                .unwrap()
                .replace("context_kernel_", "")
        };
        tools.map(name).collect::<Vec<_>>()
    };
    assert_eq!(
        names(READ_TOKEN),
        ["get_context", "list_sections", "get_meta"]
    );
    assert_eq!(names(WRITE_TOKEN), ["append_journal", "list_journal"]);
}

#[test]
fn only_modern_results_have_the_modern_fields() {
    for method in LISTS {
        let modern = result(READ_TOKEN, MODERN, method, json!({}));
        assert_eq!(modern["resultType"], "complete");
        assert_eq!(modern["cacheScope"], "private");
        assert_eq!(
            modern["_meta"]["io.modelcontextprotocol/serverInfo"]["name"],
            "context-kernel"
        );
        let legacy = result(READ_TOKEN, LEGACY[2], method, json!({}));
        assert_eq!(legacy.as_object().unwrap().len(), 1, "{legacy}");
    }
    assert_eq!(result(READ_TOKEN, LEGACY[0], "ping", json!({})), json!({}));
}

#[test]
fn an_id_comes_back_as_it_was_sent() {
    for id in [
        "0",
        "-1",
        r#""1""#,
        r#""""#,
        "9007199254740993",
        "123456789012345678901234567890",
    ] {
        let request = post(
            READ_TOKEN,
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping"}}"#),
        );
        let expected = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#);
        assert_eq!(
            TestKernel::new().send(request).into_body(),
            expected.into_bytes()
        );
    }
}

#[test]
fn malformed_messages_get_their_error() {
    for (body, code, id) in [
        ("", -32700, json!(null)),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"ping"} x"#,
            -32700,
            json!(null),
        ),
        ("7", -32600, json!(null)),
        ("[]", -32600, json!(null)),
        (
            r#"{"jsonrpc":"1.0","id":1,"method":"ping"}"#,
            -32600,
            json!(1),
        ),
        (r#"{"jsonrpc":"2.0","id":"a"}"#, -32600, json!("a")),
        (r#"{"jsonrpc":"2.0","id":1,"method":7}"#, -32600, json!(1)),
        (
            r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#,
            -32600,
            json!(null),
        ),
        (
            r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#,
            -32600,
            json!(null),
        ),
        (
            r#"{"jsonrpc":"2.0","method":"tools/call"}"#,
            -32600,
            json!(null),
        ),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}"#,
            -32602,
            json!(1),
        ),
    ] {
        let (status, reply) = TestKernel::new().exchange(post(READ_TOKEN, body));
        assert_eq!(
            (status, &reply["error"]["code"]),
            (400, &json!(code)),
            "{body}"
        );
        assert_eq!(reply.get("id"), Some(&id), "{body}");
    }
    assert_eq!(
        failure(post(READ_TOKEN, "").map(|_| b"\"\xff\"".into())),
        (400, -32700)
    );
    assert_eq!(
        failure(post(READ_TOKEN, "[".repeat(500_000))),
        (400, -32700)
    );
}

#[test]
fn notifications_and_responses_get_an_empty_202() {
    let notification = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    let response = json!({ "jsonrpc": "2.0", "id": 1, "result": {} });
    for body in [&notification, &response, &json!([notification, response])] {
        let reply = TestKernel::new().send(post(READ_TOKEN, body));
        assert_eq!(
            (reply.status().as_u16(), reply.body().len()),
            (202, 0),
            "{body}"
        );
    }
}

#[test]
fn unknown_things_get_the_error_of_their_era() {
    let nowhere = json!({ "uri": "context-kernel://sections/nowhere" });
    for (method, params, legacy, modern) in [
        ("prompts/list", json!({}), (200, -32601), (404, -32601)),
        ("logging/setLevel", json!({}), (200, -32601), (404, -32601)),
        ("ping", json!({}), (200, 0), (404, -32601)),
        ("initialize", json!({}), (200, -32602), (404, -32601)),
        ("server/discover", json!({}), (200, -32601), (200, 0)),
        ("resources/read", nowhere, (200, -32002), (200, -32602)),
        ("tools/call", json!({}), (200, -32602), (200, -32602)),
        (
            "tools/call",
            json!({ "name": "nope" }),
            (200, -32602),
            (200, -32602),
        ),
        (
            "tools/list",
            json!({ "cursor": "" }),
            (200, 0),
            (200, -32602),
        ),
    ] {
        assert_eq!(
            failure(rpc(READ_TOKEN, LEGACY[2], method, params.clone())),
            legacy,
            "{method}"
        );
        assert_eq!(
            failure(rpc(READ_TOKEN, MODERN, method, params)),
            modern,
            "{method}"
        );
    }
    for method in LISTS {
        let request = rpc(
            READ_TOKEN,
            LEGACY[1],
            method,
            json!({ "cursor": "made-up" }),
        );
        assert_eq!(failure(request), (200, -32602));
    }
    assert_eq!(
        failure(post(READ_TOKEN, message("get_meta", json!([])))),
        (200, -32602)
    );
}

#[test]
fn an_unsupported_revision_is_told_the_supported_ones() {
    for revision in ["2099-01-01", "1999-01-01"] {
        let (status, reply) =
            TestKernel::new().exchange(rpc(READ_TOKEN, revision, "tools/list", json!({})));
        assert_eq!((status, &reply["error"]["code"]), (400, &json!(-32022)));
        assert_eq!(reply["error"]["data"]["requested"], revision);
        assert_eq!(reply["error"]["data"]["supported"][0], MODERN);
    }
}

#[test]
fn modern_headers_must_match_the_body() {
    let call = || {
        rpc(
            READ_TOKEN,
            MODERN,
            "tools/call",
            json!({ "name": "context_kernel_get_meta" }),
        )
    };
    let read = || {
        rpc(
            READ_TOKEN,
            MODERN,
            "resources/read",
            json!({ "uri": "context-kernel://sections/café" }),
        )
    };
    for request in [
        call().without("mcp-protocol-version"),
        call().with("mcp-protocol-version", LEGACY[2]),
        call().with("mcp-protocol-version", "2099-01-01"),
        call().without("mcp-method"),
        call().with("mcp-method", "TOOLS/CALL"),
        call().without("mcp-name"),
        call().with("mcp-name", "context_kernel_get_context"),
        call().with("mcp-name", "=?base64?!?="),
        call().with("mcp-name", "=?base64?Y29udGV4dF9rZXJuZWxfZ2V0X21ldGE?="),
        call().with("mcp-name", "=?BASE64?Y29udGV4dF9rZXJuZWxfZ2V0X21ldGE=?="),
        read(),
    ] {
        let headers = format!("{:?}", request.headers());
        assert_eq!(failure(request), (400, -32020), "{headers}");
    }
    for request in [
        call().with("mcp-method", " tools/call\t"),
        call().with("mcp-name", "=?base64?Y29udGV4dF9rZXJuZWxfZ2V0X21ldGE=?="),
        read().with(
            "mcp-name",
            "=?base64?Y29udGV4dC1rZXJuZWw6Ly9zZWN0aW9ucy9jYWbDqQ==?=",
        ),
    ] {
        assert_eq!(failure(request), (200, 0));
    }
}

#[test]
fn a_modern_request_needs_its_meta() {
    let list = || rpc(READ_TOKEN, MODERN, "tools/list", json!({}));
    assert_eq!(
        failure(list().edit(|it| it["params"] = json!({}))),
        (400, -32602)
    );
    for key in ["protocolVersion", "clientCapabilities"] {
        let key = format!("io.modelcontextprotocol/{key}");
        let request =
            list().edit(|it| drop(it["params"]["_meta"].as_object_mut().unwrap().remove(&key)));
        assert_eq!(failure(request), (400, -32602), "{key}");
    }
}

#[test]
fn a_batch_answers_each_request_on_the_oldest_revision_only() {
    let notification = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    let initialize = json!({ "jsonrpc": "2.0", "id": 3, "method": "initialize" });
    let batch = || {
        post(
            READ_TOKEN,
            json!([ping(1), notification, 7, ping(2), initialize]),
        )
    };
    for request in [batch(), batch().with("mcp-protocol-version", LEGACY[0])] {
        let (status, replies) = TestKernel::new().exchange(request);
        let outline = |it: &Value| json!([it["id"], it["error"]["code"]]);
        let outlines: Value = replies.as_array().unwrap().iter().map(outline).collect();
        assert_eq!(status, 200);
        assert_eq!(
            outlines,
            json!([[1, null], [null, -32600], [2, null], [3, -32600]])
        );
    }
    assert_eq!(
        failure(batch().with("mcp-protocol-version", LEGACY[1])),
        (400, -32600)
    );
}

#[test]
fn a_batch_is_bounded_in_messages_and_in_reply() {
    let pings = |count| post(READ_TOKEN, (0..count).map(ping).collect::<Value>());
    assert_eq!(failure(pings(BATCH_MESSAGES)), (200, 0));
    assert_eq!(failure(pings(BATCH_MESSAGES + 1)), (400, -32600));

    let core = TestKernel::new();
    core.kv
        .publish(&[("large", &"x".repeat(BATCH_REPLY_BYTES))]);
    let (_, replies) = core.exchange(post(
        READ_TOKEN,
        json!(vec![message("get_context", json!({})); 3]),
    ));
    assert!(replies[0]["result"].is_object());
    assert_eq!(replies[2]["error"]["code"], -32600);
    assert_eq!(core.kv.operations().len(), 1);
}
