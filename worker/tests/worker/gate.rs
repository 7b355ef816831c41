//! What happens before a message is read: route, token, origin and size.

use http::Request;
use kernel_worker::{Body, BodyError, Settings, limits};
use serde_json::json;

use crate::support::*;

fn get_context() -> Request<Vec<u8>> {
    post(READ_TOKEN, message("get_context", json!({})))
}

#[test]
fn a_401_says_whether_a_token_was_sent() {
    let core = TestKernel::new();
    let challenge = |request| {
        let response = core.send(request);
        assert_eq!(response.status(), 401);
        response.headers()["www-authenticate"]
            .to_str()
            .unwrap()
            .to_owned()
    };
    let bare = r#"Bearer realm="context-kernel""#;
    let anonymous = || get_context().without("authorization");
    assert_eq!(challenge(anonymous()), bare);
    assert_eq!(challenge(anonymous().by("OPTIONS")), bare);
    assert_eq!(
        challenge(anonymous().to(&format!("/mcp?access_token={READ_TOKEN}"))),
        bare
    );
    assert_eq!(
        challenge(anonymous().with("authorization", READ_TOKEN)),
        bare
    );
    assert_eq!(
        challenge(post("wrong", "")),
        format!(r#"{bare}, error="invalid_token""#)
    );
}

#[test]
fn an_unset_secret_matches_nothing() {
    let core = TestKernel::with(Settings::new("", ""));
    for header in ["Bearer", "Bearer ", "Bearer  ", "Bearer undefined", ""] {
        assert_eq!(
            core.send(get_context().with("authorization", header))
                .status(),
            401
        );
    }
}

#[test]
fn one_secret_for_both_has_both_scopes() {
    let core = TestKernel::with(Settings::new("same", "same"));
    let (_, reply) = core.exchange(rpc("same", MODERN, "tools/list", json!({})));
    assert_eq!(reply["result"]["tools"].as_array().unwrap().len(), 5);
}

#[test]
fn serves_what_real_clients_send() {
    let core = TestKernel::new();
    for request in [
        get_context().with("accept", "*/*"),
        get_context().with("accept", "text/event-stream"),
        get_context().with("content-type", "text/plain"),
        get_context().with("authorization", &format!("bearer {READ_TOKEN}")),
        get_context().with("mcp-session-id", "from-another-server"),
        get_context().to("/mcp/"),
        get_context().edit(|it| drop(it["params"].as_object_mut().unwrap().remove("arguments"))),
        get_context().edit(|it| it["params"]["arguments"] = json!(null)),
        get_context().edit(|it| it["params"]["arguments"] = json!({ "section": null })),
        get_context().map(|body| ["\u{feff}".as_bytes(), &body].concat()),
    ] {
        let response = core.send(request);
        assert_eq!(response.body(), core.send(get_context()).body());
        assert_eq!(response.headers()["content-type"], "application/json");
        assert_eq!(response.headers()["cache-control"], "no-store");
    }
}

#[test]
fn there_is_one_path_and_one_method() {
    let core = TestKernel::new();
    for path in [
        "/",
        "/mcp/x",
        "/MCP",
        "/.well-known/oauth-protected-resource",
    ] {
        assert_eq!(core.send(get_context().to(path)).status(), 404, "{path}");
    }
    for method in ["GET", "DELETE", "PUT", "HEAD", "OPTIONS"] {
        let response = core.send(get_context().by(method));
        assert_eq!(response.status(), 405, "{method}");
        assert_eq!(response.headers()["allow"], "POST");
    }
    assert_eq!(core.kv.operations(), []);
}

#[test]
fn only_its_own_and_listed_origins_are_served() {
    let listing =
        |origins| TestKernel::with(Settings::new(READ_TOKEN, WRITE_TOKEN).allowed_origins(origins));
    let (default, none, any) = (TestKernel::new(), listing(""), listing("*"));
    let custom = listing("https://A.example/, http://localhost:6274");
    for (core, origin, status) in [
        (&default, "https://claude.ai", 200),
        (&default, "https://chatgpt.com", 200),
        (&default, "https://kernel.example", 200),
        (&default, "https://claude.ai.foreign.example", 403),
        (&default, "http://claude.ai", 403),
        (&default, "null", 403),
        (&default, "", 403),
        (&custom, "https://a.example", 200),
        (&custom, "http://localhost:6274", 200),
        (&custom, "https://claude.ai", 403),
        (&none, "https://claude.ai", 403),
        (&any, "https://foreign.example", 200),
    ] {
        let response = core.send(get_context().with("origin", origin));
        assert_eq!(response.status(), status, "{origin}");
        let shared = response.headers().get("access-control-allow-origin");
        assert_eq!(
            shared.is_some_and(|it| it == origin),
            status == 200,
            "{origin}"
        );
    }
}

#[test]
fn a_rebound_host_name_is_not_its_own_origin() {
    let status = |origin: &str| {
        let request = get_context()
            .to(&format!("{origin}/mcp"))
            .with("origin", origin);
        TestKernel::new().send(request).status()
    };
    assert_eq!(status("http://127.0.0.1:8787"), 200);
    assert_eq!(status("http://rebound.example:8787"), 403);
}

#[test]
fn a_browser_can_preflight_and_read_a_challenge() {
    let core = TestKernel::new();
    let from = |origin| {
        get_context()
            .without("authorization")
            .with("origin", origin)
    };
    let wanted = "authorization,content-type,mcp-method,mcp-name,mcp-protocol-version";
    let preflight = |origin| {
        let request = from(origin)
            .by("OPTIONS")
            .with("access-control-request-method", "POST");
        core.send(request.with("access-control-request-headers", wanted))
    };
    let allowed = preflight("https://claude.ai");
    assert_eq!((allowed.status().as_u16(), allowed.body().len()), (204, 0));
    assert_eq!(allowed.headers()["access-control-allow-headers"], wanted);
    assert_eq!(
        allowed.headers()["access-control-allow-origin"],
        "https://claude.ai"
    );
    assert_eq!(preflight("https://foreign.example").status(), 403);

    let challenged = core.send(from("https://claude.ai"));
    assert_eq!(challenged.status(), 401);
    assert_eq!(
        challenged.headers()["access-control-expose-headers"],
        "WWW-Authenticate"
    );
    assert_eq!(core.kv.operations(), []);
}

#[test]
fn a_body_is_not_read_without_a_token_or_when_declared_too_large() {
    struct Untouchable;
    impl Body for Untouchable {
        async fn read(self, _: usize) -> Result<Vec<u8>, BodyError> {
            panic!("the body was read")
        }
    }
    let status = |request: Request<_>| {
        ready(
            TestKernel::new()
                .kernel
                .handle(request.map(|_| Untouchable)),
        )
        .status()
    };
    assert_eq!(status(post("wrong", "")), 401);
    assert_eq!(status(get_context().with("content-length", "1048577")), 413);
}

#[test]
fn a_request_may_have_exactly_one_mebibyte() {
    for (size, status) in [
        (limits::REQUEST_BYTES, 200),
        (limits::REQUEST_BYTES + 1, 413),
    ] {
        let mut request = get_context();
        request.body_mut().resize(size, b' ');
        assert_eq!(TestKernel::new().send(request).status(), status);
    }
}
