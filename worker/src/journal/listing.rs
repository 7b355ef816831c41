//! Finds the newest entries of a range without reading the whole journal.
//!
//! The index suggests an id above which there are enough entries. The keys from there up are
//! listed, so an entry that the index lacks is found all the same. If the index promised entries
//! that do not exist, the rest of the range is listed too.

use futures::future::join_all;
use ulid::{ULID_LEN, Ulid};

use super::{Journal, index, key_of, parse_id, prefixes, stored};
use crate::keys::{self, ListedEntry};
use crate::limits::{DEFAULT_PAGE_BYTES, DEFAULT_PAGE_ENTRIES, PAGE_BYTES, PAGE_ENTRIES};
use crate::platform::{BULK_KEYS, get_leading, list_keys};
use crate::{Store, StoreError, instant};

/// How far an id's time may be from its entry's timestamp.
const CLOCK_SLACK_MS: u64 = 5_000;
/// How far ahead of this machine's clock a listing looks. A note from further on shows once its
/// time has come. More would widen the prefixes until they held all of a burst.
const CLOCK_LEAD_MS: u64 = 500;
/// Until sizes are known, read few enough that even the largest notes take only a few MiB.
const FIRST_READ_KEYS: usize = 20;
/// A page ends after this many reads, well inside KV's 1,000 operations a request.
const MAX_READS: usize = 100;
/// The most keys that KV lists in one operation.
const LIST_KEYS: usize = 1000;
/// What an entry's id and the comma after it add to its stored JSON.
const ID_BYTES: usize = r#""id":"",,"#.len() + ULID_LEN;

pub(crate) struct Query {
    /// Inclusive, in milliseconds since the Unix epoch.
    pub since_ms: Option<i64>,
    /// Exclusive.
    pub before: Option<Ulid>,
    pub limit: Option<usize>,
}

pub(crate) struct Page {
    /// Oldest first.
    pub entries: Vec<ListedEntry>,
    /// Set when the reply had no room for all that was asked: the `before` that gets the rest.
    pub next_before: Option<Ulid>,
}

impl<S: Store> Journal<'_, S> {
    pub(crate) async fn list(&self, query: &Query) -> Result<Page, StoreError> {
        let mut page = PageBuilder::new(query);
        let lowest_id = query.lowest_id();
        let mut end = query.before.unwrap_or(Ulid::max());
        if page.is_done() || lowest_id >= end {
            return Ok(page.finish());
        }

        // Without the index the listing is slower, and just as complete.
        let index = self.store.get(keys::JOURNAL_INDEX).await;
        let index = index.ok().flatten().unwrap_or_default();
        let mut hints = hints(&index, lowest_id, end, page.wanted());
        let mut start = match hints.first() {
            Some(oldest) if hints.len() == page.wanted() => *oldest,
            _ => lowest_id,
        };
        let mut last_ms = match query {
            Query {
                before: Some(before),
                ..
            } => before.timestamp_ms(),
            // A bad clock may have dated a note ahead, so look everywhere while one list will do.
            Query {
                since_ms: None,
                limit: None,
                ..
            } if index::rough_count(&index) < LIST_KEYS => end.timestamp_ms(),
            _ => {
                let newest = hints.last().map_or(0, Ulid::timestamp_ms);
                let latest = newest.max(self.host.now_ms()) + CLOCK_LEAD_MS;
                latest.min(end.timestamp_ms())
            }
        };
        loop {
            let mut ids = self.listed_ids(start, end, last_ms).await?;
            // A new entry can be readable before it is listed.
            ids.append(&mut hints);
            ids.sort_unstable();
            ids.dedup();
            self.read_newest(ids, &mut page).await?;
            if page.is_done() || start == lowest_id {
                return Ok(page.finish());
            }
            (start, end, last_ms) = (lowest_id, start, start.timestamp_ms());
        }
    }

    /// The ids in `start..end` that have a key, looking no later than `last_ms`.
    async fn listed_ids(
        &self,
        start: Ulid,
        end: Ulid,
        last_ms: u64,
    ) -> Result<Vec<Ulid>, StoreError> {
        let end_key = key_of(end);
        let prefixes = prefixes::covering(start.timestamp_ms(), last_ms);
        let mut listings = Vec::new();
        for prefix in &prefixes {
            listings.push(list_keys(self.store, prefix, Some(&end_key)));
        }
        let mut ids = Vec::new();
        for keys in join_all(listings).await {
            let id_of = |key: &String| parse_id(key.strip_prefix(keys::JOURNAL_PREFIX)?);
            let found = keys?;
            ids.extend(
                found
                    .iter()
                    .filter_map(id_of)
                    .filter(|id| (start..end).contains(id)),
            );
        }
        Ok(ids)
    }

    /// Reads `ids`, which are sorted, from the newest down until the page is done.
    async fn read_newest(
        &self,
        mut ids: Vec<Ulid>,
        page: &mut PageBuilder,
    ) -> Result<(), StoreError> {
        while !ids.is_empty() && page.may_read() {
            let newest = ids.iter().rev().take(page.next_read_size());
            let keys: Vec<String> = newest.copied().map(key_of).collect();
            for value in get_leading(self.store, &keys).await? {
                match ids.pop() {
                    Some(id) if !page.is_done() => page.offer(id, value),
                    _ => break,
                }
            }
        }
        Ok(())
    }
}

