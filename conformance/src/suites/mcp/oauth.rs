//! OAuth discovery: what a client reads before it sends the user to sign in.

use serde_json::Value;
use url::{Position, Url};

use super::gate::refusal;
use super::oauth_documents::{
    authorization_server, has_metadata_on_its_origin, has_openid_metadata, offer,
};
use crate::config::is_loopback;
use crate::engine::Target;
use crate::mcp::oauth::Challenge;
use crate::mcp::oauth::documents::{self, Document, is_only_for_machines};
use crate::mcp::shape::Field;
use crate::model::{
    Client, Except, Exception, NOBODY, Outcome, Stop, breaks, expect, expect_eq, harm, risk,
    skip_unless, worst_or_skip,
};
use crate::transport::Ending;

const UNREACHABLE: Exception = Exception::new(
    "the metadata is on another host, which does not answer",
    risk(
        &[],
        "If clients cannot reach that host either, nobody can sign in.",
        "Open the metadata URL from where your users are.",
    ),
)
.only_warns("This network may not be allowed to reach that host.");
const ONLY_ANNOUNCED: Exception = Exception::new(
    "the challenge names no URL, but it or the origin shows that there is OAuth",
    risk(
        &[],
        "Clients have to guess the authorization server, and those that do not guess cannot sign in.",
        "Serve `/.well-known/oauth-protected-resource`, and name it in the challenge.",
    ),
);
const ON_THE_ORIGIN: Exception = Exception::new(
    "the document is missing, but the origin has an authorization server's metadata",
    ONLY_ANNOUNCED.consequence,
);
const SLASH_ONLY_IN_THE_LIST: Exception = Exception::new(
    "only the resource metadata has a slash at the end",
    risk(
        &[Client::ClaudeCode, Client::Copilot],
        "Strict clients refuse the authorization server.",
        "Use the same string in both documents, to the last slash.",
    )
    .reported("https://github.com/metatool-ai/metamcp/pull/361"),
);
const NO_METHODS: Exception = Exception::new(
    "the member is missing",
    risk(
        &[Client::Openai, Client::Cursor],
        "Some clients refuse the authorization server.",
        "Add `\"code_challenge_methods_supported\": [\"S256\"]`.",
    )
    .reported("https://github.com/forcedotcom/mcp-hosted/issues/47"),
);
const PREFIX: Exception = Exception::new(
    "`resource` is the bare origin, or another start of the endpoint's path",
    risk(
        &[Client::Vscode],
        "A strict client finds that the metadata is for another resource, and does not sign in.",
        "Put the endpoint's whole URL in `resource`.",
    )
    .reported("https://github.com/modelcontextprotocol/python-sdk/issues/1264"),
)
.only_warns("MCP allows the bare origin, and the official clients take any start of the path.");
const PUBLIC_URL: Exception = Exception::new(
    "`resource` is on another origin while the target is on loopback",
    NOBODY,
)
.only_warns("A local run may well carry the public URL.");
const OPENID_ONLY: Exception = Exception::new(
    "the revision is 2025-06-18, and there is OpenID metadata, which later revisions accept",
    NOBODY,
);
const PLAIN_TARGET: Exception = Exception::new(
    "the target itself is plain HTTP",
    risk(
        &[],
        "If this is how the server is deployed, tokens travel unencrypted.",
        "Serve both the endpoint and its authorization server over HTTPS.",
    ),
);

