//! Streamable HTTP. Secrets go to one origin only, and no redirect leads out of an origin.

mod body;
mod compression;
mod failure;
mod pools;

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use futures::future::LocalBoxFuture;
use futures::stream;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use tokio::time::{Instant, sleep, timeout_at};
use url::Url;

pub(crate) use self::failure::speaks_http2;
pub(crate) use self::pools::pool_for_a_client;
use self::pools::{MAX_REDIRECTS, Pools};
use super::request::AUTHORIZATION;
use super::{
    Ending, Limit, MAX_BODY_BYTES, Reply, Request, SESSION_HEADER, SessionId, Transport, Trouble,
};
use crate::config::Config;

const MAX_RESUMPTIONS: usize = 100;

pub(crate) struct Http {
    pools: Pools,
    config: Rc<Config>,
    /// The target's URL, or the one to which that has redirected a message.
    endpoint: RefCell<Url>,
    leaves_events_open: Cell<bool>,
}

impl Transport for Http {
    fn send<'a>(&'a self, request: &'a Request) -> LocalBoxFuture<'a, Result<Reply, Trouble>> {
        Box::pin(async {
            let mut reply = self.send_and_resume(request).await?;
            if request.rpc_method() == "initialize" {
                let id = reply.headers.get(SESSION_HEADER);
                reply.session = id.map(|id| SessionId(id.as_bytes().into()));
            }
            Ok(reply)
        })
    }

    fn reconnect(&self) {
        self.pools.clear();
    }
}

impl Http {
    pub(crate) fn new(config: Rc<Config>) -> Self {
        Self {
            pools: Pools::default(),
            endpoint: RefCell::new(config.url.clone()),
            config,
            leaves_events_open: Cell::new(false),
        }
    }

    /// Fetches the rest of a stream that the server closed before its response, as it may once an
    /// event has had an id.
    async fn send_and_resume(&self, request: &Request) -> Result<Reply, Trouble> {
        let deadline = Instant::now() + request.timeout.unwrap_or(self.config.timeout);
        let mut reply = self.send_once(request).await?;
        let can_resume = request.revision.is_some_and(|it| it.has().get_stream);
        let is_unanswered = |reply: &Reply| reply.responses().count() < request.answers_due();
        for _ in 0..=MAX_RESUMPTIONS {
            let is_cut = reply.ending == Ending::Closed && is_unanswered(&reply);
            let last_id = reply.events.iter().rev().find_map(|event| event.id.clone());
            let Some(last_id) = last_id.filter(|_| is_cut && can_resume) else {
                return Ok(reply);
            };
            if reply.events.iter().map(|it| it.data.len()).sum::<usize>() > MAX_BODY_BYTES {
                return Err(Trouble::TooLarge(Limit::Bytes(MAX_BODY_BYTES)));
            }
            if Instant::now() > deadline {
                reply.ending = Ending::TimedOut;
                return Ok(reply);
            }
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
                return rest.trouble(&again).map_or(Ok(reply), Err);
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
        let first = request
            .url
            .clone()
            .unwrap_or_else(|| self.endpoint.borrow().clone());
        let (mut reply, mut url) = (self.send_to(&first, request).await?, first.clone());
        for _ in (0..MAX_REDIRECTS).filter(|_| request.follows_redirects) {
            let is_followed = matches!(reply.status, 307 | 308)
                || (request.method == Method::GET && matches!(reply.status, 301..=303));
            let next = reply.header("location").and_then(|it| url.join(it).ok());
            let Some(next) = next.filter(|it| is_followed && it.origin() == url.origin()) else {
                break;
            };
            (reply, url) = (self.send_to(&next, request).await?, next);
        }
        // A probe with another Host would be redirected there, and so never reach the server.
        if url != first && request.url.is_none() && request.is_handshake() && reply.result().is_ok()
        {
            self.endpoint.replace(url);
        }
        Ok(reply)
    }

    async fn send_to(&self, url: &Url, request: &Request) -> Result<Reply, Trouble> {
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
        let extra = extra.map(|(name, value)| (name.as_str(), value.expose().as_bytes()));
        let credentials = self
            .credentials(request)
            .filter(|_| is_target || request.is_confidential);
        let credentials = credentials
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_slice()));
        let own = request
            .headers
            .iter()
            .filter(|(name, _)| !name.eq_ignore_ascii_case(AUTHORIZATION));
        let own = own
            .map(|(name, value)| (name.as_str(), value.as_slice()))
            .chain(credentials)
            .chain(request.session.iter().map(|id| (SESSION_HEADER, &*id.0)));
        let mut headers = HeaderMap::new();
        for (name, value) in extra.chain(own) {
            let (Ok(name), Ok(value)) =
                (HeaderName::try_from(name), HeaderValue::from_bytes(value))
            else {
                return Err(Trouble::Unsendable {
                    header: name.to_owned(),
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
        Some(match &self.config.token_header {
            Some(header) => (
                header.clone(),
                written.get("Bearer ".len()..).unwrap_or_default().to_vec(),
            ),
            None => (AUTHORIZATION.into(), written.clone()),
        })
    }
}
