//! A result of each method, with every member that any revision gives it.

use conformance::Revision;
use serde_json::{Value, json};

fn with(mut object: Value, more: Value) -> Value {
    object
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    object
}

/// Each method, the name of its result in the official schema, and a correct result.
pub fn of(revision: Revision) -> Vec<(&'static str, &'static str, Value)> {
    let icon = json!({"src": "https://example.com/a.png", "mimeType": "image/png", "sizes": ["48x48"], "theme": "dark"});
    let named = json!({"name": "a", "title": "A", "description": "Fake.", "icons": [icon]});
    let server = with(
        named.clone(),
        json!({"version": "1", "websiteUrl": "https://example.com"}),
    );
    let item = with(named, json!({"_meta": {"a": 1}}));
    let annotated = json!({
        "annotations": {"audience": ["user"], "priority": 0.5, "lastModified": "2026-01-05T10:00:00Z"},
        "_meta": {"a": 1},
    });
    let described = with(
        with(item.clone(), annotated.clone()),
        json!({"mimeType": "text/plain"}),
    );
    let resource = with(described.clone(), json!({"uri": "fake://a", "size": 1}));
    let contents = json!({"uri": "fake://a", "mimeType": "text/plain", "_meta": {"a": 1}});
    let (text, blob) = (
        with(contents.clone(), json!({"text": "a"})),
        with(contents, json!({"blob": "YQ=="})),
    );
    let mut blocks = [
        json!({"type": "text", "text": "a"}),
        json!({"type": "image", "data": "YQ==", "mimeType": "image/png"}),
        json!({"type": "audio", "data": "YQ==", "mimeType": "audio/wav"}),
        json!({"type": "resource", "resource": text}),
    ]
    .map(|block| with(block, annotated.clone()))
    .to_vec();
    if revision > Revision::V2025_03_26 {
        blocks.push(with(resource.clone(), json!({"type": "resource_link"})));
    }
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object", "properties": {"a": {}}, "required": ["a"],
    });
    let tool = with(
        item.clone(),
        json!({
            "inputSchema": schema, "outputSchema": schema, "execution": {"taskSupport": "optional"},
            "annotations": {"title": "A", "readOnlyHint": true, "destructiveHint": false, "idempotentHint": true, "openWorldHint": false},
        }),
    );
    let prompt = with(
        item,
        json!({"arguments": [{"name": "a", "title": "A", "description": "Fake.", "required": true}]}),
    );
    let handshake = json!({"instructions": "Fake.", "capabilities": {
        "tools": {"listChanged": true}, "prompts": {"listChanged": true},
        "resources": {"listChanged": true, "subscribe": true}, "logging": {}, "completions": {},
        "tasks": {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}},
        "experimental": {"a": {}}, "extensions": {"com.example/a": {}},
    }});

    let (common, cacheable) = match Revision::MODERN.contains(&revision) {
        true => (
            json!({"resultType": "complete", "_meta": {"io.modelcontextprotocol/serverInfo": server}}),
            json!({"ttlMs": 0, "cacheScope": "private"}),
        ),
        false => (json!({"_meta": {"a": 1}}), json!({})),
    };
    let page = |items| with(with(items, json!({"nextCursor": "a"})), cacheable.clone());
    let results = [
        match Revision::MODERN.contains(&revision) {
            true => (
                "server/discover",
                "DiscoverResult",
                with(
                    with(handshake, json!({"supportedVersions": [revision]})),
                    cacheable.clone(),
                ),
            ),
            false => (
                "initialize",
                "InitializeResult",
                with(
                    handshake,
                    json!({"protocolVersion": revision, "serverInfo": server}),
                ),
            ),
        },
        (
            "tools/list",
            "ListToolsResult",
            page(json!({"tools": [tool]})),
        ),
        (
            "resources/list",
            "ListResourcesResult",
            page(json!({"resources": [resource]})),
        ),
        (
            "resources/templates/list",
            "ListResourceTemplatesResult",
            page(
                json!({"resourceTemplates": [with(described, json!({"uriTemplate": "fake://{a}"}))]}),
            ),
        ),
        (
            "prompts/list",
            "ListPromptsResult",
            page(json!({"prompts": [prompt]})),
        ),
        (
            "resources/read",
            "ReadResourceResult",
            with(json!({"contents": [text, blob]}), cacheable.clone()),
        ),
        (
            "prompts/get",
            "GetPromptResult",
            json!({"description": "Fake.", "messages": [{"role": "user", "content": blocks[0]}]}),
        ),
        (
            "completion/complete",
            "CompleteResult",
            json!({"completion": {"values": ["a"], "total": 1, "hasMore": false}}),
        ),
        (
            "tools/call",
            "CallToolResult",
            json!({"content": blocks, "structuredContent": {"a": 1}, "isError": false}),
        ),
    ];
    results
        .map(|(method, name, result)| (method, name, with(result, common.clone())))
        .into()
}
