//! All that the core asks of the world.

use std::pin::pin;
use std::time::Duration;

use futures::future::{Either, select};
use futures::{Stream, StreamExt};
use jiff::Timestamp;

use crate::archive::Archive;
use crate::fault::Fault;

/// A body that has yet to be read.
pub trait Chunks: Stream<Item = Result<Vec<u8>, Fault>> {}

impl<S: Stream<Item = Result<Vec<u8>, Fault>>> Chunks for S {}

/// The daily counters. They may lag and lose updates, as KV does.
pub trait Counters {
    fn counter(&self, key: &str) -> impl Future<Output = Result<Option<String>, Fault>>;

    fn set_counter(
        &self,
        key: &str,
        count: u32,
        lifetime: Duration,
    ) -> impl Future<Output = Result<(), Fault>>;
}

/// A cheap handle on the bindings of one request.
pub trait Platform: Counters + Archive + Clone {
    type Download: Chunks;

    /// A variable or a secret.
    fn setting(&self, name: &str) -> Option<String>;

    fn now(&self) -> Timestamp;

    /// Bytes that nobody can guess.
    fn random(&self) -> Result<[u8; 16], Fault>;

    fn sleep(&self, duration: Duration) -> impl Future<Output = ()>;

    /// Sends a request without following redirects, which would pass its secrets on.
    /// Dropping the future or the body abandons the request.
    fn fetch(
        &self,
        request: http::Request<String>,
    ) -> impl Future<Output = Result<http::Response<Self::Download>, Fault>>;

    fn log(&self, message: &str);
}

/// The result of `work`, unless it takes longer than `limit`.
pub(crate) async fn within<T>(
    platform: &impl Platform,
    limit: Duration,
    work: impl Future<Output = T>,
) -> Option<T> {
    match select(pin!(work), pin!(platform.sleep(limit))).await {
        Either::Left((result, _)) => Some(result),
        Either::Right(_) => None,
    }
}

/// Reads a body, or returns `None` as soon as it passes `limit` bytes.
pub(crate) async fn read_at_most(
    limit: usize,
    body: impl Chunks,
) -> Result<Option<Vec<u8>>, Fault> {
    let mut body = pin!(body);
    let mut bytes = Vec::new();
    while let Some(chunk) = body.next().await {
        let chunk = chunk?;
        if bytes.len() + chunk.len() > limit {
            return Ok(None);
        }
        bytes.extend(chunk);
    }
    Ok(Some(bytes))
}
