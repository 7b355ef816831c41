//! Makes one call within the run's bounds, and learns from its answer.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use serde_json::{Value, json};

use super::form::{Form, get, strings};
use super::gather;
use super::learnt::{Ending, Learnt, Progress};
use super::offer::{Gap, Offer};
use super::roles::Role;
use super::uri_template;
use crate::config;
use crate::engine::Target;
use crate::mcp::shape::skip_unless_complete;
use crate::mcp::{Session, ToolAnswer, audit};
use crate::model::{Callable, Stop};
use crate::suites::checks::crashes::said_with_the_log;
use crate::suites::checks::errors::Said;
use crate::suites::checks::secrets::Secrets;
use crate::suites::checks::sizes::Sizes;
use crate::suites::checks::{Call, Caller as Holder};
use crate::transport::{Reply, Request, Trouble};

/// A tool may fairly take longer than a listing, so a call has this many times `--timeout`.
const PATIENCE: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Manner {
    Usual,
    /// It has an edge value, which may fairly be slow.
    Extreme,
    /// It is waited for twice as long.
    Patient,
}

pub(super) struct Caller<'c> {
    pub(super) target: &'c Target,
    pub(super) offers: &'c [Offer],
    /// One for each offer.
    pub(super) forms: &'c [Form<'c>],
    pub(super) secrets: &'c Secrets,
    pub(super) learnt: Learnt,
    /// How many calls the run may have made by the end of this stage.
    pub(super) max_calls: usize,
    pub(super) has_written: bool,
}

/// A call that was just made.
pub(super) struct Answer {
    pub(super) ending: Ending,
    /// The result or the error. It is null if the server stayed silent.
    pub(super) body: Value,
}

pub(super) fn key_of(arguments: Option<&Value>) -> u64 {
    let mut hasher = DefaultHasher::new();
    arguments.hash(&mut hasher);
    hasher.finish()
}

impl Caller<'_> {
    pub(super) fn progress(&mut self, index: usize) -> &mut Progress {
        &mut self.learnt.progress[index]
    }

    pub(super) fn calls_left(&self) -> usize {
        self.max_calls.saturating_sub(self.learnt.calls)
    }

    /// Whether the server is on this machine, and may see its files.
    pub(super) fn is_local(&self) -> bool {
        self.target.is_over_stdio() || self.target.config().is_loopback()
    }

    /// Whether the server or a token has given out for good.
    pub(super) fn is_over(&self) -> bool {
        !self.target.run.connection.stops().is_empty()
    }

    /// `None` if the call was not made or came to nothing, and then the offer's gap says why.
    pub(super) async fn send(
        &mut self,
        index: usize,
        arguments: Option<&Value>,
        manner: Manner,
    ) -> Option<Answer> {
        let offer = &self.offers[index];
        // After Ctrl-C, only the deletes go out.
        let is_stopping = offer.reads() && self.target.config().clean_up.is_asked_for();
        if self.progress(index).is_closed || self.is_over() || is_stopping {
            return None;
        }
        if self.calls_left() == 0 {
            self.progress(index).gap = Some(Gap::new("not tried in full", "a higher --max-calls"));
            return None;
        }
        // Its own record, so that one call's trouble does not have the runner repeat them all.
        let target = Target::new(&self.target.run, self.target.asker, self.target.revision);
        target.config().server_log().map(|log| log.take());
        let started = Instant::now();
        let sent = exchange(&target, offer, arguments, manner).await;
        self.learnt.calls += 1;
        self.show_progress(offer);
        let progress = &mut self.learnt.progress[index];
        (progress.calls, progress.time) = (progress.calls + 1, progress.time + started.elapsed());
        let reply = match sent {
            Ok(reply) => reply,
            Err(gap) => {
                (progress.gap, progress.is_closed) = (Some(gap), true);
                return None;
            }
        };
        let (mut said, is_from_the_log) = said_with_the_log(&target, &reply, &offer.name).await;
        let body = reply
            .error()
            .or(reply.result().ok())
            .cloned()
            .unwrap_or_default();
        if skip_unless_complete(&body).is_err() {
            said = Said::NotFound("it asks the user for more".into());
        }
        if said == Said::Success && offer.kind == Callable::Tool {
            progress.sizes = Some(Sizes::of(&body).max(progress.sizes.unwrap_or_default()));
        }
        let exchanges = Vec::from_iter(target.shown.take().pop().filter(|_| said != Said::Success));
        let ending = Ending {
            said,
            is_from_the_log,
            exchanges,
        };
        progress.tried.insert(key_of(arguments), ending.clone());
        Some(Answer { ending, body })
    }

    /// Adds the values in a result to the pool, but for secrets and what the call itself said.
    pub(super) fn learn(&mut self, index: usize, arguments: &Value, result: &Value) {
        let places = self.forms[index]
            .places()
            .filter(|it| it.role == Role::Path);
        let folder = places
            .filter_map(|it| get(arguments, &it.path)?.as_str())
            .next();
        let (own, scrubber) = (strings(arguments), &self.target.run.scrubber);
        let mut found = gather::in_result(result);
        found.retain(|it| {
            it.value
                .as_str()
                .is_none_or(|text| !own.contains(&text) && !scrubber.is_in(text))
        });
        self.learnt.pool.learn(&self.offers[index], found, folder);
    }

    fn show_progress(&self, offer: &Offer) {
        (self.target.config().on_progress)(config::Progress::Calling {
            calls: self.learnt.calls,
            name: self.target.run.scrubber.line(&offer.name),
        });
    }
}

