//! Gets a new grant, step by step, as a client does.

use std::rc::Rc;
use std::time::Duration;

use tokio::time::sleep;

use super::documents::is_only_for_machines;
use super::saved::{Grant, Registration};
use super::steps::{self, note, step};
use super::{
    Authorization, Code, Credential, FirstAnswer, Listener, OAuthClient, PROMISED_ISSUER, Provider,
    Tokens, ask_for_consent, settings,
};
use crate::config::{GrantType, SignIn};
use crate::engine::{Run, Target};
use crate::history::Asker;
use crate::model::{Except, Outcome, Stop};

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
        GrantType::AuthorizationCode => match with_the_kept_client(&target, &provider).await {
            Some(grant) => grant?,
            None => with_a_new_client(run, &provider, settings).await?,
        },
        GrantType::ClientCredentials => {
            let client = step(run, steps::REGISTRATION, async |target| {
                OAuthClient::for_the_run(target, &provider, None).await
            })
            .await?;
            let own = Credential::Own(provider.scope.as_deref());
            step(run, steps::TOKEN, async |target| {
                redeem(target, client, own).await
            })
            .await?
        }
    };
    step(run, steps::FIRST_USE, async |target| {
        expect_accepted(target, &grant.tokens).await
    })
    .await?;

    Ok(grant)
}

async fn with_a_new_client(
    run: &Rc<Run>,
    provider: &Provider,
    settings: &SignIn,
) -> Outcome<Grant> {
    let listener = Listener::bind(settings.redirect_uri.as_ref()).await?;
    let deletions = run.at_the_end.borrow().len();
    let register = async |target: &Target| {
        OAuthClient::for_the_run(target, provider, Some(&listener.uri)).await
    };
    let client = step(run, steps::REGISTRATION, register).await?;
    // A flawed answer has to be seen by the next run too.
    let shapes = run
        .history()
        .observations
        .of((steps::REGISTRATION_SHAPE, None));
    if shapes.first().is_some_and(|it| it.outcome.is_ok())
        && run.at_the_end.borrow().len() == deletions
    {
        let (redirect_uri, scope) = (listener.uri.clone(), provider.scope.clone());
        Registration {
            client: client.clone(),
            redirect_uri,
            scope,
        }
        .keep(run);
    }
    let code = step(run, steps::AUTHORIZATION, async |target| {
        authorize(target, provider, &client, &listener).await
    })
    .await?;
    step(run, steps::TOKEN, async |target| {
        redeem(target, client.clone(), Credential::Code(&code)).await
    })
    .await
}

/// Providers cap their clients, so one that cannot be deleted is used again. `None` if there is
/// none, or if the server may have forgotten it, which is no fault.
async fn with_the_kept_client(target: &Target, provider: &Provider) -> Option<Outcome<Grant>> {
    let (run, settings) = (&target.run, settings(target).ok()?);
    let Registration {
        client,
        redirect_uri,
        scope,
    } = Registration::load(run)?;
    let is_the_same = settings.client_id.is_none()
        && (&scope, &client.resource) == (&provider.scope, &provider.resource)
        && provider
            .endpoint(target, "token_endpoint")
            .is_ok_and(|it| it == client.token_endpoint)
        && settings
            .redirect_uri
            .as_ref()
            .is_none_or(|it| *it == redirect_uri);
    let listener = Listener::bind(Some(is_the_same.then_some(&redirect_uri)?))
        .await
        .ok()?;
    let request = Authorization::new(target, provider, &client, &listener.uri).ok()?;
    if let FirstAnswer::Refuses {
        status: 400 | 404 | 422 | 500,
        ..
    } = request.first_answer(target, "the kept client").await.ok()?
    {
        return None;
    }
    let code = match authorize(target, provider, &client, &listener).await {
        // Whoever refused, or was not there, is not asked a second time.
        Err(stop @ Stop::Inconclusive(_)) if !settings.is_automatic() => return Some(Err(stop)),
        code => code.ok()?,
    };
    let grant = redeem(target, client, Credential::Code(&code)).await.ok()?;
    for id in [steps::AUTHORIZATION, steps::TOKEN] {
        note(target, id, Ok(()));
    }
    Some(Ok(grant))
}

async fn authorize(
    target: &Target,
    provider: &Provider,
    client: &OAuthClient,
    listener: &Listener,
) -> Outcome<Code> {
    let authorization = Authorization::new(target, provider, client, &listener.uri)?;
    let answer = ask_for_consent(target, listener, &authorization, "signing in").await?;
    let has_a_code = answer
        .as_ref()
        .is_ok_and(|redirect| redirect.get("code").is_some());
    let result = match answer {
        Ok(redirect) => {
            if has_a_code && provider.promises_the_issuer() && redirect.get("iss").is_none() {
                // Older clients go on, and so does the harness.
                let missing = Stop::violation("`iss` in the redirect", "the issuer", "nothing");
                note(
                    target,
                    steps::AUTHORIZATION,
                    Err(missing).under(PROMISED_ISSUER),
                );
            }
            authorization.accept(&redirect, provider)
        }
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

async fn redeem(
    target: &Target,
    client: OAuthClient,
    credential: Credential<'_>,
) -> Outcome<Grant> {
    let answer = client.ask(target, credential).await?;
    let error = answer.reply.json()["error"].as_str().unwrap_or_default();
    let of_the_client = [
        "invalid_client",
        "unauthorized_client",
        "unsupported_grant_type",
        "invalid_scope",
        "invalid_target",
        "access_denied",
    ];
    let blames_the_client = answer.reply.status == 401 || of_the_client.contains(&error);
    match answer.tokens() {
        Err(stop) if blames_the_client && is_chosen_by_the_user(target) => {
            Err(doubting_the_settings(&stop))
        }
        tokens => Ok(Grant {
            client,
            tokens: tokens?,
        }),
    }
}

fn is_chosen_by_the_user(target: &Target) -> bool {
    settings(target)
        .is_ok_and(|it| it.client_id.is_some() || it.scope.is_some() || it.audience.is_some())
}

fn doubting_the_settings(stop: &Stop) -> Stop {
    Stop::inconclusive(format!(
        "{}. Check MCP_CLIENT_ID, MCP_CLIENT_SECRET, --scope and --redirect-uri. Some providers, such as Auth0, also need --audience",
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
