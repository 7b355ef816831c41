//! Who can redeem a code, and how often.

use std::rc::Rc;

use futures::future::join_all;

use super::grants::{Grants, admits, in_turn};
use crate::engine::Target;
use crate::mcp::oauth::{Code, Credential, Form, TokenReply, settings};
use crate::model::{
    Consequence, Except, Exception, NOBODY, Outcome, Stop, expect, harm, risk, skip_unless, worst,
};

const STOLEN_CODE: Consequence = harm(
    "Whoever sees a code, in a log or on its way to the client, gets the user's tokens.",
    "Keep the challenge with the code, and refuse a verifier that is missing or does not hash to it.",
);

const IN_A_RACE: Exception = Exception::new(
    "it works twice only if both requests arrive at once",
    risk(
        &[],
        "Whoever overhears a token request, and is quick, gets tokens beside the client, and nobody notices.",
        "Delete the code in the same step in which you read it, as with `DELETE ... RETURNING`.",
    ),
);
const RACERS: usize = 4;

cases! { Appends:
    "oauth/code/not-a-bearer" => in_turn(not_a_bearer),
        must "AUTH-02": "A code is not accepted as a bearer token.",
        hurts(harm(
            "Whoever sees a code, in a log or a browser's history, gets in with no verifier.",
            "Keep codes and tokens apart, or check the token's type."));
    "oauth/pkce/wrong-verifier" => refused(Misuse::WrongVerifier),
        must "AUTH-18": "A code is not redeemed with another verifier.", hurts(STOLEN_CODE);
    "oauth/pkce/missing-verifier" => refused(Misuse::NoVerifier),
        must "AUTH-18": "A code is not redeemed without its verifier.", hurts(STOLEN_CODE);
    "oauth/code/other-client" => refused(Misuse::OtherClient),
        must "AUTH-25": "A code is not redeemed by another client.",
        hurts(harm(
            "One client gets tokens that the user approved for another.",
            "Keep the client with the code, and compare it at the token endpoint."));
    "oauth/code/other-redirect" => refused(Misuse::OtherRedirect),
        must "AUTH-25": "A code is not redeemed with another `redirect_uri` than it was sent to.",
        hurts(risk(&[],
            "A code that was sent to one of a client's addresses can be used at another. Only PKCE then stands in the way.",
            "Keep the redirect with the code, and compare it at the token endpoint if it is sent."));
    "oauth/token/error-shape" => in_turn(error_shape),
        must "AUTH-24": "The token endpoint refuses with 400 or 401, and JSON that has `error`.",
        hurts(risk(&[],
            "Clients cannot tell a dead grant from an outage, and keep retrying in place of signing in again.",
            "Answer with 400 and `{\"error\": \"invalid_grant\"}`."));
    "oauth/token/no-store" => in_turn(no_store),
        must "AUTH-24": "An answer with tokens has `Cache-Control: no-store`.", hurts(NOBODY);
    "oauth/code/single-use" => in_turn(single_use),
        must "AUTH-25": "A code works once.",
        hurts(harm(
            "A token request that was logged or overheard can be sent again, for new tokens.",
            "Delete the code in the same step in which you read it.")),
        except(&[IN_A_RACE]);
}

#[derive(Clone, Copy, PartialEq)]
enum Misuse {
    WrongVerifier,
    NoVerifier,
    OtherClient,
    OtherRedirect,
}

impl Misuse {
    fn remark(self) -> &'static str {
        match self {
            Self::WrongVerifier => "its challenge as the verifier",
            Self::NoVerifier => "no verifier",
            Self::OtherClient => "another client",
            Self::OtherRedirect => "another redirect",
        }
    }

    async fn send(self, target: &Target, grants: &Grants, code: &Code) -> Outcome<TokenReply> {
        let client = match self {
            Self::OtherClient => grants.other_client(target).await?,
            _ => Rc::new(grants.client.clone()),
        };
        let change = |form: &mut Form| match self {
            // Of all wrong verifiers, the challenge is the one that an eavesdropper has.
            Self::WrongVerifier => drop(form.insert("code_verifier".into(), code.challenge())),
            Self::NoVerifier => drop(form.remove("code_verifier")),
            Self::OtherClient => {}
            Self::OtherRedirect => drop(form.insert(
                "redirect_uri".into(),
                format!("{}-other", code.redirect_uri),
            )),
        };
        client
            .ask_with(target, Credential::Code(code), Some(self.remark()), change)
            .await
    }
}

