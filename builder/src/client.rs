//! A blocking MCP client of the kernel's tools, on `rmcp`.

use std::collections::BTreeMap;
use std::env;
use std::error::Error;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use kernel_worker::DEPLOY_ID_HEADER;
use reqwest::header::{HeaderMap, HeaderValue, WWW_AUTHENTICATE};
use rmcp::model::{CallToolRequestParams, CallToolResult, JsonObject};
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::{RoleClient, ServiceExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::runtime::Runtime;

use crate::deployment::Scope;
use crate::endpoint::Endpoint;

const TIMEOUT: Duration = Duration::from_secs(120);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Another implementation may send a whole journal in one reply.
const MAX_REPLY_BYTES: usize = 256 << 20;
const ACCESS_HEADERS: [(&str, &str); 2] = [
    ("cf-access-client-id", "CF_ACCESS_CLIENT_ID"),
    ("cf-access-client-secret", "CF_ACCESS_CLIENT_SECRET"),
];

pub(crate) struct Client {
    service: RunningService<RoleClient, ()>,
    runtime: Runtime,
}

impl Endpoint {
    /// The `DEPLOY_ID` of whatever answers on a new connection. No token is sent.
    pub fn deploy_id(&self) -> Result<Option<String>> {
        let headers = self.greet()?;
        let id = headers.get(DEPLOY_ID_HEADER);
        Ok(id.and_then(|id| id.to_str().ok()).map(str::to_owned))
    }

    /// Whether it offers OAuth. None unless what answers is a kernel that a deploy put there.
    pub fn has_oauth(&self) -> Option<bool> {
        let headers = self.greet().ok()?;
        headers.get(DEPLOY_ID_HEADER)?;
        let challenge = headers.get(WWW_AUTHENTICATE)?.to_str().ok()?;
        Some(challenge.contains("resource_metadata="))
    }

    fn greet(&self) -> Result<HeaderMap> {
        let request = http_client(self)?.get(self.url()).timeout(CONNECT_TIMEOUT);
        let response = runtime()?.block_on(async { request.send().await })?;
        Ok(response.headers().clone())
    }
}

impl Client {
    pub(crate) fn connect(endpoint: &Endpoint, scope: Scope) -> Result<Self> {
        let token = endpoint.token(scope)?;
        let config = StreamableHttpClientTransportConfig::with_uri(endpoint.url())
            .auth_header(&token.secret)
            .max_json_response_size(MAX_REPLY_BYTES)
            .max_sse_event_size(MAX_REPLY_BYTES);
        let http = http_client(endpoint)?;
        let runtime = runtime()?;
        let handshake =
            async { ().serve(StreamableHttpClientTransport::with_client(http, config)).await };
        let service = within_timeout(&runtime, handshake)
            .and_then(|outcome| outcome.map_err(|error| explain(&error, &token.source)));
        let service = service.with_context(|| format!("cannot connect to {}", endpoint.url()))?;
        Ok(Self { service, runtime })
    }

    /// Calls `context_kernel_<tool>`. A refusal is an error, in the server's words.
    pub(crate) fn call(&self, tool: &str, arguments: JsonObject) -> Result<Reply> {
        let request = CallToolRequestParams::new(format!("context_kernel_{tool}"));
        let call = self.service.call_tool(request.with_arguments(arguments));
        let result = within_timeout(&self.runtime, call).and_then(|it| Ok(it?));
        let reply = Reply(result.with_context(|| format!("{tool} failed"))?);
        if reply.0.is_error == Some(true) {
            bail!("the server refused {tool}: {}", reply.text()?);
        }
        Ok(reply)
    }

    /// Whether `context_kernel_<tool>` is listed with this argument.
    pub(crate) fn takes(&self, tool: &str, argument: &str) -> Result<bool> {
        let tools = within_timeout(&self.runtime, self.service.list_all_tools())?;
        let name = format!("context_kernel_{tool}");
        let mut tools = tools.context("tools/list failed")?.into_iter();
        Ok(tools.any(|it| {
            let arguments = it.input_schema.get("properties");
            it.name == name && arguments.is_some_and(|all| all.get(argument).is_some())
        }))
    }

    /// Each served section's hash, by name.
    pub(crate) fn section_hashes(&self) -> Result<BTreeMap<String, String>> {
        #[derive(Deserialize)]
        struct Listed {
            name: String,
            hash: String,
        }
        let listed: Vec<Listed> = self.call("list_sections", JsonObject::new())?.json()?;
        Ok(listed.into_iter().map(|it| (it.name, it.hash)).collect())
    }
}

pub(crate) struct Reply(pub(crate) CallToolResult);

impl Reply {
    pub(crate) fn text(&self) -> Result<&str> {
        let first = self.0.content.first().and_then(|block| block.as_text());
        Ok(&first.context("the server's reply has no text")?.text)
    }

    pub(crate) fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.text()?).context("the server's reply is not a context kernel's")
    }
}

fn runtime() -> std::io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
}

fn within_timeout<T>(runtime: &Runtime, work: impl Future<Output = T>) -> Result<T> {
    let outcome = runtime.block_on(async { tokio::time::timeout(TIMEOUT, work).await });
    outcome.map_err(|_| anyhow!("no answer in {TIMEOUT:?}"))
}

fn http_client(endpoint: &Endpoint) -> Result<reqwest::Client> {
    // This fails only if a provider is installed already.
    #[allow(deprecated, reason = "the successor needs CMake to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut headers = HeaderMap::new();
    for (header, variable) in ACCESS_HEADERS {
        if let Some(value) = env::var(variable).ok().filter(|it| !it.is_empty()) {
            let value = HeaderValue::from_str(value.trim());
            let mut value = value.with_context(|| format!("{variable} cannot be a header"))?;
            value.set_sensitive(true);
            headers.insert(header, value);
        }
    }
    // A redirect would carry those headers to another host.
    let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let client = client
        .default_headers(headers)
        .connect_timeout(CONNECT_TIMEOUT);
    Ok(if endpoint.is_loopback() {
        client.no_proxy()
    } else {
        client
    }
    .build()?)
}

/// `rmcp` wraps a cause in the names of its own types.
fn explain(error: &ClientInitializeError, token_source: &str) -> anyhow::Error {
    let ClientInitializeError::TransportError { error, .. } = error else {
        return anyhow!("{error}");
    };
    match error
        .error
        .downcast_ref::<StreamableHttpError<reqwest::Error>>()
    {
        Some(StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_)) => {
            anyhow!("it rejected the token in {token_source}")
        }
        Some(StreamableHttpError::Client(error)) => {
            let mut cause: &dyn Error = error;
            while let Some(deeper) = cause.source() {
                cause = deeper;
            }
            anyhow!("{cause}; check the URL, and that the server is running")
        }
        _ => anyhow!(
            "{:.300}\nCheck that the URL ends in /mcp. Behind Cloudflare Access, set \
             CF_ACCESS_CLIENT_ID and CF_ACCESS_CLIENT_SECRET.",
            error.error.to_string()
        ),
    }
}
