//! Keeps the token of a sign-in working for as long as the run lasts.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use super::saved::{self, Grant};
use super::sign_in::{State, Step, adopt, new_grant, step};
use super::{Credential, Tokens};
use crate::engine::{Run, Target};
use crate::mcp::health;
use crate::model::{Outcome, Stop};
use crate::secret::Token;
use crate::transport::{Reply, Request, Trouble};

const LONGEST_MARGIN: Duration = Duration::from_secs(30);
/// A server may answer some request with 401 whatever the token.
const MAX_FUTILE_RENEWALS: usize = 3;

#[derive(Default)]
struct Renewals {
    futile: Cell<usize>,
    may_be_revoked: Cell<bool>,
}

/// Says that the run's own grant may now end through no fault of the server's.
pub(crate) fn expect_revocations(run: &Run) {
    run.state::<Renewals>().may_be_revoked.set(true);
}

pub(super) fn is_due(tokens: &Tokens) -> bool {
    let lifetime = tokens
        .lifetime
        .filter(|seconds| *seconds > 0)
        .map(Duration::from_secs);
    lifetime.is_some_and(|lifetime| tokens.age() > lifetime - (lifetime / 3).min(LONGEST_MARGIN))
}

/// The sign-in's access token, renewed first if it is near its end. Empty with no sign-in.
pub(crate) async fn current_token(run: &Rc<Run>) -> Result<String, Trouble> {
    Box::pin(renew_if(run, is_due)).await
}

/// Does `send` with a token that is current. After a 401 it renews the token and sends again, as
/// clients do. That holds for a write too, which a 401 says was not carried out.
pub(crate) async fn renewing(
    run: &Rc<Run>,
    request: &Request,
    mut send: impl AsyncFnMut() -> Result<Reply, Trouble>,
) -> Result<Reply, Trouble> {
    if run.config.oauth.is_none() || request.token != Some(Token::Read) {
        return send().await;
    }
    let used = current_token(run).await?;
    let reply = send().await?;
    let renewals = run.state::<Renewals>();
    if reply.status != 401 || renewals.futile.get() >= MAX_FUTILE_RENEWALS {
        return Ok(reply);
    }
    Box::pin(renew_if(run, |tokens| tokens.access == used)).await?;
    let reply = send().await?;
    renewals
        .futile
        .update(|count| count + usize::from(reply.status == 401));
    Ok(reply)
}

/// Returns the access token that is then in use.
async fn renew_if(run: &Rc<Run>, is_needed: impl Fn(&Tokens) -> bool) -> Result<String, Trouble> {
    let state = run.state::<State>();
    let mut current = state.grant.lock().await;
    let Some(grant) = current.as_mut() else {
        return Ok(String::new());
    };
    if is_needed(&grant.tokens) {
        health::ensure_usable(run, &Request::new(http::Method::GET))?;
        *grant = renew(run, grant).await.map_err(|stop| {
            health::stop(
                run,
                Trouble::SignInFailed(format!(
                    "its token ran out, and could not be renewed: {}",
                    stop.reason()
                )),
            )
        })?;
    }
    Ok(grant.tokens.access.clone())
}

async fn renew(run: &Rc<Run>, grant: &Grant) -> Outcome<Grant> {
    let state = run.state::<State>();
    let refresh = async |target: &Target| {
        let token = grant
            .tokens
            .refresh
            .as_ref()
            .ok_or_else(|| Stop::skip("the server gave no refresh token"))?;
        let tokens = grant
            .client
            .ask(target, Credential::RefreshToken(token))
            .await?
            .tokens();
        let is_excused = state.is_saved.get() || run.state::<Renewals>().may_be_revoked.get();
        tokens.map_err(|stop| {
            if is_excused {
                Stop::skip(stop.reason())
            } else {
                stop
            }
        })
    };
    match step(run, Step::Refresh, refresh).await {
        Ok(tokens) => {
            let renewed = Grant {
                client: grant.client.clone(),
                tokens,
            };
            adopt(run, &renewed.tokens);
            if state.is_saved.get() {
                save(run, &renewed);
            }
            Ok(renewed)
        }
        Err(_)
            if run
                .config
                .oauth
                .as_ref()
                .is_some_and(|it| it.is_automatic()) =>
        {
            state.is_saved.set(false);
            new_grant(run).await
        }
        Err(stop) => Err(stop),
    }
}

/// The old refresh token may be dead now, so the file follows at once.
pub(super) fn save(run: &Run, grant: &Grant) {
    if let Some(path) = saved::path(&run.config)
        && let Err(error) = saved::store(&path, grant)
    {
        run.note(format!(
            "The renewed grant could not be saved in {}: {error}.",
            path.display()
        ));
    }
}
