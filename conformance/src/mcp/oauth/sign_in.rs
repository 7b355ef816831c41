//! Gives the connection the token of a sign-in, and a way to renew it.

use std::rc::{Rc, Weak};
use std::time::{Duration, SystemTime};

use futures::future::LocalBoxFuture;

use super::grant::{new_grant, refusal_of};
use super::saved::{self, Grant};
use super::steps::{self, step};
use super::{Credential, Tokens, settings};
use crate::config::GrantType;
use crate::connection::{Bearer, Renew};
use crate::engine::{Run, Target};
use crate::history::Asker;
use crate::model::{Outcome, Stop};
use crate::secret::Secret;
use crate::transport::Trouble;

const LONGEST_MARGIN: Duration = Duration::from_secs(30);

/// Signs in, if the run asks for that. A violation is the server's fault.
pub(crate) async fn sign_in(run: &Rc<Run>) -> Outcome<Option<Grant>> {
    if run.config.oauth.is_none() {
        return Ok(None);
    }
    let (grant, is_saved) = match Box::pin(saved_grant(run)).await? {
        Some(grant) => (grant, true),
        None => (Box::pin(new_grant(run)).await?, false),
    };
    let renewal = Renewal {
        run: Rc::downgrade(run),
        grant: grant.clone(),
        is_saved,
    };
    let tokens = run.connection.tokens();
    tokens
        .sign_in(bearer(&grant.tokens), Box::new(renewal))
        .await;
    Ok(Some(grant))
}

fn bearer(tokens: &Tokens) -> Bearer {
    let lifetime = tokens
        .lifetime
        .filter(|seconds| *seconds > 0)
        .map(Duration::from_secs);
    let in_use = lifetime.map(|time| time - (time / 3).min(LONGEST_MARGIN));
    Bearer {
        secret: Secret::new(&tokens.access),
        renew_at: in_use.and_then(|time| (SystemTime::now() - tokens.age()).checked_add(time)),
    }
}

/// `None` if there is none, or if it has ended.
async fn saved_grant(run: &Rc<Run>) -> Outcome<Option<Grant>> {
    let target = Target::new(run, Asker::SignIn, None);
    let wants_one = settings(&target)?.grant == GrantType::AuthorizationCode;
    let Some(mut grant) = saved::load(run)?.filter(|_| wants_one) else {
        return Ok(None);
    };
    let is_due = bearer(&grant.tokens)
        .renew_at
        .is_some_and(|at| at < SystemTime::now());
    if is_due || refusal_of(&target, &grant.tokens).await?.is_some() {
        let Some(token) = &grant.tokens.refresh else {
            return Ok(None);
        };
        let answer = grant
            .client
            .ask(&target, Credential::RefreshToken(token))
            .await?;
        let Ok(tokens) = answer.tokens() else {
            run.note("The grant from `login` has ended, so this run signed in by itself. Use `login` again.".into());
            return Ok(None);
        };
        grant.tokens = tokens;
        save(run, &grant);
    }
    Ok(Some(grant))
}

struct Renewal {
    run: Weak<Run>,
    grant: Grant,
    /// Whether the grant is the one in the user's file, which must then follow it.
    is_saved: bool,
}

impl Renew for Renewal {
    fn renew(&mut self) -> LocalBoxFuture<'_, Result<Bearer, Trouble>> {
        Box::pin(async {
            self.refresh().await.map_err(|stop| {
                let why = stop.reason();
                Trouble::SignInFailed(format!(
                    "its token ran out, and could not be renewed: {why}"
                ))
            })?;
            Ok(bearer(&self.grant.tokens))
        })
    }
}

impl Renewal {
    async fn refresh(&mut self) -> Outcome {
        let run = self
            .run
            .upgrade()
            .ok_or_else(|| Stop::skip("the run is over"))?;
        let refresh = async |target: &Target| {
            let token = self.grant.tokens.refresh.as_ref();
            let token = token.ok_or_else(|| Stop::skip("the server gave no refresh token"))?;
            let answer = self
                .grant
                .client
                .ask(target, Credential::RefreshToken(token))
                .await?;
            match answer.tokens() {
                Err(stop) if self.is_saved || may_be_revoked(target) => {
                    Err(Stop::skip(stop.reason()))
                }
                tokens => tokens,
            }
        };
        match step(&run, steps::REFRESH, refresh).await {
            Ok(tokens) => self.grant.tokens = tokens,
            Err(_)
                if run
                    .config
                    .oauth
                    .as_ref()
                    .is_some_and(|it| it.is_automatic()) =>
            {
                self.is_saved = false;
                self.grant = new_grant(&run).await?;
            }
            Err(stop) => return Err(stop),
        }
        if self.is_saved {
            save(&run, &self.grant);
        }
        Ok(())
    }
}

/// Cases that misuse the grants of the run's own client may rightly end the run's grant too.
fn may_be_revoked(target: &Target) -> bool {
    let mut entries = target.run.history().entries();
    settings(target).is_ok_and(|it| it.client_id.is_some())
        && entries.any(|it| it.request.is_confidential && matches!(it.asker, Asker::Case { .. }))
}

/// The old refresh token may be dead now, so the file follows at once.
fn save(run: &Run, grant: &Grant) {
    if let Some(path) = saved::path(&run.config)
        && let Err(error) = saved::store(&path, grant)
    {
        run.note(format!(
            "The renewed grant could not be saved in {}: {error}.",
            path.display()
        ));
    }
}
