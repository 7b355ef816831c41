//! What a token is good for, and for how long.

use std::cell::RefCell;
use std::time::Duration;

use tokio::time::sleep;

use super::codes::expect_no_token;
use super::grants::{Grants, admits, in_turn, present};
use super::sign_in::{NO_REFRESH, SIGNED_OUT};
use crate::engine::Target;
use crate::mcp::oauth::{Authorization, Credential, OAuthClient, TokenReply, Tokens};
use crate::model::{
    Except, Exception, Outcome, Prerequisite, Stop, breaks, expect, harm, risk, skip_unless,
};

/// Servers round a token's end to whole seconds.
const ROUNDING: Duration = Duration::from_millis(1200);

const NO_CUE_TO_REFRESH: Exception = Exception::new(
    "the token is refused, but not with 401",
    breaks(
        "Clients refresh a token only after a 401, so every request fails once it has run out.",
        "Answer an expired token with 401. With the TypeScript SDK, have the verifier throw `InvalidTokenError`.",
    ),
);
const ACCESS_TOKEN_LIVES_ON: Exception = Exception::new(
    "only the access token goes on working",
    risk(
        &[],
        "Someone who was signed out keeps their access until the token runs out.",
        "Check tokens against the store, or keep their lives short.",
    ),
)
.only_warns("A server that checks only a signature cannot end a token early.");
const REFUSED: Exception = Exception::new(
    "the endpoint refuses the request",
    risk(
        &[],
        "A client cannot end its grant when its user disconnects.",
        "Accept the client as the token endpoint does, also one with no secret.",
    ),
);

cases! { Appends:
    "oauth/refresh/works" => in_turn(refresh_works),
        must "AUTH-24": "A refresh token gets an access token that works.",
        hurts(SIGNED_OUT),
        except(&[NO_REFRESH]);
    "oauth/refresh/not-a-bearer" => in_turn(not_a_bearer),
        must "AUTH-02": "A refresh token is not accepted as a bearer token.",
        hurts(harm(
            "A token that lasts for months opens the server, with no expiry and no rotation.",
            "Keep the two kinds of token apart, or check the token's type."));
    "oauth/refresh/not-an-access-token" => in_turn(not_an_access_token),
        must "AUTH-26": "An access token is not accepted as a refresh token.",
        hurts(harm(
            "An access token that leaks can be renewed for ever.",
            "Keep the two kinds of token apart, or check the token's type."));
    "oauth/token/expiry" => in_turn(expiry),
        must "AUTH-02": "An access token stops working after its `expires_in`. It is tried if that is within --settle.",
        hurts(harm(
            "A token that has run out goes on opening the server.",
            "Check the token's expiry on every request.")),
        except(&[NO_CUE_TO_REFRESH]);
    "oauth/token/wrong-secret" => in_turn(wrong_secret),
        must "AUTH-24": "A client that has a secret gets no token with a wrong one.",
        hurts(harm(
            "Whoever knows a client's id can act as that client.",
            "Check the secret at the token endpoint, for every grant type."));
    "oauth/refresh/other-client" => in_turn(other_client),
        must "AUTH-26": "A refresh token works only for its own client.",
        hurts(harm(
            "One client gets tokens that the user approved for another.",
            "Keep the client with the refresh token, and compare it at the token endpoint."));
    "oauth/refresh/rotation" => in_turn(rotation),
        must "AUTH-26": "A public client's refresh token is replaced when it is used. The old one stops working, within --settle.",
        hurts(harm(
            "A refresh token that leaks gives access for ever, and nobody notices.",
            "Issue a new refresh token each time, and refuse the old one."));
    "oauth/token/revocation" => in_turn(revocation),
        must "RFC-7009": "Where revocation is offered, a token that was revoked stops working, within --settle.",
        hurts(harm(
            "A client that was disconnected can go on getting tokens.",
            "Delete the grant when its refresh token is revoked.")),
        except(&[ACCESS_TOKEN_LIVES_ON, REFUSED]);
    "oauth/token/other-resource" => in_turn(other_resource),
        must "AUTH-13": "A token that was asked for another resource is not accepted.",
        hurts(risk(&[],
            "If the issuer serves other resources too, any of them can use its users' tokens here.",
            "Put `resource` in the token's audience, and check it on every request.")),
        only_warns("An issuer may ignore `resource`, and issue every token for this server.");
}

