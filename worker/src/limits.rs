//! What the Worker accepts, and how much it sends at once.

/// The largest request body. A larger one gets 413.
pub const REQUEST_BYTES: usize = 1 << 20;
/// The largest note, in bytes of UTF-8.
pub const NOTE_BYTES: usize = 64 << 10;
/// The longest `server` of a note, in Unicode scalar values.
pub(crate) const SERVER_CHARS: usize = 200;
/// The most tags on a note.
pub(crate) const TAGS: usize = 32;
/// The longest tag, in Unicode scalar values.
pub(crate) const TAG_CHARS: usize = 100;

/// The longest context that Claude Code is asked to show its model. It allows no more.
pub const RESULT_CHARS: usize = 500_000;

/// The most entries in one reply of `list_journal` with no `limit`, for the free plan's CPU time.
pub const DEFAULT_PAGE_ENTRIES: usize = 200;
/// The most bytes of JSON in that reply, unless a single entry is larger. With the advice after
/// it, that is under the 40,000 characters past which Gemini CLI cuts a result.
pub(crate) const DEFAULT_PAGE_BYTES: usize = 39_000;
/// As [`DEFAULT_PAGE_ENTRIES`], for a caller who gives a `limit`.
pub const PAGE_ENTRIES: usize = 1000;
/// As `DEFAULT_PAGE_BYTES`, for a caller who gives a `limit`.
pub const PAGE_BYTES: usize = 1 << 20;

/// The most messages in a batch.
pub const BATCH_MESSAGES: usize = 50;
/// Once a batch's reply is this large, its remaining requests get an error and are not run.
pub const BATCH_REPLY_BYTES: usize = 4 << 20;