async fn exchange(
    target: &Target,
    offer: &Offer,
    arguments: Option<&Value>,
    manner: Manner,
) -> Result<Reply, Gap> {
    let stopped = |stop: Stop| Gap::new(stop.reason(), "");
    let session = session(target, offer.writes()).await.map_err(stopped)?;
    let request = request(&session, offer, arguments).await;
    let patience = if manner == Manner::Patient {
        2 * PATIENCE
    } else {
        PATIENCE
    };
    let mut request = request.timeout(target.config().timeout * patience);
    request.is_extreme = manner == Manner::Extreme;
    let request = if offer.writes() {
        request.writes()
    } else {
        request
    };
    target.permit(&request).map_err(stopped)?;
    let reply = match target.try_send(&request).await {
        Ok(reply) => reply,
        // `mcp/stdio/keeps-running` reports it.
        Err(Trouble::Exited { .. }) => {
            return Err(Gap::new("a call killed or hung the server", ""));
        }
        Err(trouble) => return Err(stopped(trouble.into())),
    };
    if offer.kind != Callable::Tool || reply.responses().next().is_none() {
        return Ok(reply);
    }
    let definition = session.definition_of(&offer.name).await.unwrap_or_default();
    let answer = ToolAnswer {
        tool: offer.name.clone(),
        reply,
    };
    audit::inspect_call(target, &definition, &request, &answer).await;
    Ok(answer.reply)
}

pub(super) async fn session(target: &Target, writes: bool) -> crate::model::Outcome<Session<'_>> {
    let call = Call::read(Holder::for_a_call(target, writes), "", Value::Null);
    call.session(target).await
}

async fn request(session: &Session<'_>, offer: &Offer, arguments: Option<&Value>) -> Request {
    let (name, given) = (&offer.name, arguments.cloned().unwrap_or_else(|| json!({})));
    match offer.kind {
        Callable::Prompt => {
            session.request("prompts/get", json!({"name": name, "arguments": given}))
        }
        Callable::Template => session.request(
            "resources/read",
            json!({"uri": uri_template::expand(name, &given)}),
        ),
        Callable::Tool if arguments.is_none() => {
            session.request("tools/call", json!({"name": name}))
        }
        Callable::Tool => session.tool_request(name, given).await,
    }
}