fn refresh_token(tokens: &Tokens) -> Outcome<&str> {
    tokens
        .refresh
        .as_deref()
        .ok_or_else(|| Stop::skip("the server gave no refresh token"))
}

async fn refresh(
    target: &Target,
    client: &OAuthClient,
    token: &str,
    remark: &str,
) -> Outcome<TokenReply> {
    client
        .ask_with(
            target,
            Credential::RefreshToken(token),
            Some(remark),
            |_| {},
        )
        .await
}

/// The tokens of a live grant that can be refreshed. It costs no approval to find that none can.
async fn refreshable(target: &Target, grants: &Grants) -> Outcome<(Tokens, String)> {
    refresh_token(&grants.redemption(target).await?.1.tokens()?)?;
    let tokens = grants.tokens(target).await?;
    let token = refresh_token(&tokens)?.to_owned();
    Ok((tokens, token))
}

async fn refresh_works(target: &Target, grants: &Grants) -> Outcome {
    let (_, token) = refreshable(target, grants).await?;
    let tokens = refresh(target, &grants.client, &token, "first use")
        .await?
        .tokens()
        .under(NO_REFRESH)?;
    grants.spare_tokens.replace(Some(tokens.clone()));
    let works = async |_| {
        expect(
            admits(target, &tokens.access, "the new token").await?,
            "the new access token",
            "to be accepted",
            "a refusal",
        )
    };
    target.settle_sign_in(works).await
}

async fn not_a_bearer(target: &Target, grants: &Grants) -> Outcome {
    let (tokens, token) = refreshable(target, grants).await?;
    grants.spare_tokens.replace(Some(tokens));
    expect(
        !admits(target, &token, "the refresh token").await?,
        "the answer to a refresh token",
        "401",
        "the same as to an access token",
    )
}

async fn not_an_access_token(target: &Target, grants: &Grants) -> Outcome {
    let (tokens, _) = refreshable(target, grants).await?;
    let answer = refresh(target, &grants.client, &tokens.access, "the access token").await?;
    grants.spare_tokens.replace(Some(tokens));
    expect_no_token(&answer, "an access token in place of the refresh token")
}

async fn expiry(target: &Target, grants: &Grants) -> Outcome {
    let lifetime = grants
        .redemption(target)
        .await?
        .1
        .tokens()?
        .lifetime
        .map(Duration::from_secs);
    let lifetime = lifetime.filter(|time| !time.is_zero() && *time <= target.config().settle);
    let lifetime =
        lifetime.ok_or_else(|| Stop::skip("the access token lives longer than --settle"))?;
    let tokens = grants.tokens(target).await?;
    grants.spare_tokens.replace(Some(tokens.clone()));
    sleep((lifetime + ROUNDING).saturating_sub(tokens.age())).await;
    let subject = format!("the answer to a token, after its {lifetime:?}");
    let is_refused = async |_| {
        let (gate, reply) = present(target, &tokens.access, "the expired token").await?;
        let is_refused = gate.refused(&reply) || reply.status >= 500;
        expect(is_refused, &subject, "401", "the same as before")?;
        Ok(reply)
    };
    let reply = target.settle_sign_in(is_refused).await?;
    expect(reply.status == 401, subject, "401", reply.summary()).under(NO_CUE_TO_REFRESH)
}

async fn wrong_secret(target: &Target, grants: &Grants) -> Outcome {
    skip_unless(grants.client.secret.is_some(), "the client has no secret")?;
    let mut impostor = grants.client.clone();
    impostor.secret = Some(target.marker());
    let token = match grants.listener() {
        Ok(_) => {
            let (tokens, token) = refreshable(target, grants).await?;
            grants.spare_tokens.replace(Some(tokens));
            Some(token)
        }
        Err(_) => None,
    };
    let credential = token.as_deref().map_or(
        Credential::Own(grants.provider.scope.as_deref()),
        Credential::RefreshToken,
    );
    let answer = impostor
        .ask_with(target, credential, Some("a wrong secret"), |_| {})
        .await?;
    expect(
        !answer.is_served(),
        "the answer to a wrong secret",
        "401 invalid_client",
        "a token",
    )
}

