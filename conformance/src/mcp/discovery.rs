//! Finds out whether the target can be tested, and which revisions it speaks.

use std::rc::Rc;

use futures::future::join_all;
use http::Method;
use serde_json::Value;

use super::{oauth, untestable};
use crate::engine::{Run, Target};
use crate::history::Asker;
use crate::model::{Outcome, Revision, Stop, TransportKind, all};
use crate::secret::Token;
use crate::transport::{Reply, Request, Trouble, trouble_in};

/// What came of the handshake on one revision.
struct Handshake {
    revision: Revision,
    result: Result<Rc<Reply>, Trouble>,
    trouble: Option<Trouble>,
}

impl Handshake {
    async fn on(run: &Rc<Run>, revision: Revision, token: Token) -> Outcome<Self> {
        let target = Target::new(run, Asker::Run, Some(revision));
        let result = target.handshake_reply(token).await?;
        let request = target.before_handshake_as(token).handshake_request();
        let trouble = trouble_in(&result.clone().map(Rc::unwrap_or_clone), &request);
        Ok(Self {
            revision,
            result,
            trouble,
        })
    }

    /// A flawed handshake still counts, so that the cases can name its flaw.
    fn is_spoken(&self) -> bool {
        let Some(result) = self
            .result
            .as_ref()
            .ok()
            .and_then(|reply| reply.result().ok())
        else {
            return false;
        };
        let (has, date) = (
            |member| result.get(member).is_some(),
            self.revision.as_str(),
        );
        match (
            self.revision.has().initialize,
            &result["protocolVersion"],
            &result["supportedVersions"],
        ) {
            (true, Value::String(version), _) => version == date,
            (true, ..) => has("capabilities") || has("serverInfo"),
            (false, _, Value::Array(versions)) => versions.iter().any(|version| version == date),
            (false, ..) => has("supportedVersions") || has("resultType"),
        }
    }

    /// The trouble that leaves open whether the revision is spoken, though it was asked again.
    fn doubt(&self) -> Option<&Trouble> {
        self.trouble.as_ref().filter(|trouble| match trouble {
            Trouble::ServerError { .. } | Trouble::TokenRejected { .. } | Trouble::NoResponse => {
                false
            }
            // An older server may choke on a probe for an era that it does not know.
            Trouble::Reset { .. }
            | Trouble::TimedOut(_)
            | Trouble::Gateway { .. }
            | Trouble::Exited { .. }
            | Trouble::NeverSpoke { .. } => self.revision.has().initialize,
            _ => true,
        })
    }
}

/// For a target that need not speak MCP. Fails with the one message that explains why no case can run.
pub(crate) async fn reach(run: &Rc<Run>) -> Outcome {
    let reply = Target::new(run, Asker::Run, None)
        .send(Request::new(Method::GET))
        .await?;
    let location = reply
        .header("location")
        .and_then(|location| run.config.url.join(location).ok());
    let is_elsewhere = location.is_some_and(|url| url.origin() != run.config.url.origin());
    if is_elsewhere && (300..400).contains(&reply.status) {
        return Err(Stop::inconclusive(reply.obstacle()));
    }
    Ok(())
}

/// Signs in if the run asks for that, and returns a handle on the newest revision, or on `preferred`.
pub(crate) async fn connect(run: &Rc<Run>, preferred: Option<&str>) -> Outcome<Target> {
    let signed_in = oauth::sign_in(run).await;
    signed_in.map_err(|stop| Trouble::SignInFailed(stop.reason()))?;
    let chosen = discover(run).await?;
    let revision = chosen.iter().find(|it| Some(it.as_str()) == preferred);
    Ok(Target::new(
        run,
        Asker::Run,
        revision.or(chosen.last()).copied(),
    ))
}