/// Up to `count` of the index's last ids in `start..end`, sorted.
fn hints(index: &str, start: Ulid, end: Ulid, count: usize) -> Vec<Ulid> {
    let ids = index::ids_from_end(index).skip_while(|id| *id >= end);
    let ids = ids.take_while(|id| *id >= start).filter(|id| *id < end);
    let mut ids: Vec<Ulid> = ids.take(count).collect();
    ids.sort_unstable();
    ids
}

impl Query {
    /// The lowest id that an entry at or after `since` can have.
    fn lowest_id(&self) -> Ulid {
        let since_ms = u64::try_from(self.since_ms.unwrap_or(0)).unwrap_or(0);
        Ulid::from_parts(since_ms.saturating_sub(CLOCK_SLACK_MS), 0)
    }
}

/// A page that is being filled, newest entry first.
struct PageBuilder {
    since_ms: Option<i64>,
    limit: usize,
    max_entries: usize,
    max_bytes: usize,
    entries: Vec<ListedEntry>,
    bytes: usize,
    largest: usize,
    reads: usize,
    misses: usize,
    /// Everything from this id up is on the page or does not belong there.
    covered: Option<Ulid>,
    cut: bool,
}

impl PageBuilder {
    fn new(query: &Query) -> Self {
        let (max_entries, max_bytes) = match query.limit {
            Some(_) => (PAGE_ENTRIES, PAGE_BYTES),
            None => (DEFAULT_PAGE_ENTRIES, DEFAULT_PAGE_BYTES),
        };
        Self {
            max_entries,
            max_bytes,
            since_ms: query.since_ms,
            limit: query.limit.unwrap_or(usize::MAX),
            entries: Vec::new(),
            bytes: 0,
            largest: 0,
            reads: 0,
            misses: 0,
            covered: None,
            cut: false,
        }
    }

    /// How many more entries to look for. One beyond a full page shows that there is a next.
    fn wanted(&self) -> usize {
        self.limit.min(self.max_entries + 1) - self.entries.len()
    }

    fn is_done(&self) -> bool {
        self.cut || self.wanted() == 0
    }

    /// Counts a read against the budget, and cuts the page when that is spent.
    fn may_read(&mut self) -> bool {
        self.cut |= self.reads == MAX_READS && !self.is_done();
        self.reads += 1;
        !self.is_done()
    }

    /// Enough keys to finish the page, and few enough not to fetch far more than it holds.
    fn next_read_size(&self) -> usize {
        let room = match self.largest {
            0 if self.misses == 0 => FIRST_READ_KEYS,
            0 => BULK_KEYS,
            largest => (self.max_bytes / largest).clamp(FIRST_READ_KEYS, BULK_KEYS),
        };
        room.min(self.wanted() + self.misses)
    }

    fn offer(&mut self, id: Ulid, value: Option<String>) {
        let bytes = value.as_ref().map_or(0, |it| it.len() + ID_BYTES);
        self.largest = self.largest.max(bytes);
        let entry = value.map(|value| stored::read(id, value));
        match entry.filter(|entry| self.is_recent_enough(id, entry)) {
            Some(_) if self.has_no_room_for(bytes) => return self.cut = true,
            Some(entry) => {
                self.bytes += bytes;
                self.entries.push(entry);
            }
            None => self.misses += 1,
        }
        self.covered = Some(id);
    }

    fn is_recent_enough(&self, id: Ulid, entry: &ListedEntry) -> bool {
        self.since_ms.is_none_or(|since| {
            instant::parse_ms(&entry.timestamp).unwrap_or(id.timestamp_ms() as i64) >= since
        })
    }

    fn has_no_room_for(&self, bytes: usize) -> bool {
        let over = !self.entries.is_empty() && self.bytes + bytes > self.max_bytes;
        over || self.entries.len() == self.max_entries
    }

    fn finish(mut self) -> Page {
        self.entries.reverse();
        Page {
            entries: self.entries,
            next_before: self.covered.filter(|_| self.cut),
        }
    }
}
