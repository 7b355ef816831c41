//! Finds out whether the target can be tested, and which revisions it speaks.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::rc::Rc;
use std::time::Duration;

use futures::future::join_all;
use http::Method;
use serde_json::Value;
use tokio::time::sleep;

use super::health::{self, Control};
use super::send::trouble_in;
use super::{close_sessions, oauth, untestable};
use crate::engine::{Run, Target};
use crate::model::{Outcome, Revision, Stop, all};
use crate::secret::Token;
use crate::transport::{Reply, Request, Trouble};

/// Until something has been answered there is no control, so trouble gets only these two repeats.
const PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(900)];

#[derive(Default)]
struct Spoken(RefCell<Vec<Revision>>);

impl Target {
    /// Every revision that the server was found to speak, oldest first.
    pub fn spoken_revisions(&self) -> Vec<Revision> {
        self.run.state::<Spoken>().0.borrow().clone()
    }

    pub(crate) fn is_on_newest_revision(&self) -> bool {
        self.revision == self.tested_revisions().next_back()
    }

    /// Whether this is the last of the run's revisions that has `initialize`.
    pub(crate) fn is_on_newest_legacy_revision(&self) -> bool {
        self.revision == self.tested_revisions().rfind(|it| !it.is_modern())
    }

    fn tested_revisions(&self) -> impl DoubleEndedIterator<Item = Revision> {
        let wanted = &self.config().revisions;
        let spoken = self.spoken_revisions().into_iter();
        spoken.filter(|revision| wanted.is_empty() || wanted.contains(revision))
    }
}

/// What came of the handshake on one revision.
pub(super) struct Handshake {
    revision: Revision,
    pub(super) result: Result<Rc<Reply>, Trouble>,
    trouble: Option<Trouble>,
}

impl Handshake {
    async fn on(run: &Rc<Run>, revision: Revision, token: Token) -> Outcome<Self> {
        let target = run.target(None, Some(revision));
        target.forget_handshake(token);
        let result = target.handshake_reply(token).await?;
        let request = target.before_handshake_as(token).handshake_request();
        let trouble = trouble_in(&result.clone().map(Rc::unwrap_or_clone), &request);
        Ok(Self {
            revision,
            result,
            trouble,
        })
    }

    fn is_spoken(&self) -> bool {
        self.result
            .as_ref()
            .is_ok_and(|reply| speaks(self.revision, reply))
    }

    fn may_pass(&self) -> bool {
        self.trouble.as_ref().is_some_and(Trouble::may_pass)
    }

    /// The trouble that leaves open whether the revision is spoken, though it was asked again.
    fn doubt(&self) -> Option<&Trouble> {
        self.trouble.as_ref().filter(|trouble| match trouble {
            Trouble::ServerError { .. } | Trouble::TokenRejected { .. } => false,
            // An older server may choke on a probe for an era that it does not know.
            Trouble::Reset { .. }
            | Trouble::TimedOut(_)
            | Trouble::Gateway { .. }
            | Trouble::Exited { .. } => !self.revision.is_modern(),
            _ => true,
        })
    }
}

/// Fails with the one message that explains why no case can run.
pub(crate) async fn reach(run: &Rc<Run>) -> Outcome {
    let (target, request) = (run.target(None, None), Request::new(Method::GET));
    let mut result = target.try_send(&request).await;
    for pause in PAUSES {
        if trouble_in(&result, &request).is_some_and(|trouble| trouble.may_pass()) {
            sleep(pause).await;
            result = target.try_send(&request).await;
        }
    }
    let reply = result?;
    if Trouble::in_reply(&reply, &request).is_none() {
        health::set_control(run, Control::Get);
    }
    let location = reply
        .header("location")
        .and_then(|location| run.config.url.join(location).ok());
    let is_elsewhere = location.is_some_and(|url| url.origin() != run.config.url.origin());
    if is_elsewhere && (300..400).contains(&reply.status) {
        return Err(Stop::inconclusive(reply.obstacle()));
    }
    Ok(())
}

