//! A real client, `rmcp`'s, connects and lists. It knows nothing of the rest of the harness, so it
//! finds what no rule foresaw. It may be stricter than the specification, so it only warns.

use std::cell::RefCell;
use std::error::Error;
use std::rc::Rc;

use futures::future::LocalBoxFuture;
use http::Method;
use rmcp::model::{ClientCapabilities, Implementation, InitializeRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, Peer, RoleClient, ServiceError};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use serde_json::json;
use tokio::time::timeout;

use super::interop_http::WatchedHttp;
use super::lists::listing;
use super::probe::{FEATURES, control, with_fixed_ids};
use crate::engine::Target;
use crate::mcp::Feature;
use crate::model::{Consequence, Outcome, Stop, breaks, skip_unless};
use crate::transport::{Ending, Reply, Request, SessionId, Transport, Trouble, pool_for_a_client};

/// The client parses without the harness's limits, so it is kept to small listings.
const MAX_LISTING_BYTES: usize = 1 << 20;
const MAX_PAGES: usize = 20;

const UNLISTABLE: Consequence = breaks(
    "Clients on the official Rust SDK cannot use this list.",
    "Mend the other findings first. If there is none, see the message of the client.",
);

cases! { Reads:
    "mcp/interop/connect" => connects,
        advice "INTEROP-01": "The `rmcp` client can connect.", http(),
        hurts(breaks(
            "Clients on the official Rust SDK cannot connect.",
            "Mend the other findings first. If there is none, see the message of the client."));
    "mcp/interop/list-tools" => lists(Feature::Tools),
        advice "INTEROP-02": "The `rmcp` client can list the tools.", http(),
        hurts(UNLISTABLE);
    "mcp/interop/list-resources" => lists(Feature::Resources),
        advice "INTEROP-02": "The `rmcp` client can list the resources.", http(),
        hurts(UNLISTABLE);
    "mcp/interop/list-prompts" => lists(Feature::Prompts),
        advice "INTEROP-02": "The `rmcp` client can list the prompts.", http(),
        hurts(UNLISTABLE);
}

/// How each listing went, once the client had connected.
type Visit = Vec<(Feature, Outcome)>;

async fn connects(target: &Target) -> Outcome {
    shared_visit(target).await.map(drop)
}

async fn lists(target: &Target, feature: Feature) -> Outcome {
    target
        .quietly(async |target| listing(target, feature).await)
        .await?;
    let visit = shared_visit(target).await.map_err(|stop| match stop {
        Stop::Violation(_) => Stop::skip("the client could not connect"),
        other => other,
    })?;
    let listed = visit.iter().find(|(listed, _)| *listed == feature);
    listed.map_or_else(
        || Err(Stop::skip("the listing is too long to hand to the client")),
        |(_, outcome)| outcome.clone(),
    )
}

async fn shared_visit(target: &Target) -> Outcome<Rc<Visit>> {
    let visit_in_turn = async |target: &Target| {
        let (features, bytes) = target
            .quietly(async |target| sane_listings(target).await)
            .await?;
        let visitor = Visitor {
            target,
            features,
            bytes,
            outcome: RefCell::new(Ok(Vec::new())),
        };
        let request = target
            .before_handshake()
            .bare(Method::POST)
            .once()
            .awaited()
            .remark("the visit of `rmcp`");
        let send = async || {
            Ok(target
                .run
                .connection
                .send_over(&visitor, request, target.asker)
                .await)
        };
        let sent = with_fixed_ids(target, send).await?;
        target.unrecorded().record_sent(&sent);
        match sent.result?.status {
            // The client cannot renew its token, and not even a new one has lasted for a visit.
            status @ 401 if target.config().oauth.is_some() => {
                Err(Trouble::TokenRejected { status }.into())
            }
            _ => visitor.outcome.into_inner(),
        }
    };
    target.once(visit_in_turn).await
}

/// To the connection a whole visit is one request, which it paces and sends again as any other.
struct Visitor<'t> {
    target: &'t Target,
    features: Vec<Feature>,
    /// The size of the largest answer.
    bytes: usize,
    outcome: RefCell<Outcome<Visit>>,
}

