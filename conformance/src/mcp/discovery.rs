//! Finds out whether the target can be tested, and which revisions it speaks.

use std::cell::RefCell;
use std::rc::Rc;

use futures::future::join_all;
use http::Method;
use serde_json::Value;

use crate::engine::{Run, Target};
use crate::model::{Outcome, Revision, Stop, all};
use crate::secret::Token;
use crate::transport::{Reply, Request, Trouble};

#[derive(Default)]
struct Spoken(RefCell<Vec<Revision>>);

impl Target {
    /// Every revision that the server was found to speak, oldest first.
    pub fn spoken_revisions(&self) -> Vec<Revision> {
        self.run.state::<Spoken>().0.borrow().clone()
    }
}

/// Fails with the one message that explains why no case can run.
pub(crate) async fn reach(run: &Rc<Run>) -> Outcome {
    let reply = run
        .target(None, None)
        .send(Request::new(Method::GET))
        .await?;
    let is_elsewhere = reply
        .header("location")
        .and_then(|location| run.config.url.join(location).ok());
    match is_elsewhere {
        Some(url)
            if (300..400).contains(&reply.status) && url.origin() != run.config.url.origin() =>
        {
            Err(Stop::inconclusive(reply.obstacle()))
        }
        _ => Ok(()),
    }
}

/// Returns the revisions to test, oldest first, or the one message that explains why there is none.
pub(crate) async fn discover(run: &Rc<Run>) -> Outcome<Vec<Revision>> {
    let config = &run.config;
    let token = config.main_token();
    let probes = Revision::ALL.iter().map(async |&revision| {
        Ok((
            revision,
            run.target(None, Some(revision))
                .handshake_reply(token)
                .await?,
        ))
    });
    let handshakes = all(join_all(probes).await)?;
    let is_wanted =
        |revision: &Revision| config.revisions.is_empty() || config.revisions.contains(revision);

    let mut spoken = Vec::new();
    for (revision, handshake) in &handshakes {
        match handshake {
            Ok(reply) if speaks(*revision, reply) => spoken.push(*revision),
            Ok(_) => {}
            Err(_) if !is_wanted(revision) => {}
            // Leaving the revision out in silence would pass what was never tested. But an older
            // server may hang up on a probe for an era that it does not know.
            Err(trouble)
                if revision.is_modern()
                    && !spoken.is_empty()
                    && !matches!(trouble, Trouble::RateLimited { .. }) => {}
            Err(trouble) => return Err(trouble.clone().into()),
        }
    }
    if spoken.is_empty() {
        let replies: Vec<_> = handshakes
            .iter()
            .filter_map(|(_, handshake)| handshake.as_deref().ok())
            .collect();
        return Err(Stop::Inconclusive(why_none(run, token, &replies)));
    }
    run.state::<Spoken>().0.replace(spoken.clone());

    let chosen: Vec<_> = spoken.iter().copied().filter(is_wanted).collect();
    let Some(&newest) = chosen.last() else {
        let (wanted, spoken) = (Revision::join(&config.revisions), Revision::join(&spoken));
        return Err(Stop::inconclusive(format!(
            "the server does not speak {wanted}. It speaks {spoken}"
        )));
    };
    if token == Token::Read && config.write_token.is_some() {
        let reply = run
            .target(None, Some(newest))
            .handshake_reply(Token::Write)
            .await??;
        if matches!(reply.status, 401 | 403) {
            return Err(Stop::Inconclusive(rejection(run, Token::Write, &reply)));
        }
    }
    Ok(chosen)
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

fn why_none(run: &Run, token: Token, replies: &[&Reply]) -> String {
    let offer = replies
        .iter()
        .find_map(|reply| reply.result().ok()?["protocolVersion"].as_str());
    let known = Revision::join(Revision::ALL);
    match (offer, replies.first()) {
        (Some(version), _) => {
            format!("the server offers only revision {version:?}, and the harness knows {known}")
        }
        (None, Some(reply))
            if reply.status == 401
                || (reply.status == 403 && reply.media_type() != "text/html") =>
        {
            rejection(run, token, reply)
        }
        (None, Some(reply)) if reply.responses().next().is_none() && !reply.is_stream() => {
            reply.obstacle()
        }
        (None, reply) => format!(
            "the server accepts neither `initialize` nor `server/discover`: it answered {}",
            reply.map_or_else(|| "nothing".into(), |reply| reply.summary())
        ),
    }
}

fn rejection(run: &Run, token: Token, reply: &Reply) -> String {
    let (status, variable) = (reply.status, token.variable());
    match run.config.secret(token) {
        Some(_) => format!(
            "the server rejected the token in {variable} ({status}). Check that it is current, and for this server"
        ),
        None => format!("the server needs a token ({status}). Put it in {variable}"),
    }
}
