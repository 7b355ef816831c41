//! Gets a new grant, step by step, as a client does.

use std::rc::Rc;
use std::time::Duration;

use tokio::time::sleep;

use super::documents::is_only_for_machines;
use super::saved::Grant;
use super::steps::{self, step};
use super::{
    Authorization, Client, Code, Credential, FirstAnswer, Listener, Provider, Tokens,
    ask_for_consent, settings,
};
use crate::config::GrantType;
use crate::engine::{Run, Target};
use crate::history::Asker;
use crate::model::{Outcome, Stop};

/// A store of tokens may need a moment to show a new one.
const PAUSES: [Duration; 3] = [
    Duration::ZERO,
    Duration::from_millis(200),
    Duration::from_secs(1),
];

pub(super) async fn new_grant(run: &Rc<Run>) -> Outcome<Grant> {
    let target = Target::new(run, Asker::SignIn, None);
    let settings = settings(&target)?;
    let provider = step(run, steps::DISCOVERY, Provider::of).await?;
    let grant = match settings.grant {
        GrantType::AuthorizationCode if is_only_for_machines(&provider.metadata) => {
            return Err(Stop::inconclusive(
                "the server offers only client credentials. Pass --grant client-credentials",
            ));
        }
        GrantType::AuthorizationCode => {
            let listener = Listener::bind(settings.redirect_uri.as_ref()).await?;
            let client = step(run, steps::REGISTRATION, async |target| {
                Client::for_the_run(target, &provider, Some(&listener.uri)).await
            })
            .await?;
            let code = step(run, steps::AUTHORIZATION, async |target| {
                authorize(target, &provider, &client, &listener).await
            })
            .await?;
            redeem(run, client, Credential::Code(&code)).await?
        }
        GrantType::ClientCredentials => {
            let client = step(run, steps::REGISTRATION, async |target| {
                Client::for_the_run(target, &provider, None).await
            })
            .await?;
            redeem(run, client, Credential::Own(provider.scope.as_deref())).await?
        }
    };
    step(run, steps::FIRST_USE, async |target| {
        expect_accepted(target, &grant.tokens).await
    })
    .await?;

    Ok(grant)
}

async fn authorize(
    target: &Target,
    provider: &Provider,
    client: &Client,
    listener: &Listener,
) -> Outcome<Code> {
    let authorization = Authorization::new(target, provider, client, &listener.uri)?;
    let answer = ask_for_consent(target, listener, &authorization, "signing in").await?;
    let has_a_code = answer
        .as_ref()
        .is_ok_and(|redirect| redirect.get("code").is_some());
    let result = match answer {
        Ok(redirect) => authorization.accept(&redirect, provider),
        // A login wall answers 401 or 403 to anyone without a cookie.
        Err(why) => Err(
            match authorization.first_answer(target, "with no cookie").await? {
                FirstAnswer::Refuses {
                    status: 400 | 404 | 405 | 422 | 500,
                    summary,
                } => Stop::violation("the authorization page", "a page to sign in on", summary),
                _ => Stop::inconclusive(why),
            },
        ),
    };
    result.map_err(|stop| match stop {
        Stop::Violation(_) if !has_a_code && is_chosen_by_the_user(target) => {
            doubting_the_settings(&stop)
        }
        stop => stop,
    })
}

async fn redeem(run: &Rc<Run>, client: Client, credential: Credential<'_>) -> Outcome<Grant> {
    let ask = async |target: &Target| {
        let answer = client.ask(target, credential).await?;
        let error = answer.reply.json()["error"].as_str().unwrap_or_default();
        let blames_the_client = answer.reply.status == 401
            || [
                "invalid_client",
                "unauthorized_client",
                "unsupported_grant_type",
                "invalid_scope",
            ]
            .contains(&error);
        answer.tokens().map_err(|stop| {
            if blames_the_client && is_chosen_by_the_user(target) {
                doubting_the_settings(&stop)
            } else {
                stop
            }
        })
    };
    let tokens = step(run, steps::TOKEN, ask).await?;
    Ok(Grant { client, tokens })
}

fn is_chosen_by_the_user(target: &Target) -> bool {
    settings(target).is_ok_and(|it| it.client_id.is_some() || it.scope.is_some())
}

fn doubting_the_settings(stop: &Stop) -> Stop {
    Stop::inconclusive(format!(
        "{}. Check MCP_CLIENT_ID, MCP_CLIENT_SECRET, --scope and --redirect-uri",
        stop.reason()
    ))
}

/// The server's refusal of a handshake with this access token, if it refuses.
pub(super) async fn refusal_of(target: &Target, tokens: &Tokens) -> Outcome<Option<String>> {
    let handshake = target.before_handshake().handshake_request();
    let request = handshake
        .header("authorization", format!("Bearer {}", tokens.access))
        .remark("the new token");
    let reply = target.send(request).await?;
    let is_refused =
        reply.status == 401 || (reply.status == 403 && reply.header("www-authenticate").is_some());
    Ok(is_refused.then(|| reply.summary()))
}

async fn expect_accepted(target: &Target, tokens: &Tokens) -> Outcome {
    let mut last = String::new();
    for pause in PAUSES {
        sleep(pause).await;
        match refusal_of(target, tokens).await? {
            Some(refusal) => last = refusal,
            None => return Ok(()),
        }
    }
    let stop = Stop::violation(
        "the answer to the token that was just issued",
        "a result",
        last,
    );
    Err(if settings(target)?.scope.is_some() {
        doubting_the_settings(&stop)
    } else {
        stop
    })
}