cases! { Reads:
    "mcp/oauth/challenge-names-metadata" => challenge_names_metadata,
        must "AUTH-06" on ONLY_06: "The 401's challenge gives the URL of the resource metadata.", http(),
        hurts(risk(&[Client::ClaudeCode],
            "Some clients never start the sign-in.",
            "Add `resource_metadata=\"URL\"` to the challenge.")
            .reported("https://github.com/anthropics/claude-code/issues/61376"));
    "mcp/oauth/challenge-scope" => challenge_scope,
        should "AUTH-10" on SINCE_11: "The 401's challenge says which scope to ask for.", http(),
        hurts(risk(&[Client::Copilot],
            "Clients have to guess the scope, and the authorization server may refuse their guess.",
            "Add `scope=\"...\"` to the challenge.")
            .reported("https://github.com/github/copilot-cli/issues/4582"));
    "mcp/oauth/no-offline-access" => no_offline_access,
        should "AUTH-10" on MODERN: "Neither the challenge nor the resource metadata asks for `offline_access`.", http(), hurts(NOBODY);
    "mcp/oauth/resource-metadata-found" => resource_metadata_found,
        must "AUTH-07" on SINCE_06: "The resource metadata is where the challenge says, or else at a well-known URL.", http(),
        hurts(breaks(
            "Clients cannot find out where to sign in.",
            "Serve the metadata at the URL that the challenge names.")
            .reported("https://github.com/jimprosser/obsidian-web-mcp/pull/13")),
        except(&[UNREACHABLE, ONLY_ANNOUNCED, ON_THE_ORIGIN]);
    "mcp/oauth/resource-metadata" => resource_metadata,
        must "AUTH-08" on SINCE_06: "The resource metadata is JSON that names the resource and at least one authorization server.", http(),
        hurts(risk(&[],
            "Clients have to guess the authorization server, and the sign-in may fail.",
            "List the issuer in `authorization_servers`.")
            .reported("https://github.com/cyanheads/mcp-ts-core/issues/293"));
    "mcp/oauth/resource-identifier" => resource_identifier,
        must "AUTH-09" on SINCE_06: "`resource` is the endpoint's URL, to the last slash.", http(),
        hurts(breaks(
            "Clients find that the metadata is for another resource, and do not sign in.",
            "Put the endpoint's public URL in `resource`, to the last slash.")
            .reported("https://github.com/mesh/mesh-mcp/issues/20")),
        except(&[PREFIX, PUBLIC_URL]);
    "mcp/oauth/server-metadata-on-origin" => server_metadata_on_origin,
        should "AUTH-14" on ONLY_03: "The authorization server's metadata is on the endpoint's own origin.", http(), hurts(NOBODY);
    "mcp/oauth/server-metadata-found" => server_metadata_found,
        must "AUTH-15" on SINCE_06: "The authorization server has metadata at a well-known URL.", http(),
        hurts(risk(&[Client::Openai],
            "Some clients conclude that the server has no OAuth.",
            "Serve `/.well-known/oauth-authorization-server` on the issuer.")
            .reported("https://github.com/kernel/kernel-mcp-server/pull/91")),
        except(&[UNREACHABLE, OPENID_ONLY]);
    "mcp/oauth/issuer" => issuer,
        must "AUTH-16" on SINCE_06: "`issuer` is the very string that the resource metadata gave.", http(),
        hurts(breaks(
            "Clients on the TypeScript SDK 2 refuse the authorization server.",
            "Use the same string in both documents, to the last slash.").tested_by_signing_in()),
        except(&[SLASH_ONLY_IN_THE_LIST]);
    "mcp/oauth/openid-metadata" => openid_metadata,
        must "AUTH-16" on SINCE_06: "Where only OpenID metadata is offered, it has the members that OpenID requires.", http(),
        hurts(breaks(
            "Clients on the TypeScript SDK refuse the document, and cannot sign in.",
            "Add the member, or serve `/.well-known/oauth-authorization-server` too.").tested_by_signing_in());
    "mcp/oauth/code-flow" => with_server_metadata(code_flow),
        must "AUTH-16" on SINCE_06: "The authorization server has both endpoints and the response type of the code flow.", http(),
        hurts(breaks(
            "No person can sign in; only clients with credentials of their own can.",
            "List both endpoints, and `code` among the response types.").tested_by_signing_in());
    "mcp/oauth/pkce-s256" => with_server_metadata(pkce_s256),
        must "AUTH-17" on SINCE_11: "The authorization server lists `S256` for PKCE. Clients stop if it does not.", http(),
        hurts(breaks(
            "Clients on the TypeScript SDK refuse the authorization server.",
            "Support `S256`, and list it in `code_challenge_methods_supported`.").tested_by_signing_in()),
        except(&[NO_METHODS]);
    "mcp/oauth/https" => https,
        must "AUTH-19" on SINCE_06: "The authorization server and its endpoints use HTTPS.", http(),
        hurts(harm(
            "Codes and tokens travel unencrypted.",
            "Build these URLs from the public address, or from `X-Forwarded-Proto` behind a proxy.")),
        except(&[PLAIN_TARGET]);
    "mcp/oauth/dynamic-registration" => with_server_metadata(|metadata| metadata.get("registration_endpoint").string().map(drop)),
        should "AUTH-27" on ONLY_06: "The authorization server has an endpoint where clients register themselves.", http(),
        hurts(risk(&[Client::ClaudeCode, Client::ClaudeAi],
            "A client that was not registered beforehand may be unable to sign in.",
            "Offer a `registration_endpoint`, or take client-id URLs.")
            .reported("https://github.com/microsoft/azure-devops-mcp/issues/1077"));
    "mcp/oauth/client-id-documents" => with_server_metadata(client_id_documents),
        should "AUTH-28" on SINCE_11: "The authorization server takes the URL of a metadata document as a client's id.", http(), hurts(NOBODY);
}