/// Tries every misuse on one code, and then redeems it. If that fails, the first refusal spent the
/// code and the later ones showed nothing, so they get another.
async fn misuses(target: &Target, grants: &Grants) -> Outcome<Rc<Vec<(Misuse, TokenReply)>>> {
    let try_all = async |target: &Target| {
        let mut pending = vec![Misuse::WrongVerifier, Misuse::NoVerifier];
        pending.extend(
            grants
                .other_client(target)
                .await
                .is_ok()
                .then_some(Misuse::OtherClient),
        );
        pending.push(Misuse::OtherRedirect);
        let mut answers = Vec::new();
        while !pending.is_empty() {
            let (code, mut tried) = (grants.code(target).await?, Vec::<(_, TokenReply)>::new());
            let is_served =
                |tried: &[(_, TokenReply)]| tried.iter().any(|(_, answer)| answer.is_served());
            for &misuse in &pending {
                if !is_served(&tried) {
                    tried.push((misuse, misuse.send(target, grants, &code).await?));
                }
            }
            if !is_served(&tried) && !grants.redeem(target, Some(code)).await?.is_served() {
                tried.truncate(1);
            }
            pending.drain(..tried.len());
            answers.extend(tried);
        }
        Ok(answers)
    };
    target.once(try_all).await
}

pub(super) fn expect_no_token(answer: &TokenReply, to: &str) -> Outcome {
    expect(
        !answer.is_served(),
        format!("the answer to {to}"),
        "400 invalid_grant",
        "a token",
    )
}

async fn refused(target: &Target, misuse: Misuse) -> Outcome {
    in_turn(target, async |target, grants| {
        let answers = misuses(target, grants).await?;
        let answer = answers.iter().find(|(tried, _)| *tried == misuse);
        let (_, answer) =
            answer.ok_or_else(|| Stop::skip("a second client cannot register itself"))?;
        expect_no_token(answer, &format!("a code with {}", misuse.remark()))
    })
    .await
}

async fn error_shape(target: &Target, grants: &Grants) -> Outcome {
    let answers = misuses(target, grants).await?;
    let refusals: Vec<_> = answers
        .iter()
        .filter(|(_, answer)| !answer.is_served())
        .collect();
    skip_unless(!refusals.is_empty(), "the token endpoint refused nothing")?;
    worst(refusals.iter().map(|(misuse, TokenReply { reply, .. })| {
        let is_standard = matches!(reply.status, 400 | 401) && reply.json()["error"].is_string();
        expect(
            is_standard,
            format!("the answer to a code with {}", misuse.remark()),
            "400 and JSON with `error`",
            reply.summary(),
        )
    }))
}

async fn no_store(target: &Target, grants: &Grants) -> Outcome {
    let reply = grants.redemption(target).await?.1.reply;
    let value = reply.header("cache-control").unwrap_or("no such header");
    expect(
        value.to_ascii_lowercase().contains("no-store"),
        "Cache-Control",
        "no-store",
        value,
    )
}

async fn single_use(target: &Target, grants: &Grants) -> Outcome {
    grants.listener()?;
    let code = grants
        .redemption(target)
        .await?
        .0
        .ok_or_else(|| Stop::skip("no code was redeemed"))?;
    let again = grants
        .client
        .ask_with(
            target,
            Credential::Code(&code),
            Some("the same code again"),
            |_| {},
        )
        .await?;
    expect_no_token(&again, "a code that was already redeemed")?;
    if !settings(target)?.is_automatic() {
        return Ok(());
    }
    let code = grants.code(target).await?;
    let redeem = async |_| {
        grants
            .client
            .ask_with(target, Credential::Code(&code), Some("at once"), |_| {})
            .await
    };
    // A loser may crash, which gives nobody a token.
    let answers = join_all((0..RACERS).map(redeem)).await;
    let served = answers.iter().flatten().filter(|it| it.is_served()).count();
    expect(
        served <= 1,
        format!("tokens for one code, in {RACERS} requests at once"),
        1,
        served,
    )
    .under(IN_A_RACE)
}

async fn not_a_bearer(target: &Target, grants: &Grants) -> Outcome {
    let code = grants.code(target).await?;
    let is_admitted = admits(target, &code.code, "a code").await?;
    grants.spare_code.replace(Some(code));
    expect(
        !is_admitted,
        "the answer to a code",
        "401",
        "the same as to an access token",
    )
}
