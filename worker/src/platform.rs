//! What the core asks of the platform that it runs on.

use std::fmt;

use futures::future::BoxFuture;
use unicode_normalization::UnicodeNormalization;

use crate::JournalWrite;

/// The most keys that Workers KV reads in one operation.
pub(crate) const BULK_KEYS: usize = 100;

/// The part of Workers KV that the core uses. Each call is one KV operation.
///
/// Any call may fail, and a read may lag behind a write. Implement it with `async fn`.
pub trait Store: Sync {
    fn get(&self, key: &str) -> impl Future<Output = Result<Option<String>, StoreError>> + Send;

    /// The values of up to 100 keys, in their order.
    fn get_many(
        &self,
        keys: &[String],
    ) -> impl Future<Output = Result<Vec<Option<String>>, StoreError>> + Send;

    /// One page of the keys that start with `prefix`, in ascending byte order.
    fn list(
        &self,
        prefix: &str,
        cursor: Option<&str>,
    ) -> impl Future<Output = Result<KeyPage, StoreError>> + Send;

    /// The only write there is. A failure does not mean that nothing was stored.
    fn put(&self, write: &JournalWrite) -> impl Future<Output = Result<(), StoreError>> + Send;
}

/// A page of a key listing. It may be empty while more remain.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct KeyPage {
    pub keys: Vec<String>,
    /// Where the next page starts, or `None` on the last.
    pub cursor: Option<String>,
}

/// A failed KV operation, in the store's words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoreError(pub String);

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for StoreError {}

/// What the runtime lends the core: a clock, randomness, Unicode's tables and SHA-256.
pub trait Host: Sync {
    /// Milliseconds since the Unix epoch.
    fn now_ms(&self) -> u64;
    /// Random bits, of which the low 80 are used.
    fn random(&self) -> u128;

    /// `text` in Unicode normal form C.
    ///
    /// The tables would add a third to the bundle, so the adapter uses JavaScript's.
    fn compose(&self, text: &str) -> String {
        text.nfc().collect()
    }

    /// [`crate::keys::hash`] of `text`, unless the runtime fails.
    ///
    /// Wasm cannot use the processor's SHA instructions, so the adapter uses the runtime's.
    fn hash<'a>(&'a self, text: &'a str) -> BoxFuture<'a, Option<String>> {
        Box::pin(async move { Some(crate::keys::hash(text)) })
    }
}

/// A request body. It is read only once the caller has shown a valid token.
pub trait Body: Send {
    /// The whole body. A stream must give up as soon as it has passed `limit` bytes.
    fn read(self, limit: usize) -> impl Future<Output = Result<Vec<u8>, BodyError>> + Send;
}

/// Why a body could not be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BodyError {
    TooLarge,
    Interrupted,
}

impl Body for Vec<u8> {
    async fn read(self, limit: usize) -> Result<Vec<u8>, BodyError> {
        if self.len() > limit {
            return Err(BodyError::TooLarge);
        }
        Ok(self)
    }
}

/// The keys that start with `prefix`. Paging stops once `end` is passed, so later ones may lack.
pub(crate) async fn list_keys(
    store: &impl Store,
    prefix: &str,
    end: Option<&str>,
) -> Result<Vec<String>, StoreError> {
    let mut keys = Vec::new();
    let mut cursor = None;
    loop {
        let page = store.list(prefix, cursor.as_deref()).await?;
        keys.extend(page.keys);
        cursor = page.cursor;
        let passed = end
            .zip(keys.last())
            .is_some_and(|(end, last)| **last >= *end);
        if cursor.is_none() || passed {
            return Ok(keys);
        }
    }
}

/// The values of the first few of `keys`: as many as one answer holds, and at least one.
///
/// KV refuses a bulk answer over 25 MB, and only its wording tells that from any other failure.
/// So each failure is retried with fewer keys.
pub(crate) async fn get_leading(
    store: &impl Store,
    keys: &[String],
) -> Result<Vec<Option<String>>, StoreError> {
    let mut count = keys.len().min(BULK_KEYS);
    while count > 1 {
        match store.get_many(&keys[..count]).await {
            Ok(values) if values.len() == count => return Ok(values),
            _ => count /= 4,
        }
    }
    match keys.first() {
        Some(key) => Ok(vec![store.get(key).await?]),
        None => Ok(Vec::new()),
    }
}