async fn other_client(target: &Target, grants: &Grants) -> Outcome {
    let other = grants.other_client(target).await?;
    let (tokens, token) = refreshable(target, grants).await?;
    grants.spare_tokens.replace(Some(tokens));
    expect_no_token(
        &refresh(target, &other, &token, "another client").await?,
        "another client's refresh token",
    )
}

async fn rotation(target: &Target, grants: &Grants) -> Outcome {
    skip_unless(
        grants.client.secret.is_none(),
        "the client has a secret, so its tokens need not rotate",
    )?;
    let (_, old) = refreshable(target, grants).await?;
    let second = refresh(target, &grants.client, &old, "first use")
        .await?
        .tokens()
        .prerequisite()?;
    grants.spare_tokens.replace(Some(second.clone()));
    expect(
        refresh_token(&second)? != old,
        "the refresh token, once used",
        "a new one",
        "the same",
    )?;
    // A server may keep the old one until its successor is used, in case that was lost on its way.
    let third = refresh(
        target,
        &grants.client,
        refresh_token(&second)?,
        "its successor",
    )
    .await?;
    grants
        .spare_tokens
        .replace(Some(third.tokens().prerequisite()?));
    target
        .settle_sign_in(async |_| {
            expect_no_token(
                &refresh(target, &grants.client, &old, "the old token").await?,
                "a refresh token that was replaced",
            )
        })
        .await
}

async fn revocation(target: &Target, grants: &Grants) -> Outcome {
    skip_unless(
        grants.provider.offers("revocation_endpoint"),
        "the server offers no revocation",
    )?;
    let tokens = grants.tokens(target).await?;
    if let Some(token) = &tokens.refresh {
        let reply = grants.client.revoke(target, token, "refresh_token").await?;
        expect(
            reply.is_success(),
            "the answer to the revocation",
            "200",
            reply.summary(),
        )
        .under(REFUSED)?;
        // Using it would replace it, after which it is refused for another reason.
        let current = RefCell::new(token.clone());
        let is_dead = async |_| {
            let token = current.borrow().clone();
            let answer = refresh(target, &grants.client, &token, "the revoked token").await?;
            current.replace(
                answer
                    .tokens()
                    .ok()
                    .and_then(|it| it.refresh)
                    .unwrap_or(token),
            );
            expect_no_token(&answer, "a refresh token that was revoked")
        };
        target.settle_sign_in(is_dead).await?;
    }
    // A server need not be able to revoke access tokens, if it says so.
    if !grants
        .client
        .revoke(target, &tokens.access, "access_token")
        .await?
        .is_success()
    {
        return skip_unless(
            tokens.refresh.is_some(),
            "the server does not revoke access tokens",
        );
    }
    let is_dead = async |_| {
        expect(
            !admits(target, &tokens.access, "the revoked token").await?,
            "the answer to a revoked access token",
            "401",
            "the same as before",
        )
    };
    target
        .settle_sign_in(is_dead)
        .await
        .under(ACCESS_TOKEN_LIVES_ON)
}

async fn other_resource(target: &Target, grants: &Grants) -> Outcome {
    const REMARK: &str = "for another resource";
    let mut client = grants.client.clone();
    // It is only named, and never requested.
    client.resource = Some("https://other.mcp-conform.invalid/mcp".into());
    let code = match grants.listener() {
        Ok(listener) => {
            let request = Authorization::new(target, &grants.provider, &client, &listener.uri)
                .prerequisite()?;
            let redirect = grants
                .try_for_a_redirect(target, listener, &request, REMARK, true)
                .await?;
            match redirect.and_then(|redirect| request.code_in(&redirect)) {
                None => return Ok(()),
                code => code,
            }
        }
        Err(_) => None,
    };
    let credential = code.as_ref().map_or(
        Credential::Own(grants.provider.scope.as_deref()),
        Credential::Code,
    );
    let Ok(tokens) = client
        .ask_with(target, credential, Some(REMARK), |_| {})
        .await?
        .tokens()
    else {
        return Ok(());
    };
    expect(
        !admits(target, &tokens.access, "that token").await?,
        "the answer to a token for another resource",
        "401",
        "the same as to its own",
    )
}
