//! Reads a server's listings, whole or not at all. It calls no tool and reads no resource.

use std::mem;

use serde_json::{Value, json};

use super::snapshot::{Items, Object, Snapshot, VERSION, View};
use crate::config::Config;
use crate::engine::{Run, Target};

use crate::mcp::codes::METHOD_NOT_FOUND;
use crate::mcp::{Feature, Session, discovery};
use crate::model::{Outcome, Stop, UsageError};
use crate::secret::Token;

/// Lists on `preferred` if the server speaks it, or else on its newest revision. The inner error
/// says why the server could not be read.
pub(crate) async fn capture(
    config: &Config,
    preferred: Option<&str>,
) -> Result<Result<Snapshot, String>, UsageError> {
    let run = Run::new(config)?;
    let snapshot = async { listings(&discovery::connect(&run, preferred).await?).await }.await;
    run.end().await;
    Ok(snapshot.map_err(|stop| run.scrubber.line(&stop.reason())))
}

/// What the server lists on the target's revision.
pub(super) async fn listings(target: &Target) -> Outcome<Snapshot> {
    let run = &target.run;
    let view = async |token: Token| -> Outcome<Option<View>> {
        if token != run.config.main_token() && run.config.secret(token).is_none() {
            return Ok(None);
        }
        let session = target.shared_session(token).await?;
        let items = async |feature: Feature| {
            items(&session, feature).await.map_err(|stop| {
                let whose = if token == Token::Write {
                    " with the write token"
                } else {
                    ""
                };
                Stop::inconclusive(format!(
                    "{}{whose} gave no whole listing: {}",
                    feature.method(),
                    stop.reason()
                ))
            })
        };
        let capabilities = session.handshake_result()["capabilities"]
            .as_object()
            .cloned();
        Ok(Some(View {
            capabilities: run.scrubber.object(capabilities.unwrap_or_default()),
            tools: items(Feature::Tools).await?,
            resources: items(Feature::Resources).await?,
            resource_templates: items(Feature::ResourceTemplates).await?,
            prompts: items(Feature::Prompts).await?,
        }))
    };
    Ok(Snapshot {
        schema: VERSION,
        revisions: target
            .spoken_revisions()
            .iter()
            .map(ToString::to_string)
            .collect(),
        listed_on: target.revision().to_string(),
        read: view(Token::Read).await?,
        write: view(Token::Write).await?,
    })
}

async fn items(session: &Session<'_>, feature: Feature) -> Outcome<Items> {
    if !session.declares(feature.capability()) {
        return Ok(Items::new());
    }
    let listing = match session.list_afresh(feature).await {
        Ok(listing) => listing,
        Err(Stop::Violation(_) | Stop::Skip(_)) if offers_none(session, feature).await? => {
            return Ok(Items::new());
        }
        Err(stop) => return Err(stop),
    };
    if let Some(why) = listing.endless {
        return Err(Stop::Inconclusive(why));
    }
    let is_odd = |page: &Value| !matches!(page["nextCursor"], Value::Null | Value::String(_));
    if listing.pages.iter().any(is_odd) {
        return Err(Stop::inconclusive(
            "`nextCursor` is not a string, so it cannot be followed",
        ));
    }

    let member = match feature {
        Feature::Tools | Feature::Prompts => "name",
        Feature::Resources => "uri",
        Feature::ResourceTemplates => "uriTemplate",
    };
    let mut items = Items::new();
    for mut item in listing.items {
        let item = item.as_object_mut().map(mem::take).unwrap_or_default();
        let mut item = session.target.run.scrubber.object(item);
        let Some(Value::String(key)) = item.remove(member) else {
            return Err(Stop::inconclusive(format!("an item has no `{member}`")));
        };
        if feature == Feature::Resources {
            drop_what_follows_content(&mut item);
        }
        if items.get(&key).is_some_and(|twin| *twin != item) {
            return Err(Stop::inconclusive(format!(
                "two different items have the {member} {key:?}"
            )));
        }
        items.insert(key, item);
    }
    Ok(items)
}

/// Whether the server says, at the first page, that it has no such method for this token.
async fn offers_none(session: &Session<'_>, feature: Feature) -> Outcome<bool> {
    let first_page = session.request(feature.method(), json!({}));
    let reply = session.target.send(first_page).await?;
    let is_forbidden = reply.status == 403 && reply.media_type() != "text/html";
    Ok(is_forbidden || reply.error_code() == Some(METHOD_NOT_FOUND))
}

/// These change with every edit, and are no part of the interface.
fn drop_what_follows_content(resource: &mut Object) {
    resource.remove("size");
    if let Some(Value::Object(annotations)) = resource.get_mut("annotations") {
        annotations.remove("lastModified");
    }
}
