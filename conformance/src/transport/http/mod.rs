//! Streamable HTTP. Secrets go to one origin only, and no redirect is followed.

mod body;
mod compression;
mod failure;
mod pools;

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use futures::stream;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use tokio::time::{Instant, sleep, timeout_at};

pub(crate) use self::body::MAX_BODY_BYTES;
pub(crate) use self::failure::speaks_http2;
use self::pools::Pools;
use super::{Ending, Limit, Reply, Request, SESSION_HEADER, Trouble};
use crate::config::Config;
use crate::secret::{Scrubber, Secret, Token};

const AUTHORIZATION: &str = "authorization";
const MAX_RESUMPTIONS: usize = 5;

pub(crate) struct Http {
    pools: Pools,
    scrubber: Scrubber,
    config: Rc<Config>,
    leaves_events_open: Cell<bool>,
    /// The access token of the sign-in, which changes during a run.
    granted: RefCell<Option<Secret>>,
}

impl Http {
    pub(crate) fn new(config: Rc<Config>, scrubber: Scrubber) -> Self {
        Self {
            pools: Pools::default(),
            scrubber,
            granted: RefCell::default(),
            config,
            leaves_events_open: Cell::new(false),
        }
    }

    /// The connections to the target, for another client to use.
    pub(crate) fn pool(&self) -> Result<reqwest::Client, Trouble> {
        self.pools.get(&self.config.url, &self.config)
    }

    /// Has later requests carry this in place of the read token.
    pub(crate) fn use_grant(&self, access_token: Secret) {
        self.granted.replace(Some(access_token));
    }

    /// What is sent as `token` at this moment.
    pub(crate) fn secret(&self, token: Token) -> Option<Secret> {
        let granted = self
            .granted
            .borrow()
            .clone()
            .filter(|_| token == Token::Read);
        granted.or_else(|| self.config.secret(token).cloned())
    }

    /// Has later requests use new connections.
    pub(crate) fn reconnect(&self) {
        self.pools.clear();
    }

    pub(crate) async fn send(&self, request: &Request) -> Result<Reply, Trouble> {
        let mut reply = self.send_and_resume(request).await?;
        reply.note_complaint(&self.scrubber);
        Ok(reply)
    }

    /// Fetches the rest of a stream that the server closed before its response, as the
    /// `initialize` revisions allow once an event has had an id.
    async fn send_and_resume(&self, request: &Request) -> Result<Reply, Trouble> {
        let mut reply = self.send_once(request).await?;
        let is_legacy = request
            .revision
            .is_some_and(|revision| !revision.is_modern());
        let is_unanswered = |reply: &Reply| reply.responses().count() < request.answers_due();
        for _ in 0..MAX_RESUMPTIONS {
            let is_cut = reply.ending == Ending::Closed && is_unanswered(&reply);
            let last_id = reply.events.iter().rev().find_map(|event| event.id.clone());
            let Some(last_id) = last_id.filter(|_| is_cut && is_legacy) else {
                return Ok(reply);
            };
            let pause = reply.events.iter().rev().find_map(|event| event.retry);
            sleep(Duration::from_millis(pause.unwrap_or(0)).min(self.config.timeout)).await;
            let mut again = request
                .clone()
                .header("last-event-id", last_id)
                .without("content-type");
            if let Some(session) = reply.headers.get(SESSION_HEADER) {
                again = again.header(SESSION_HEADER, session);
            }
            again.method = Method::GET;
            let rest = self.send_once(&again).await?;
            if !rest.is_stream() {
                return Trouble::in_reply(&rest, &again).map_or(Ok(reply), Err);
            }
            reply.events.extend(rest.events);
            reply.messages.extend(rest.messages);
            reply.ending = if is_unanswered(&reply) {
                rest.ending
            } else {
                Ending::HungUp
            };
        }
        Err(Trouble::TooLarge(Limit::Resumptions(MAX_RESUMPTIONS)))
    }

    async fn send_once(&self, request: &Request) -> Result<Reply, Trouble> {
        let url = request.url.as_ref().unwrap_or(&self.config.url);
        let headers = self.headers(request, url.origin() == self.config.url.origin())?;
        // A resumption is a GET that keeps its POST's message, to know what it waits for.
        let body = if request.method == Method::GET {
            Vec::new()
        } else {
            request.bytes()
        };
        let body = match request.is_chunked {
            true => {
                let (start, end) = body.split_at(body.len() / 2);
                reqwest::Body::wrap_stream(stream::iter(
                    [start.to_vec(), end.to_vec()].map(Ok::<_, Infallible>),
                ))
            }
            false => body.into(),
        };
        let builder = self
            .pools
            .get(url, &self.config)?
            .request(request.method.clone(), url.clone());
        let deadline = Instant::now() + request.timeout.unwrap_or(self.config.timeout);
        let response = match timeout_at(deadline, builder.headers(headers).body(body).send()).await
        {
            Ok(response) => response.map_err(|error| failure::classify(&error, url))?,
            Err(_) => return Ok(Reply::silent()),
        };
        let reply = body::read(response, request, deadline, self.leaves_events_open.get()).await?;
        if reply.unterminated_event {
            self.leaves_events_open.set(true);
        }
        Ok(reply)
    }

    fn headers(&self, request: &Request, is_target: bool) -> Result<HeaderMap, Trouble> {
        let extra = self
            .config
            .headers
            .iter()
            .filter(|(name, _)| is_target && !request.leaves_out(name));
        let extra = extra.map(|(name, value)| (name, value.expose().as_bytes()));
        let credentials = self
            .credentials(request)
            .filter(|_| is_target || request.is_confidential);
        let credentials = credentials
            .iter()
            .map(|(name, value)| (name, value.as_slice()));
        let own = request
            .headers
            .iter()
            .filter(|(name, _)| !name.eq_ignore_ascii_case(AUTHORIZATION));
        let own = own
            .map(|(name, value)| (name, value.as_slice()))
            .chain(credentials);
        let mut headers = HeaderMap::new();
        for (name, value) in extra.chain(own) {
            let (Ok(name), Ok(value)) =
                (HeaderName::try_from(name), HeaderValue::from_bytes(value))
            else {
                return Err(Trouble::Unsendable {
                    header: name.clone(),
                });
            };
            headers.insert(name, value);
        }
        if !is_target {
            headers.remove(SESSION_HEADER);
        }
        Ok(headers)
    }

    /// Cases write `Authorization: Bearer` for any token. This is the header as it is really sent.
    fn credentials(&self, request: &Request) -> Option<(String, Vec<u8>)> {
        let (_, written) = request
            .headers
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(AUTHORIZATION))?;
        let (scheme, token) = written.split_at(written.len().min("Bearer ".len()));
        let current = request.token.and_then(|token| self.secret(token));
        let token = current
            .as_ref()
            .map_or(token, |secret| secret.expose().as_bytes());
        Some(match &self.config.token_header {
            Some(header) => (header.clone(), token.to_vec()),
            None => (AUTHORIZATION.into(), [scheme, token].concat()),
        })
    }
}
