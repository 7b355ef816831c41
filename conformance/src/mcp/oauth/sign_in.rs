//! Gets the token of a run, step by step, and remembers how each step went.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::{Mutex, OnceCell};
use tokio::time::sleep;

use super::documents::is_only_for_machines;
use super::saved::{self, Grant};
use super::{
    Authorization, Client, Code, Credential, FirstAnswer, Listener, Provider, Tokens,
    ask_for_consent, renewal,
};
use crate::config::{GrantType, SignIn};
use crate::engine::{Run, Target};
use crate::model::{Exchange, Outcome, Stop};
use crate::secret::Secret;

/// A store of tokens may need a moment to show a new one.
const PAUSES: [Duration; 3] = [
    Duration::ZERO,
    Duration::from_millis(200),
    Duration::from_secs(1),
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Discovery,
    Registration,
    /// The harness goes on with an answer that stricter clients refuse, so its shape is a step apart.
    RegistrationShape,
    Authorization,
    Token,
    TokenShape,
    FirstUse,
    Refresh,
}

#[derive(Default)]
pub(super) struct State {
    first: OnceCell<Outcome>,
    steps: RefCell<HashMap<Step, (Outcome, Vec<Exchange>)>>,
    /// It is locked while it is being renewed.
    pub(super) grant: Mutex<Option<Grant>>,
    /// Whether the grant is the one in the user's file, which must then follow it.
    pub(super) is_saved: Cell<bool>,
}

pub(crate) fn settings(target: &Target) -> Outcome<&SignIn> {
    target
        .config()
        .oauth
        .as_ref()
        .ok_or_else(|| Stop::skip("needs --oauth"))
}

/// Signs in once, if the run asks for that. A violation is the server's fault.
pub(crate) async fn sign_in(run: &Rc<Run>) -> Outcome {
    if run.config.oauth.is_none() {
        return Ok(());
    }
    let state = run.state::<State>();
    let first = async || {
        let grant = match saved_grant(run).await? {
            Some(grant) => grant,
            None => new_grant(run).await?,
        };
        *state.grant.lock().await = Some(grant);
        Ok(())
    };
    Box::pin(state.first.get_or_init(first)).await.clone()
}

pub(crate) async fn current_grant(run: &Run) -> Option<Grant> {
    run.state::<State>().grant.lock().await.clone()
}

/// How a step went, with its exchanges put in the case's record.
pub(crate) fn outcome_of(target: &Target, step: Step) -> Outcome {
    settings(target)?;
    let steps = target.run.state::<State>();
    let (outcome, exchanges) = steps
        .steps
        .borrow()
        .get(&step)
        .cloned()
        .ok_or_else(|| Stop::skip("the run did not take this step"))?;
    target.record(exchanges);
    outcome
}

pub(super) async fn step<T>(
    run: &Rc<Run>,
    step: Step,
    work: impl AsyncFnOnce(&Target) -> Outcome<T>,
) -> Outcome<T> {
    let target = run.target(None, None);
    let outcome = Box::pin(work(&target)).await;
    note(
        &target,
        step,
        outcome.as_ref().map(drop).map_err(Stop::clone),
    );
    outcome
}

/// Remembers how a step went, with the exchanges so far. The first violation stays.
pub(super) fn note(target: &Target, step: Step, outcome: Outcome) {
    let state = target.run.state::<State>();
    let mut steps = state.steps.borrow_mut();
    if !matches!(steps.get(&step), Some((Err(Stop::Violation(_)), _))) {
        steps.insert(step, (outcome, target.exchanges.borrow().clone()));
    }
}

pub(super) fn adopt(run: &Run, tokens: &Tokens) {
    run.http.use_grant(Secret::new(&tokens.access));
}

/// `None` if there is none, or if it has ended.
async fn saved_grant(run: &Rc<Run>) -> Outcome<Option<Grant>> {
    let target = run.target(None, None);
    let wants_one = settings(&target)?.grant == GrantType::AuthorizationCode;
    let Some(mut grant) = saved::load(run)?.filter(|_| wants_one) else {
        return Ok(None);
    };
    if renewal::is_due(&grant.tokens) || refusal_of(&target, &grant.tokens).await?.is_some() {
        let Some(token) = &grant.tokens.refresh else {
            return Ok(None);
        };
        let Ok(tokens) = grant
            .client
            .ask(&target, Credential::RefreshToken(token))
            .await?
            .tokens()
        else {
            run.note("The grant from `login` has ended, so this run signed in by itself. Use `login` again.".into());
            return Ok(None);
        };
        grant.tokens = tokens;
        renewal::save(run, &grant);
    }
    run.state::<State>().is_saved.set(true);
    adopt(run, &grant.tokens);
    Ok(Some(grant))
}

pub(super) async fn new_grant(run: &Rc<Run>) -> Outcome<Grant> {
    let target = run.target(None, None);
    let settings = settings(&target)?;
    let provider = step(run, Step::Discovery, Provider::of).await?;
    let grant = match settings.grant {
        GrantType::AuthorizationCode if is_only_for_machines(&provider.metadata) => {
            return Err(Stop::inconclusive(
                "the server offers only client credentials. Pass --grant client-credentials",
            ));
        }
        GrantType::AuthorizationCode => {
            let listener = Listener::bind(settings.redirect_uri.as_ref()).await?;
            let client = step(run, Step::Registration, async |target| {
                Client::for_the_run(target, &provider, Some(&listener.uri)).await
            })
            .await?;
            let code = step(run, Step::Authorization, async |target| {
                authorize(target, &provider, &client, &listener).await
            })
            .await?;
            redeem(run, client, Credential::Code(&code)).await?
        }
        GrantType::ClientCredentials => {
            let client = step(run, Step::Registration, async |target| {
                Client::for_the_run(target, &provider, None).await
            })
            .await?;
            redeem(run, client, Credential::Own(provider.scope.as_deref())).await?
        }
    };
    step(run, Step::FirstUse, async |target| {
        expect_accepted(target, &grant.tokens).await
    })
    .await?;
    adopt(run, &grant.tokens);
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
    let tokens = step(run, Step::Token, ask).await?;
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
async fn refusal_of(target: &Target, tokens: &Tokens) -> Outcome<Option<String>> {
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