/// Returns the revisions to test, oldest first, or the one message that explains why there is none.
pub(crate) async fn discover(run: &Rc<Run>) -> Outcome<Vec<Revision>> {
    let (config, token) = (&run.config, run.config.main_token());
    let mut handshakes = first_handshakes(run).await?;
    if !handshakes.iter().any(Handshake::is_spoken) {
        let results: Vec<_> = handshakes.into_iter().map(|it| it.result).collect();
        return Err(Stop::Inconclusive(untestable::explain(run, &results).await));
    }
    let is_wanted =
        |revision: &Revision| config.revisions.is_empty() || config.revisions.contains(revision);
    if !handshakes
        .iter()
        .any(|it| is_wanted(&it.revision) && it.is_spoken())
        && config.transport() == TransportKind::Http
        && let Some(refused) = handshakes.iter_mut().rfind(|it| is_wanted(&it.revision))
    {
        // A server with room for one client may have given it to another revision's handshake.
        run.connection.end_sessions().await;
        run.memos.clear();
        *refused = Handshake::on(run, refused.revision, token).await?;
    }
    // Leaving a revision out in silence would pass what was never tested.
    let mut wanted = handshakes.iter().filter(|it| is_wanted(&it.revision));
    if let Some(trouble) = wanted.find_map(Handshake::doubt) {
        return Err(trouble.clone().into());
    }

    let spoken = handshakes.iter().filter(|it| it.is_spoken());
    let spoken = run
        .spoken
        .get_or_init(|| spoken.map(|it| it.revision).collect());
    let chosen: Vec<_> = spoken.iter().copied().filter(is_wanted).collect();
    let Some(&newest) = chosen.last() else {
        let (wanted, spoken) = (Revision::join(&config.revisions), Revision::join(spoken));
        return Err(Stop::inconclusive(format!(
            "the server does not speak {wanted}. It speaks {spoken}"
        )));
    };
    if token == Token::Read && config.write_token.is_some() {
        match Handshake::on(run, newest, Token::Write).await?.result {
            Ok(reply) if matches!(reply.status, 401 | 403) => {
                return Err(Stop::Inconclusive(untestable::rejection(
                    run,
                    Token::Write,
                    &reply,
                )));
            }
            // The second is a finding, for which the cases have to run.
            Ok(_) | Err(Trouble::NoRoomForAClient { .. }) => {}
            Err(trouble) => return Err(trouble.into()),
        }
    }
    Ok(chosen)
}

/// One for each revision that is to be tried, oldest first.
async fn first_handshakes(run: &Rc<Run>) -> Outcome<Vec<Handshake>> {
    let (token, wanted) = (run.config.main_token(), &run.config.revisions);
    let mut handshakes = match run.config.transport() {
        TransportKind::Stdio => until_one_is_spoken(run).await?,
        TransportKind::Http => Vec::new(),
    };
    let is_due = |revision: &Revision| {
        Revision::CURRENT.contains(revision)
            || (wanted.contains(revision) && run.config.transport() == TransportKind::Stdio)
    };
    let rest = Revision::ALL
        .iter()
        .copied()
        .filter(|it| is_due(it) && handshakes.iter().all(|done| done.revision != *it));
    let rest = all(join_all(rest.map(|it| Handshake::on(run, it, token))).await)?;
    handshakes.extend(rest);
    if handshakes
        .iter()
        .any(|it| is_due(&it.revision) && it.is_spoken())
    {
        handshakes.retain(|it| is_due(&it.revision));
    }
    handshakes.sort_by_key(|handshake| handshake.revision);
    Ok(handshakes)
}

/// Processes start alone until one stays, since the first may be installing the package.
async fn until_one_is_spoken(run: &Rc<Run>) -> Outcome<Vec<Handshake>> {
    let mut untried = Revision::ALL.to_vec();
    untried.sort_by_key(|it| (it.has().initialize, run.config.revisions.contains(it), *it));
    let mut handshakes: Vec<Handshake> = Vec::new();
    while let Some(revision) = untried.pop() {
        let handshake = Handshake::on(run, revision, run.config.main_token()).await?;
        if handshakes.is_empty() {
            handshake.result.clone()?;
        }
        let result = handshake
            .result
            .iter()
            .find_map(|reply| reply.result().ok());
        untried
            .sort_by_key(|it| result.is_some_and(|offer| offer["protocolVersion"] == it.as_str()));
        let is_spoken = handshake.is_spoken();
        handshakes.push(handshake);
        if is_spoken {
            break;
        }
        // It may hold a lock that the next one needs.
        run.connection.start_afresh(true).await;
    }
    Ok(handshakes)
}
