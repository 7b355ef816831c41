//! What the cases for tools, resources and prompts have in common.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::{Value, json};

use super::probe::ask;
use crate::engine::Target;
use crate::mcp::shape::Field;
use crate::mcp::{Feature, Listing, UNIMPLEMENTED};
use crate::model::{Outcome, Prerequisite, Stop, skip_unless, worst};
use crate::secret::Token;
use crate::suites::checks::errors::lacks_a_service;
use crate::transport::Reply;

pub(super) const LISTS_MAY_CHANGE: &str =
    "A list may change with time, and nothing outside the server can rule that out.";

/// The case that the list method itself answers to.
pub(super) async fn lists(target: &Target, feature: Feature) -> Outcome {
    // A stdio server's database is the user's to provide, as it is at the start.
    let is_local = target.config().stdio.is_some();
    match target.session().await?.list(feature).await {
        Err(Stop::Violation(finding)) if is_local && lacks_a_service(&finding.actual).is_some() => {
            Err(Stop::inconclusive(format!(
                "{} needs a service that the server cannot use, so provide that ({})",
                feature.method(),
                finding.actual
            )))
        }
        listing => listing.map(drop),
    }
}

/// The listing, for a case about what is in it.
pub(super) async fn listing(target: &Target, feature: Feature) -> Outcome<Rc<Listing>> {
    match target.session().await?.list(feature).await {
        Err(stop) if stop.is_under(UNIMPLEMENTED) => Err(Stop::skip(format!(
            "the server has no {}",
            feature.method()
        ))),
        listing => listing.prerequisite(),
    }
}

/// A second listing, made after the first.
pub(super) async fn second_listing(target: &Target, feature: Feature) -> Outcome<Rc<Listing>> {
    let is_finite = target
        .quietly(async |target| listing(target, feature).await)
        .await?
        .endless
        .is_none();
    skip_unless(is_finite, "the listing has no end")?;
    let list = async |target: &Target| {
        target
            .session()
            .await?
            .list_afresh(feature)
            .await
            .prerequisite()
    };
    target.once_for(feature, list).await
}

/// Each item, with the path that a finding shows for it. Skips if there is none.
pub(super) fn items(listing: &Listing, feature: Feature) -> Outcome<Vec<Field<'_>>> {
    let member = feature.member();
    skip_unless(
        !listing.items.is_empty(),
        &format!("the server lists no {member}"),
    )?;
    let fields = listing.items.iter().enumerate().map(|(index, item)| {
        match (feature, item["name"].as_str()) {
            // A resource's name may be a private file's.
            (Feature::Tools | Feature::Prompts, Some(name)) => {
                Field::new(format!("{member}[{name:.70}]"), item)
            }
            _ => Field::new(format!("{member}[{index}]"), item),
        }
    });
    Ok(fields.collect())
}

pub(super) async fn each_item(
    target: &Target,
    feature: Feature,
    check: impl Fn(&Field<'_>) -> Outcome,
) -> Outcome {
    let listing = listing(target, feature).await?;
    let unread = listing.endless.as_ref().filter(|_| listing.is_cut).map(|why| {
        Err(Stop::inconclusive(format!("{} has {why}, so the rest was not judged. List fewer, or leave this case out with --exclude", feature.method())))
    });
    worst(items(&listing, feature)?.iter().map(check).chain(unread))
}

/// Whatever a token is shown counts, and so does a list that another case finds fault with.
pub(super) async fn offers_something(target: &Target) -> Outcome {
    let config = target.config();
    let tokens = [Token::Read, Token::Write].into_iter();
    for token in tokens.filter(|it| *it == config.main_token() || config.secret(*it).is_some()) {
        let session = target.shared_session(token).await?;
        for feature in [
            Feature::Tools,
            Feature::Resources,
            Feature::ResourceTemplates,
            Feature::Prompts,
        ] {
            match session.list_even_if_undeclared(feature).await {
                Ok(listing) if listing.items.is_empty() => {}
                Ok(_) => return Ok(()),
                Err(stop)
                    if stop.is_under(UNIMPLEMENTED) || feature == Feature::ResourceTemplates => {}
                Err(_) if !session.declares(feature.capability()) => {}
                Err(Stop::Violation(_)) => return Err(Stop::skip("a list could not be read")),
                Err(stop) => return Err(stop),
            }
        }
    }
    Err(Stop::violation(
        "the server's tools, resources and prompts",
        "at least one",
        "none",
    ))
}

/// The reply to the list method of a feature that the server does not declare.
pub(super) async fn undeclared(target: &Target, feature: Feature) -> Outcome<Rc<Reply>> {
    let is_declared = target.session().await?.declares(feature.capability());
    skip_unless(!is_declared, "the capability is declared")?;
    let send = async |target: &Target| ask(target, feature.method(), json!({})).await;
    target.once_for(feature, send).await
}

pub(super) async fn declared(target: &Target, feature: Feature) -> Outcome {
    let capability = feature.capability();
    if target.session().await?.declares(capability) {
        return Ok(());
    }
    let reply = undeclared(target, feature).await?;
    let items = reply
        .result()
        .ok()
        .and_then(|result| result[feature.member()].as_array());
    let count = items.map_or(0, Vec::len);
    skip_unless(count > 0, &format!("the server has no {capability}"))?;
    let actual = format!("nothing, though the server lists {count}");
    Err(Stop::violation(
        format!("`capabilities.{capability}`"),
        "an object",
        actual,
    ))
}

/// What identifies each item, in the order of the listing.
pub(super) fn keys(listing: &Listing) -> Vec<String> {
    let key = |item: &Value| item.get("uri").unwrap_or(&item["name"]).to_string();
    listing.items.iter().map(key).collect()
}

pub(super) fn key_set(listing: &Listing) -> BTreeSet<String> {
    keys(listing).into_iter().collect()
}

pub(super) async fn same_each_time(target: &Target, feature: Feature) -> Outcome {
    let first = key_set(&*listing(target, feature).await?);
    let second = key_set(&*second_listing(target, feature).await?);
    if first == second {
        return Ok(());
    }
    let third = target
        .session()
        .await?
        .list_afresh(feature)
        .await
        .prerequisite()?;
    skip_unless(
        key_set(&third) != second,
        "the list changed once during the run",
    )?;
    Err(Stop::violation(
        "three listings in a row",
        "the same items",
        "a change each time",
    ))
}