impl Transport for Visitor<'_> {
    fn send<'a>(&'a self, _: &'a Request) -> LocalBoxFuture<'a, Result<Reply, Trouble>> {
        Box::pin(async {
            let config = self.target.config();
            // Room for indentation and escapes, but not for a different answer altogether.
            let http = WatchedHttp::new(pool_for_a_client(config)?, 4 * self.bytes + (256 << 10));
            let outcome = visit(self.target, &self.features, http.clone()).await;
            // A failure to connect may be passing trouble, so all the cases that met it are repeated.
            let ending = if outcome.is_ok() {
                Ending::Closed
            } else {
                Ending::Silent
            };
            let refusal = http.refusal.get().cloned();
            let mut reply = refusal.map_or(Reply::new(ending), |(status, headers)| {
                Reply::over_http(status, headers)
            });
            reply.session = http
                .session_id
                .get()
                .map(|id| SessionId(id.as_bytes().into()));
            let _ = self.outcome.replace(outcome);
            Ok(reply)
        })
    }
}

/// The features whose listings proved small and finite, and the size of the largest answer.
async fn sane_listings(target: &Target) -> Outcome<(Vec<Feature>, usize)> {
    let is_readable = !control(target).await?.unterminated_event;
    skip_unless(
        is_readable,
        "the client would wait for ever for an event to end",
    )?;
    let mut largest = target.session().await?.handshake_result().to_string().len();
    skip_unless(
        largest <= MAX_LISTING_BYTES,
        "the handshake is too long to hand to the client",
    )?;
    let mut features = Vec::new();
    for feature in FEATURES {
        let Ok(listing) = listing(target, feature).await else {
            continue;
        };
        let bytes = listing
            .items
            .iter()
            .chain(&listing.pages)
            .map(|value| value.to_string().len())
            .sum();
        if listing.endless.is_none()
            && listing.pages.len() < MAX_PAGES
            && bytes <= MAX_LISTING_BYTES
        {
            features.push(feature);
            largest = largest.max(bytes);
        }
    }
    Ok((features, largest))
}

async fn visit(target: &Target, features: &[Feature], http: WatchedHttp) -> Outcome<Visit> {
    let version: ProtocolVersion =
        serde_json::from_value(json!(target.revision())).map_err(Stop::skip)?;
    let lifecycle = match target.revision().has().initialize {
        false => ClientLifecycleMode::Discover {
            preferred_versions: vec![version.clone()],
        },
        true => ClientLifecycleMode::Initialize,
    };
    let identity = Implementation::new("mcp-conform", env!("CARGO_PKG_VERSION"));
    let client = InitializeRequestParams::new(ClientCapabilities::default(), identity)
        .with_protocol_version(version);

    let transport = StreamableHttpClientTransport::with_client(http, transport_config(target));
    let connect = client.serve_with_lifecycle(transport, lifecycle);
    let mut service = step(target, "connecting", 2, connect).await?;
    let mut visit = Vec::new();
    for &feature in features {
        let listed = step(target, feature.method(), 3, list(service.peer(), feature)).await;
        visit.push((feature, listed));
    }
    let _ = service.close_with_timeout(target.config().timeout).await;
    Ok(visit)
}

fn transport_config(target: &Target) -> StreamableHttpClientTransportConfig {
    let config = target.config();
    let mut transport = StreamableHttpClientTransportConfig::with_uri(config.url.as_str());
    let token = target.run.connection.tokens().secret(config.main_token());
    let key = config.token_header.clone().zip(token.clone());
    transport.auth_header = token
        .filter(|_| key.is_none())
        .map(|token| token.expose().to_owned());
    let headers = config.headers.iter().chain(&key);
    transport.custom_headers = headers
        .filter_map(|(name, value)| Some((name.parse().ok()?, value.expose().parse().ok()?)))
        .collect();
    transport.reinit_on_expired_session = false;
    transport
}

async fn list(peer: &Peer<RoleClient>, feature: Feature) -> Result<(), ServiceError> {
    match feature {
        Feature::Tools => peer
            .list_all_tools_with_max_pages(MAX_PAGES)
            .await
            .map(drop),
        Feature::Prompts => peer
            .list_all_prompts_with_max_pages(MAX_PAGES)
            .await
            .map(drop),
        _ => peer
            .list_all_resources_with_max_pages(MAX_PAGES)
            .await
            .map(drop),
    }
}

/// Gives `work` the time of so many requests, and turns its error into a finding.
async fn step<T, E: Error + 'static>(
    target: &Target,
    what: &str,
    requests: u32,
    work: impl Future<Output = Result<T, E>>,
) -> Outcome<T> {
    let failed =
        |actual: &str| Stop::violation(format!("{what}, in the `rmcp` client"), "success", actual);
    let error = match timeout(target.config().timeout * requests, work).await {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error,
        Err(_) => return Err(failed("no end within --timeout")),
    };
    // The client's message may quote the server's content.
    let stop = failed(&format!("an error, {}", target.conceal(&error.to_string())));
    Err(if target.config().show_content {
        stop
    } else {
        stop.hint("--show-content prints the client's message.")
    })
}
