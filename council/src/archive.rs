//! The record of every council, and the exact count of who has asked today.

use serde::Deserialize;

use crate::fault::Fault;
use crate::model::{Ruling, Search, Source, Turn};
use crate::record::Record;

/// Each method is one atomic step.
pub trait Archive {
    /// Stores a new council under `lease`, and counts it against `quota`.
    fn open(
        &self,
        record: &Record,
        lease: &Lease,
        quota: &Quota,
    ) -> impl Future<Output = Result<Result<(), Denied>, Fault>>;

    /// Starts another sitting under `lease`, if the council is still as it was `seen`, and counts
    /// it against `quota` if there is one.
    fn reopen(
        &self,
        seen: &Record,
        lease: &Lease,
        quota: Option<&Quota>,
    ) -> impl Future<Output = Result<Result<(), Denied>, Fault>>;

    /// Returns false, and changes nothing, if `lease` is no longer the council's.
    fn write(&self, lease: &Lease, change: Change<'_>)
    -> impl Future<Output = Result<bool, Fault>>;

    /// Gives the visitor and the address one question back, and says whether it did. An address
    /// gets at most `limit` of the refunds that have one. The global count stays.
    fn refund(
        &self,
        quota: &Quota,
        limit: Option<u32>,
    ) -> impl Future<Output = Result<bool, Fault>>;

    fn find(&self, slug: &str) -> impl Future<Output = Result<Option<Record>, Fault>>;
}

/// One request's sole right to run a council.
#[derive(Clone)]
pub struct Lease {
    pub slug: String,
    /// Random, and made for this request.
    pub holder: String,
    /// When it runs out unless it is renewed, in Unix seconds.
    pub until: i64,
}

pub enum Change<'a> {
    Search(Search, &'a [Source]),
    Turn {
        position: usize,
        turn: &'a Turn,
    },
    Ruling(&'a Ruling),
    /// Renews the lease.
    AliveUntil(i64),
    /// Gives the lease up, with the council unfinished.
    Stop {
        refunded: bool,
    },
}

pub enum Denied {
    Full(Cap),
    /// Another request got there first.
    Taken,
}

#[derive(Clone, Copy, Debug)]
pub enum Cap {
    Global,
    Visitor,
    Address,
}

/// Who is asking on one day, and the caps that they are under.
#[derive(Clone, Default)]
pub struct Quota {
    pub day: String,
    /// Hashes, which must be stored apart from the council.
    pub visitor: String,
    pub address: String,
    pub(crate) global_cap: u32,
    pub(crate) visitor_cap: u32,
    pub(crate) address_cap: u32,
}

/// How many councils each has had today.
#[derive(Deserialize)]
pub struct Used {
    pub global: u32,
    pub visitor: u32,
    pub address: u32,
}

impl Quota {
    pub fn first_reached(&self, used: &Used) -> Option<Cap> {
        let caps = [
            (used.global >= self.global_cap, Cap::Global),
            (used.visitor >= self.visitor_cap, Cap::Visitor),
            (used.address >= self.address_cap, Cap::Address),
        ];
        caps.into_iter().find_map(|(full, cap)| full.then_some(cap))
    }
}
