//! The OAuth metadata that the cases on discovery share.

use std::rc::Rc;

use url::Url;

use super::gate::refusal;
use crate::engine::Target;
use crate::mcp::oauth::Challenge;
use crate::mcp::oauth::documents::{
    Document, resource_metadata, server_metadata, server_metadata_on_origin,
};
use crate::model::{Outcome, Stop};

/// The signs that a server offers OAuth.
pub(super) struct Offer {
    pub(super) challenge: Option<Challenge>,
    /// Whether the challenge says where the resource metadata is.
    pub(super) is_named: bool,
    pub(super) resource: Document,
}

/// Skips on a server with a static token, which needs no metadata.
pub(super) async fn offer(target: &Target) -> Outcome<Rc<Offer>> {
    let find = async |target: &Target| {
        let challenge = Challenge::of(&refusal(target).await?.1);
        let resource = resource_metadata(target, challenge.as_ref()).await?;
        Ok(Offer {
            is_named: challenge
                .as_ref()
                .is_some_and(|it| it.get("resource_metadata").is_some()),
            challenge,
            resource: resource.ok_or_else(|| Stop::skip("the server does not offer OAuth"))?,
        })
    };
    target.once(find).await
}

/// The first authorization server that the resource names, and its metadata.
pub(super) async fn authorization_server(target: &Target) -> Outcome<Rc<(String, Document)>> {
    let find = async |target: &Target| {
        let offer = target.quietly(async |target| offer(target).await).await?;
        let issuer = offer
            .resource
            .json()
            .and_then(|json| json["authorization_servers"][0].as_str());
        let (issuer, url) = issuer
            .and_then(|issuer| Some((issuer.to_owned(), Url::parse(issuer).ok()?)))
            .ok_or_else(|| Stop::skip("no authorization server is named"))?;
        let tries_openid = target.revision().has().openid;
        Ok((issuer, server_metadata(target, &url, tries_openid).await?))
    };
    target.once(find).await
}

pub(super) async fn has_metadata_on_its_origin(target: &Target) -> bool {
    let document = server_metadata_on_origin(target).await;
    document.is_ok_and(|document| document.describes_a_server())
}

/// Whether a client can find out where to sign in.
pub(super) async fn offers_a_sign_in(target: &Target) -> bool {
    let target = &target.unrecorded();
    offer(target)
        .await
        .is_ok_and(|offer| offer.resource.json().is_some())
        || has_metadata_on_its_origin(target).await
}

pub(super) async fn has_openid_metadata(target: &Target, issuer: &str) -> bool {
    let Ok(issuer) = Url::parse(issuer) else {
        return false;
    };
    server_metadata(target, &issuer, true)
        .await
        .is_ok_and(|document| document.describes_a_server())
}
