//! Plays a client's model and its proxy, on loopback. It records what it is sent, and forwards nothing.

use std::sync::{Arc, Mutex, PoisonError};

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{StatusCode, Uri};
use serde_json::{Value, json};

use crate::model::RealClient::{self, ClaudeCode, Codex, Gemini};

/// The server's name in the client's settings. A short one leaves the most room for a tool's.
pub(super) const SERVER: &str = "s";

/// One of the server's tools, as the model gets it.
#[derive(Clone)]
pub(super) struct Offered {
    /// Without the client's prefix.
    pub(super) name: String,
    pub(super) description: String,
    pub(super) schema: Value,
}

/// All that reached the model.
#[derive(Clone, Default)]
pub(super) struct Received {
    /// The first request that had the server's tools, or else the last one.
    pub(super) request: Option<Value>,
    pub(super) tools: Vec<Offered>,
    /// The places of the calls that were asked for, each with what came back.
    pub(super) results: Vec<(usize, Option<Value>)>,
}

pub(super) struct StandIn {
    client: RealClient,
    /// The only calls that it asks for, each once.
    calls: Vec<(String, Value)>,
    received: Mutex<Received>,
}

/// A name as it is after any client has replaced the characters that its model refuses.
pub(super) fn plain(name: &str) -> String {
    name.replace(|it: char| !it.is_ascii_alphanumeric(), "_")
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn call_id(place: usize) -> String {
    format!("call_{place}")
}

impl StandIn {
    pub(super) fn new(client: RealClient, calls: Vec<(String, Value)>) -> Arc<Self> {
        Arc::new(Self {
            client,
            calls,
            received: Mutex::default(),
        })
    }

    pub(super) fn router(self: &Arc<Self>) -> Router {
        let router = Router::new().fallback(Self::answer);
        router
            .layer(DefaultBodyLimit::disable())
            .with_state(Arc::clone(self))
    }

    pub(super) fn received(&self) -> Received {
        self.received
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    async fn answer(State(this): State<Arc<Self>>, uri: Uri, body: Bytes) -> Response {
        let ends = ["/messages", "/responses", ":streamGenerateContent"];
        let is_a_turn = ends.iter().any(|end| uri.path().ends_with(end));
        let (true, Ok(request)) = (is_a_turn, serde_json::from_slice(&body)) else {
            return StatusCode::NOT_FOUND.into_response();
        };
        let events = this
            .turn(request)
            .into_iter()
            .map(|event| match event["type"].as_str() {
                Some(name) => format!("event: {name}\ndata: {event}\n\n"),
                None => format!("data: {event}\n\n"),
            });
        (
            [(CONTENT_TYPE, "text/event-stream")],
            String::from_iter(events),
        )
            .into_response()
    }

    /// Asks for one call at a time, since a client may also limit a turn's results together.
    fn turn(&self, request: Value) -> Vec<Value> {
        let mut received = self.received.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((place, result @ None)) = received.results.last_mut() {
            *result = self.result_in(&request, &call_id(*place)).cloned();
        }
        let tools = self.tools_in(&request);
        let done = received.results.last().map_or(0, |(place, _)| place + 1);
        let next =
            self.calls
                .iter()
                .enumerate()
                .skip(done)
                .find_map(|(place, (name, arguments))| {
                    let tool = tools.iter().find(|it| plain(&it.name) == plain(name))?;
                    received.results.push((place, None));
                    Some((call_id(place), tool.name.as_str(), arguments))
                });
        let events = self.events(next);
        if received.tools.is_empty() {
            (received.request, received.tools) = (Some(request), tools);
        }
        events
    }

    fn prefix(&self) -> String {
        match self.client {
            ClaudeCode => format!("mcp__{SERVER}__"),
            Codex => format!("mcp__{SERVER}"),
            Gemini => format!("mcp_{SERVER}_"),
        }
    }

    fn tools_in(&self, request: &Value) -> Vec<Offered> {
        let (all, prefix) = (items(&request["tools"]), self.prefix());
        let (tools, prefix, schema): (Vec<_>, &str, _) = match self.client {
            ClaudeCode => (all.collect(), &prefix, "input_schema"),
            Codex => {
                let ours = all.filter(|namespace| namespace["name"] == prefix);
                (
                    ours.flat_map(|it| items(&it["tools"])).collect(),
                    "",
                    "parameters",
                )
            }
            Gemini => {
                let tools = all.flat_map(|it| items(&it["functionDeclarations"]));
                (tools.collect(), &prefix, "parametersJsonSchema")
            }
        };
        let offered = |tool: &Value| {
            Some(Offered {
                name: tool["name"].as_str()?.strip_prefix(prefix)?.to_owned(),
                description: tool["description"].as_str().unwrap_or_default().to_owned(),
                schema: tool[schema].clone(),
            })
        };
        tools.into_iter().filter_map(offered).collect()
    }

    fn result_in<'r>(&self, request: &'r Value, id: &str) -> Option<&'r Value> {
        let within =
            |turns: &str, parts| items(&request[turns]).flat_map(move |it| items(&it[parts]));
        match self.client {
            ClaudeCode => within("messages", "content").find(|it| it["tool_use_id"] == id),
            Codex => items(&request["input"])
                .find(|it| it["call_id"] == id && it.get("output").is_some()),
            Gemini => {
                let mut responses = within("contents", "parts").map(|it| &it["functionResponse"]);
                responses
                    .find(|it| it["id"] == id)
                    .map(|it| &it["response"])
            }
        }
    }

    /// A turn that makes the call, or else ends the conversation.
    fn events(&self, call: Option<(String, &str, &Value)>) -> Vec<Value> {
        let prefix = self.prefix();
        match (self.client, call) {
            (ClaudeCode, Some((id, name, arguments))) => anthropic_turn(
                &id,
                json!({"type": "tool_use", "id": id, "name": prefix + name, "input": {}}),
                json!({"type": "input_json_delta", "partial_json": arguments.to_string()}),
                "tool_use",
            ),
            (ClaudeCode, None) => anthropic_turn(
                "last",
                json!({"type": "text", "text": ""}),
                json!({"type": "text_delta", "text": "Done."}),
                "end_turn",
            ),
            (Codex, Some((id, name, arguments))) => openai_turn(json!({
                "type": "function_call", "call_id": id,
                "namespace": prefix, "name": name, "arguments": arguments.to_string(),
            })),
            (Codex, None) => openai_turn(json!({
                "type": "message", "role": "assistant",
                "content": [{"type": "output_text", "text": "Done."}],
            })),
            (Gemini, Some((id, name, arguments))) => gemini_turn(
                json!({"functionCall": {"id": id, "name": prefix + name, "args": arguments}}),
            ),
            (Gemini, None) => gemini_turn(json!({"text": "Done."})),
        }
    }
}

fn anthropic_turn(id: &str, block: Value, delta: Value, stop_reason: &str) -> Vec<Value> {
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant",
        "model": "stand-in", "content": [], "usage": usage,
    });
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn openai_turn(item: Value) -> Vec<Value> {
    vec![
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "stand-in"}}),
    ]
}

fn gemini_turn(part: Value) -> Vec<Value> {
    let content = json!({"role": "model", "parts": [part]});
    vec![json!({"candidates": [{"content": content, "finishReason": "STOP"}]})]
}
