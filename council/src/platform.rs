//! All that the core asks of the world.

use std::fmt;
use std::future::ready;
use std::pin::pin;
use std::time::Duration;

use futures::{Stream, StreamExt, TryFutureExt};
use jiff::Timestamp;

use crate::model::{Council, Ruling, Search, Turn};
use crate::record::Record;

/// A failure of storage or of the network. It is logged, and never shown to a visitor.
#[derive(Debug)]
pub struct Fault(String);

impl Fault {
    pub fn new(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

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

/// Who is asking on one day, and the caps that they are under.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Quota {
    pub day: String,
    /// Hashes, which must be stored apart from the council.
    pub visitor: String,
    pub address: String,
    pub global_cap: u32,
    pub visitor_cap: u32,
    pub address_cap: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Cap {
    Global,
    Visitor,
    Address,
}

impl Quota {
    /// The cap to name, given how many councils each has had today.
    pub fn first_reached(&self, global: u32, visitor: u32, address: u32) -> Option<Cap> {
        let caps = [
            (global >= self.global_cap, Cap::Global),
            (visitor >= self.visitor_cap, Cap::Visitor),
            (address >= self.address_cap, Cap::Address),
        ];
        caps.into_iter().find_map(|(full, cap)| full.then_some(cap))
    }
}

/// The record of every council.
///
/// An archive that has only the required methods works, but holds only the global cap exactly,
/// refunds nothing, keeps no note of the search, and is slow to see that a council has stopped.
pub trait Archive {
    /// Whether [`admit`](Self::admit) holds the visitor's and the address's caps.
    const COUNTS_CALLERS: bool = false;

    /// Stores `council` only if its day has fewer than `cap`, in one atomic step, and says
    /// whether it did.
    fn open(&self, council: &Council, cap: u32) -> impl Future<Output = Result<bool, Fault>>;

    fn add_turn(
        &self,
        slug: &str,
        position: usize,
        turn: &Turn,
    ) -> impl Future<Output = Result<(), Fault>>;

    fn close(&self, slug: &str, ruling: &Ruling) -> impl Future<Output = Result<(), Fault>>;

    /// A council and its turns, in order.
    fn find(&self, slug: &str)
    -> impl Future<Output = Result<Option<(Council, Vec<Turn>)>, Fault>>;

    /// Stores `council` and counts it against `quota` in one atomic step, or names a full cap.
    fn admit(
        &self,
        council: &Council,
        quota: &Quota,
    ) -> impl Future<Output = Result<Result<(), Cap>, Fault>> {
        let opened = self.open(council, quota.global_cap);
        opened.map_ok(|has_room| has_room.then_some(()).ok_or(Cap::Global))
    }

    /// Gives the visitor and the address one question back. The global count stays.
    fn refund(&self, _quota: &Quota) -> impl Future<Output = Result<(), Fault>> {
        ready(Ok(()))
    }

    fn set_search(&self, _slug: &str, _search: Search) -> impl Future<Output = Result<(), Fault>> {
        ready(Ok(()))
    }

    fn keep_alive(
        &self,
        _slug: &str,
        _until: Timestamp,
    ) -> impl Future<Output = Result<(), Fault>> {
        ready(Ok(()))
    }

    /// What [`find`](Self::find) gives, with the two notes above.
    fn record(&self, slug: &str) -> impl Future<Output = Result<Option<Record>, Fault>> {
        let found = self.find(slug);
        found.map_ok(|found| found.map(|(council, turns)| Record::presumed_alive(council, turns)))
    }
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