fn expect_found(document: &Document) -> Outcome {
    skip_unless(
        !(300..400).contains(&document.reply.status),
        "the metadata URL redirects out of its origin",
    )?;
    let subject = &document.url[..Position::AfterPath];
    if document.reply.ending == Ending::Silent {
        return Err(Stop::violation(subject, "metadata", "no answer").under(UNREACHABLE));
    }
    expect(
        document.json().is_some(),
        subject,
        "200 and a JSON object",
        document.reply.summary(),
    )
}

fn metadata(document: &Document) -> Outcome<Field<'_>> {
    let json = document
        .json()
        .ok_or_else(|| Stop::skip("the metadata was not found"))?;
    Ok(Field::new("metadata", json))
}

async fn challenge_names_metadata(target: &Target) -> Outcome {
    expect(
        offer(target).await?.is_named,
        "`resource_metadata` in the challenge",
        "a URL",
        "none",
    )
}

async fn challenge_scope(target: &Target) -> Outcome {
    let offer = offer(target).await?;
    let scope = offer
        .challenge
        .as_ref()
        .and_then(|challenge| challenge.get("scope"));
    expect(
        scope.is_some(),
        "`scope` in the challenge",
        "the scopes to ask for",
        "none",
    )
}

async fn no_offline_access(target: &Target) -> Outcome {
    let offer = offer(target).await?;
    let challenged = offer
        .challenge
        .as_ref()
        .and_then(|challenge| challenge.get("scope"));
    let listed = offer.resource.reply.json()["scopes_supported"]
        .as_array()
        .into_iter()
        .flatten();
    let mut scopes = challenged
        .unwrap_or_default()
        .split(' ')
        .chain(listed.filter_map(Value::as_str));
    expect(
        !scopes.any(|scope| scope == "offline_access"),
        "the scopes",
        "no offline_access",
        "offline_access",
    )
}

async fn resource_metadata_found(target: &Target) -> Outcome {
    let skip = match offer(target).await {
        Err(skip @ Stop::Skip(_)) => skip,
        offer => {
            let resource = &offer?.resource;
            let is_missing = resource.json().is_none() && resource.reply.ending != Ending::Silent;
            let is_guessed = is_missing && has_metadata_on_its_origin(target).await;
            return expect_found(resource).under_if(is_guessed, ON_THE_ORIGIN);
        }
    };
    let challenge = Challenge::of(
        &target
            .quietly(async |target| refusal(target).await)
            .await?
            .1,
    );
    // A URL that is named but may not be fetched says nothing against the server.
    if challenge
        .as_ref()
        .is_some_and(|it| it.get("resource_metadata").is_some())
    {
        return Err(skip);
    }
    let is_announced = challenge.is_some_and(|it| it.speaks_of_oauth())
        || has_metadata_on_its_origin(target).await;
    Err(match is_announced {
        true => Stop::violation(
            "the resource metadata",
            "a document at a well-known URL",
            "none",
        )
        .under(ONLY_ANNOUNCED),
        false => skip,
    })
}

async fn resource_metadata(target: &Target) -> Outcome {
    let offer = offer(target).await?;
    let metadata = metadata(&offer.resource)?;
    expect_eq(
        "Content-Type",
        offer.resource.reply.media_type(),
        "application/json",
    )?;
    metadata.get("resource").string()?;
    let servers = metadata.get("authorization_servers");
    servers.expect(!servers.array()?.is_empty(), "at least one URL", "none")?;
    servers
        .each(|server| server.expect(Url::parse(server.string()?).is_ok(), "a URL", "other text"))
}

async fn resource_identifier(target: &Target) -> Outcome {
    let (offer, endpoint) = (offer(target).await?, &target.config().url);
    let resource = metadata(&offer.resource)?.get("resource").string();
    let resource = resource.map_err(|_| Stop::skip("the metadata names no resource"))?;
    let exact = &endpoint[..Position::AfterPath];
    let is_origin = resource.trim_end_matches('/') == endpoint.origin().ascii_serialization();
    let is_found_by_origin = !offer.is_named && offer.resource.url.path().ends_with("-resource");
    if resource == endpoint.as_str()
        || (is_origin && (is_found_by_origin || endpoint.path() == "/"))
    {
        return Ok(());
    }
    let is_a_prefix = exact
        .strip_prefix(resource)
        .is_some_and(|rest| resource.ends_with('/') || rest.starts_with('/'));
    let is_elsewhere = Url::parse(resource).is_ok_and(|url| url.origin() != endpoint.origin());
    expect_eq("`metadata.resource`", resource, exact)
        .under_if(is_origin || is_a_prefix, PREFIX)
        .under_if(is_elsewhere && is_loopback(endpoint), PUBLIC_URL)
}

