//! Ordinary use with the official Rust client, step for step as in `fixtures/servers/clients/`.

use std::fmt::Display;
use std::time::Duration;

use futures::{StreamExt, stream};
use mutants::READ_TOKEN;
use rmcp::model::{
    CallToolRequestParams, GetPromptRequestParams, ProtocolVersion, ReadResourceRequestParams,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use serde::Serialize;
use serde_json::{Value, json};

use super::visit::{
    ARGUMENT, Failure, Item, MAX_PAGES, Mode, Plan, PlannedVisit, STEP_SECONDS, Step, Visit,
};

pub async fn visit_all(plan: Plan<'_>) -> Vec<Visit> {
    // This fails only if the harness has already installed the same provider.
    #[allow(deprecated, reason = "it is the provider that the workspace builds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let visits = stream::iter(plan.visits.iter().enumerate()).map(async |(place, planned)| {
        let mut visit = Visit::default();
        visit.failure = use_server(http.clone(), planned, &mut visit).await.err();
        (place, visit)
    });
    let mut visits: Vec<_> = visits.buffer_unordered(plan.at_once).collect().await;
    visits.sort_by_key(|(place, _)| *place);
    visits.into_iter().map(|(_, visit)| visit).collect()
}

async fn use_server(
    http: reqwest::Client,
    planned: &PlannedVisit<'_>,
    visit: &mut Visit,
) -> Result<(), Failure> {
    let config = StreamableHttpClientTransportConfig::with_uri(planned.url).auth_header(READ_TOKEN);
    let transport = StreamableHttpClientTransport::with_client(http, config);
    let lifecycle = match planned.mode {
        Mode::V1 | Mode::Legacy => ClientLifecycleMode::Initialize,
        Mode::Auto => ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            legacy_version: None,
        },
    };
    let mut client = step(Step::Connect, ().serve_with_lifecycle(transport, lifecycle)).await?;
    let server = client.peer_info().unwrap();
    visit.revision = Some(server.protocol_version.to_string());

    let (mut tools, mut resources, mut prompts) = (Vec::new(), Vec::new(), Vec::new());
    if server.capabilities.tools.is_some() {
        tools = step(
            Step::ListTools,
            client.list_all_tools_with_max_pages(MAX_PAGES),
        )
        .await?
        .items;
        record_names(visit, Step::ListTools, &tools);
    }
    if server.capabilities.resources.is_some() {
        let list = client.list_all_resources_with_max_pages(MAX_PAGES);
        resources = step(Step::ListResources, list).await?.items;
        record_names(visit, Step::ListResources, &resources);
        let list = client.list_all_resource_templates_with_max_pages(MAX_PAGES);
        let templates = step(Step::ListTemplates, list).await?.items;
        record_names(visit, Step::ListTemplates, &templates);
    }
    if server.capabilities.prompts.is_some() {
        let list = client.list_all_prompts_with_max_pages(MAX_PAGES);
        prompts = step(Step::ListPrompts, list).await?.items;
        record_names(visit, Step::ListPrompts, &prompts);
    }

    for tool in tools {
        let params = CallToolRequestParams::new(tool.name).with_arguments(Default::default());
        let result = step(Step::Call, client.call_tool(params)).await?;
        record_texts(
            visit,
            Step::Call,
            &result.content,
            result.structured_content,
        );
    }
    if let Some(resource) = resources.first() {
        let params = ReadResourceRequestParams::new(&resource.uri);
        let result = step(Step::Read, client.read_resource(params)).await?;
        record_texts(visit, Step::Read, &result.contents, None);
    }
    if let Some(prompt) = prompts.first() {
        let arguments = prompt.arguments.iter().flatten();
        let required = arguments.filter(|argument| argument.required == Some(true));
        let values = required.map(|argument| (argument.name.clone(), json!(ARGUMENT)));
        let params = GetPromptRequestParams::new(&prompt.name).with_arguments(values.collect());
        let messages = step(Step::GetPrompt, client.get_prompt(params))
            .await?
            .messages;
        let blocks: Vec<_> = messages.iter().map(|message| &message.content).collect();
        record_texts(visit, Step::GetPrompt, &blocks, None);
    }
    step(Step::Close, client.close()).await.map(drop)
}

async fn step<T, E: Display>(
    step: Step,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, Failure> {
    let error = match tokio::time::timeout(Duration::from_secs(STEP_SECONDS), work).await {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => Some(error.to_string()),
        Err(_) => None,
    };
    Err(Failure { step, error })
}

fn record_names(visit: &mut Visit, step: Step, items: &[impl Serialize]) {
    let items = members(items, "name").map(|name| Item {
        text: vec![name],
        structured: None,
    });
    visit.seen.insert(step, items.collect());
}

fn record_texts(
    visit: &mut Visit,
    step: Step,
    blocks: &[impl Serialize],
    structured: Option<Value>,
) {
    let text = members(blocks, "text").collect();
    visit
        .seen
        .entry(step)
        .or_default()
        .push(Item { text, structured });
}

fn members(items: &[impl Serialize], member: &str) -> impl Iterator<Item = String> {
    items
        .iter()
        .filter_map(move |item| Some(json!(item)[member].as_str()?.to_owned()))
}
