//! Plays a client's model and its proxy, on loopback. It records what it is sent, and forwards nothing.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{StatusCode, Uri};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::model::RealClient::{self, ClaudeCode, Codex, Gemini};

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

/// It serves until it is dropped.
pub struct StandIn {
    pub url: String,
    model: Arc<Model>,
    _serving: JoinSet<io::Result<()>>,
}

struct Model {
    client: RealClient,
    /// The server's name in the client's settings.
    server: String,
    /// The only calls that it asks for, each once.
    calls: Vec<(String, Value)>,
    received: Mutex<Received>,
}

/// A name as it is after any client has replaced the characters that its model refuses.
pub(super) fn plain(name: &str) -> String {
    name.replace(|it: char| !it.is_ascii_alphanumeric(), "_")
}

/// Every string in it.
pub(super) fn all_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(all_text).collect(),
        Value::Object(members) => members.values().map(all_text).collect(),
        _ => String::new(),
    }
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn call_id(place: usize) -> String {
    format!("call_{place}")
}

impl StandIn {
    pub async fn start(
        client: RealClient,
        server: &str,
        calls: Vec<(String, Value)>,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let model = Arc::new(Model {
            client,
            server: server.to_owned(),
            calls,
            received: Mutex::default(),
        });
        let router = Router::new()
            .fallback(Model::answer)
            .layer(DefaultBodyLimit::disable())
            .with_state(Arc::clone(&model));
        let mut serving = JoinSet::new();
        serving.spawn(axum::serve(listener, router).into_future());
        Ok(Self {
            url,
            model,
            _serving: serving,
        })
    }

    pub(super) fn received(&self) -> Received {
        let received = self.model.received.lock();
        received.unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// All the text of the results that have reached it.
    pub fn results(&self) -> String {
        let results = self.received().results;
        let results = results.iter().filter_map(|(_, it)| it.as_ref());
        results.map(all_text).collect()
    }
}

impl Model {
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
            ClaudeCode => format!("mcp__{}__", self.server),
            Codex => format!("mcp__{}", plain(&self.server)),
            Gemini => format!("mcp_{}_", self.server),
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