/// Returns the revisions to test, oldest first, or the one message that explains why there is none.
pub(crate) async fn discover(run: &Rc<Run>) -> Outcome<Vec<Revision>> {
    let (config, token) = (&run.config, run.config.main_token());
    oauth::sign_in(run)
        .await
        .map_err(|stop| Stop::from(Trouble::SignInFailed(stop.reason())))?;
    let mut handshakes = match run.stdio {
        Some(_) => first_handshakes_over_stdio(run).await?,
        None => first_handshakes(run).await?,
    };
    let Some(control) = handshakes.iter().rfind(|handshake| handshake.is_spoken()) else {
        return Err(Stop::Inconclusive(
            untestable::explain(run, &handshakes).await,
        ));
    };
    if run.stdio.is_none() {
        health::set_control(run, Control::Handshake(control.revision));
    }
    for handshake in handshakes
        .iter_mut()
        .filter(|handshake| handshake.may_pass())
    {
        *handshake = Handshake::on(run, handshake.revision, token).await?;
    }

    let is_wanted =
        |revision: &Revision| config.revisions.is_empty() || config.revisions.contains(revision);
    let is_any_wanted_spoken = handshakes
        .iter()
        .any(|it| is_wanted(&it.revision) && it.is_spoken());
    if let Some(refused) = handshakes
        .iter_mut()
        .rfind(|it| is_wanted(&it.revision))
        .filter(|_| !is_any_wanted_spoken && run.stdio.is_none())
    {
        // A server with room for one client may have given it to another revision's handshake.
        close_sessions(run).await;
        *refused = Handshake::on(run, refused.revision, token).await?;
    }
    // Leaving a revision out in silence would pass what was never tested.
    let mut wanted = handshakes
        .iter()
        .filter(|handshake| is_wanted(&handshake.revision));
    if let Some(trouble) = wanted.find_map(Handshake::doubt) {
        return Err(match trouble {
            Trouble::Exited { .. } => Stop::inconclusive(format!(
                "a second copy of the server, for another revision, did not start. If only one can run at a time, choose one with --revision. In that copy, {trouble}"
            )),
            _ => trouble.clone().into(),
        });
    }
    let spoken = handshakes.iter().filter(|handshake| handshake.is_spoken());
    let spoken: Vec<_> = spoken.map(|handshake| handshake.revision).collect();
    run.state::<Spoken>().0.replace(spoken.clone());

    let chosen: Vec<_> = spoken.iter().copied().filter(is_wanted).collect();
    let Some(&newest) = chosen.last() else {
        let (wanted, spoken) = (Revision::join(&config.revisions), Revision::join(&spoken));
        return Err(Stop::inconclusive(format!(
            "the server does not speak {wanted}. It speaks {spoken}"
        )));
    };
    if token == Token::Read && config.write_token.is_some() {
        let reply = match Handshake::on(run, newest, Token::Write).await?.result {
            // That is a finding, for which the cases have to run.
            Err(Trouble::NoRoomForAClient { .. }) => return Ok(chosen),
            reply => reply?,
        };
        if matches!(reply.status, 401 | 403) {
            return Err(Stop::Inconclusive(untestable::rejection(
                run,
                Token::Write,
                &reply,
            )));
        }
    }
    Ok(chosen)
}

/// Tries every revision, and again while none is spoken and some trouble may yet pass.
async fn first_handshakes(run: &Rc<Run>) -> Outcome<Vec<Handshake>> {
    let token = run.config.main_token();
    let try_all = async || {
        let handshakes = Revision::ALL
            .iter()
            .map(|&revision| Handshake::on(run, revision, token));
        all(join_all(handshakes).await)
    };
    let mut handshakes = try_all().await?;
    for (repeats, pause) in PAUSES.into_iter().enumerate() {
        let are_all = |is: fn(&Trouble) -> bool| {
            handshakes
                .iter()
                .all(|it| it.trouble.as_ref().is_some_and(is))
        };
        let is_settled = handshakes.iter().any(Handshake::is_spoken)
            || !handshakes.iter().any(Handshake::may_pass)
            || are_all(|trouble| matches!(trouble, Trouble::TokenRejected { .. }))
            || (repeats > 0 && are_all(|trouble| matches!(trouble, Trouble::TimedOut(_))));
        if is_settled {
            break;
        }
        sleep(pause).await;
        handshakes = try_all().await?;
    }
    Ok(handshakes)
}

/// One process starts alone, since it may be installing the package, and the others follow.
async fn first_handshakes_over_stdio(run: &Rc<Run>) -> Outcome<Vec<Handshake>> {
    let (token, wanted) = (run.config.main_token(), &run.config.revisions);
    let mut revisions = Revision::ALL.to_vec();
    revisions.sort_by_key(|revision| {
        (
            !wanted.contains(revision),
            revision.is_modern(),
            Reverse(*revision),
        )
    });
    let (mut revisions, mut handshakes) = (revisions.into_iter(), Vec::new());
    while !handshakes.iter().any(Handshake::is_spoken)
        && let Some(revision) = revisions.next()
    {
        let handshake = Handshake::on(run, revision, token).await?;
        handshake.result.clone()?;
        handshakes.push(handshake);
    }
    handshakes.extend(all(join_all(
        revisions.map(|revision| Handshake::on(run, revision, token)),
    )
    .await)?);
    handshakes.sort_by_key(|handshake| handshake.revision);
    Ok(handshakes)
}

/// A flawed handshake still counts, so that the cases can name its flaw.
fn speaks(revision: Revision, handshake: &Reply) -> bool {
    let Ok(result) = handshake.result() else {
        return false;
    };
    let has = |member| result.get(member).is_some();
    match (
        revision.is_modern(),
        &result["supportedVersions"],
        &result["protocolVersion"],
    ) {
        (true, Value::Array(versions), _) => {
            versions.iter().any(|version| version == revision.as_str())
        }
        (true, _, _) => has("supportedVersions") || has("resultType"),
        (false, _, Value::String(version)) => version == revision.as_str(),
        (false, _, _) => has("capabilities") || has("serverInfo"),
    }
}
