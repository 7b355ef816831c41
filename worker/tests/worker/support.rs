//! A seeded core, and short ways to talk to it.

use faithful_kv::calls::{self, Answer};
use faithful_kv::{MemoryKv, SeededHost};
use futures::FutureExt;
use http::{HeaderValue, Request, Response};
use kernel_worker::keys::{self, ListedEntry};
use kernel_worker::{Kernel, Settings};
use serde_json::{Value, json};
use ulid::Ulid;

pub use faithful_kv::calls::{READ_TOKEN, WRITE_TOKEN, message, post};

pub const MODERN: &str = "2026-07-28";
pub const LEGACY: [&str; 3] = ["2025-03-26", "2025-06-18", "2025-11-25"];
pub const SECTIONS: [(&str, &str); 5] = [
    ("café", "# Fake café\n"),
    ("empty", ""),
    ("goals", "# Fake goals\n"),
    ("work", "# Fake work\n"),
    ("work-log", "# Fake log\n"),
];

pub struct TestKernel {
    pub kv: MemoryKv,
    pub host: SeededHost,
    pub kernel: Kernel<MemoryKv, SeededHost>,
}

impl TestKernel {
    pub fn new() -> Self {
        Self::with(Settings::new(READ_TOKEN, WRITE_TOKEN))
    }

    pub fn with(settings: Settings) -> Self {
        let (kv, host) = (MemoryKv::new(), SeededHost::new(1));
        kv.publish(&SECTIONS);
        let kernel = Kernel::new(kv.clone(), host.clone(), settings);
        Self { kv, host, kernel }
    }

    pub fn send(&self, request: Request<Vec<u8>>) -> Response<Vec<u8>> {
        ready(self.kernel.handle(request))
    }

    /// The status, and the body as JSON or null.
    pub fn exchange(&self, request: Request<Vec<u8>>) -> (u16, Value) {
        let response = self.send(request);
        let body = serde_json::from_slice(response.body()).unwrap_or_default();
        (response.status().as_u16(), body)
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Answer {
        ready(calls::call(&self.kernel, tool, arguments))
    }

    pub fn append(&self, note: &str) -> String {
        self.call("append_journal", json!({ "server": "test", "note": note }))
            .id()
    }

    pub fn notes(&self, arguments: Value) -> Vec<String> {
        let entries = self.call("list_journal", arguments).entries();
        entries.into_iter().map(|entry| entry.note).collect()
    }

    pub fn list_all(&self, arguments: Value) -> Vec<ListedEntry> {
        ready(calls::list_all(arguments, async |it| {
            self.call("list_journal", it)
        }))
    }

    /// Stores an entry behind the core's back, and returns its id.
    pub fn plant(&self, time_ms: u64, serial: usize, note: &str) -> String {
        let (id, value) = stored_entry(time_ms, serial, note);
        self.kv.insert(keys::journal_key(&id), value);
        id
    }

    pub fn set_index(&self, ids: &[String]) {
        self.kv.insert(keys::JOURNAL_INDEX, json!(ids).to_string());
    }
}

/// An id, and the value to store under it.
pub fn stored_entry(time_ms: u64, serial: usize, note: &str) -> (String, String) {
    let time = jiff::Timestamp::from_millisecond(time_ms as i64).unwrap();
    let entry =
        json!({ "server": "old", "timestamp": format!("{time:.3}"), "tags": [], "note": note });
    (
        Ulid::from_parts(time_ms, serial as u128).to_string(),
        entry.to_string(),
    )
}

pub fn ready<T>(future: impl Future<Output = T>) -> T {
    future.now_or_never().expect("the store never waits")
}

pub fn ids(entries: &[ListedEntry]) -> Vec<String> {
    entries.iter().map(|entry| entry.id.clone()).collect()
}

/// A request as a correct client of `revision` sends it.
pub fn rpc(token: &str, revision: &str, method: &str, mut params: Value) -> Request<Vec<u8>> {
    let name = params.get("name").or(params.get("uri")).cloned();
    if revision >= MODERN {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": revision,
            "io.modelcontextprotocol/clientCapabilities": {},
        });
    }
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    let mut request = post(token, body).with("mcp-protocol-version", revision);
    if revision >= MODERN {
        request = request.with("mcp-method", method);
        if let Some(Value::String(name)) = name {
            request = request.with("mcp-name", &name);
        }
    }
    request
}

pub trait Edit: Sized {
    fn with(self, header: &'static str, value: &str) -> Self;
    fn without(self, header: &str) -> Self;
    fn by(self, method: &str) -> Self;
    fn to(self, uri: &str) -> Self;
    fn edit(self, change: impl FnOnce(&mut Value)) -> Self;
}

impl Edit for Request<Vec<u8>> {
    fn with(mut self, header: &'static str, value: &str) -> Self {
        self.headers_mut()
            .insert(header, HeaderValue::from_bytes(value.as_bytes()).unwrap());
        self
    }

    fn without(mut self, header: &str) -> Self {
        self.headers_mut().remove(header);
        self
    }

    fn by(mut self, method: &str) -> Self {
        *self.method_mut() = method.parse().unwrap();
        self
    }

    fn to(mut self, uri: &str) -> Self {
        *self.uri_mut() = uri.parse().unwrap();
        self
    }

    fn edit(self, change: impl FnOnce(&mut Value)) -> Self {
        self.map(|body| {
            let mut message: Value = serde_json::from_slice(&body).unwrap();
            change(&mut message);
            message.to_string().into_bytes()
        })
    }
}