async fn server_metadata_on_origin(target: &Target) -> Outcome {
    if let Err(stop) = offer(target).await {
        // This revision has no resource metadata, so the document may be the only sign of OAuth.
        refusal(target).await?;
        let found = documents::server_metadata_on_origin(target)
            .await
            .is_ok_and(|document| document.reply.json().get("issuer").is_some());
        return if found { Ok(()) } else { Err(stop) };
    }
    expect_found(&documents::server_metadata_on_origin(target).await?)
}

async fn server_metadata_found(target: &Target) -> Outcome {
    let (issuer, document) = &*authorization_server(target).await?;
    let check = expect_found(document);
    let is_missing = check
        .as_ref()
        .is_err_and(|stop| matches!(stop, Stop::Violation(_)) && !stop.is_under(UNREACHABLE));
    let has_openid =
        is_missing && !target.revision().has().openid && has_openid_metadata(target, issuer).await;
    check.under_if(has_openid, OPENID_ONLY)
}

async fn issuer(target: &Target) -> Outcome {
    let (named, document) = &*authorization_server(target).await?;
    let issuer = metadata(document)?.get("issuer").string()?;
    expect_eq("`metadata.issuer`", issuer, named.as_str()).under_if(
        named.strip_suffix('/') == Some(issuer),
        SLASH_ONLY_IN_THE_LIST,
    )
}

async fn openid_metadata(target: &Target) -> Outcome {
    let (issuer, document) = &*authorization_server(target).await?;
    // Clients look for it whatever revision they go on to speak.
    let fetched;
    let document = match (document.describes_a_server(), Url::parse(issuer)) {
        (false, Ok(issuer)) => {
            fetched = documents::server_metadata(target, &issuer, true).await?;
            &fetched
        }
        _ => document,
    };
    skip_unless(document.is_openid(), "clients do not need OpenID metadata")?;
    let metadata = metadata(document)?;
    metadata.get("jwks_uri").string()?;
    let lists = [
        "subject_types_supported",
        "id_token_signing_alg_values_supported",
    ];
    lists
        .iter()
        .try_for_each(|name| metadata.get(name).each(Field::string))
}

fn pkce_s256(metadata: &Field<'_>) -> Outcome {
    let methods = metadata.get("code_challenge_methods_supported");
    methods
        .includes("S256")
        .under_if(!methods.is_set(), NO_METHODS)
}

async fn with_server_metadata(target: &Target, check: impl Fn(&Field<'_>) -> Outcome) -> Outcome {
    let server = authorization_server(target).await?;
    let metadata = metadata(&server.1)?;
    skip_unless(
        !is_only_for_machines(metadata.value()),
        "the server offers only client credentials",
    )?;
    check(&metadata)
}

fn code_flow(metadata: &Field<'_>) -> Outcome {
    metadata.get("authorization_endpoint").string()?;
    metadata.get("token_endpoint").string()?;
    metadata.get("response_types_supported").includes("code")
}

fn client_id_documents(metadata: &Field<'_>) -> Outcome {
    let flag = metadata.get("client_id_metadata_document_supported");
    flag.expect(
        flag.value() == true,
        "true",
        if flag.is_set() {
            "something else"
        } else {
            "nothing"
        },
    )
}

async fn https(target: &Target) -> Outcome {
    const LOCAL: &str = "plain HTTP is usual on loopback";
    let check = |field: &Field<'_>| {
        let url = field.string().ok().and_then(|url| Url::parse(url).ok());
        let url = url.filter(|url| !(is_loopback(url) && target.config().is_loopback()));
        let url = url.ok_or_else(|| Stop::skip(LOCAL))?;
        field.expect(
            url.scheme() == "https",
            "an https:// URL",
            url.origin().ascii_serialization(),
        )
    };
    let offer = offer(target).await?;
    let mut checks: Vec<_> = metadata(&offer.resource)?
        .get("authorization_servers")
        .items()
        .map(|server| check(&server))
        .collect();
    let server = authorization_server(target).await;
    if let Some(metadata) = server
        .as_ref()
        .ok()
        .and_then(|server| metadata(&server.1).ok())
    {
        let endpoints = [
            "authorization_endpoint",
            "token_endpoint",
            "registration_endpoint",
        ];
        checks.extend(endpoints.map(|name| check(&metadata.get(name))));
    }
    worst_or_skip(checks, LOCAL).under_if(target.config().url.scheme() == "http", PLAIN_TARGET)
}
