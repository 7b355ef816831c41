//! Reading a folder of Markdown as people really save it, less all that its owner hid.

mod comments;
mod copies;
mod decode;
mod ignore;
mod length;
mod listing;
mod names;
mod page;
mod private;
mod read;
mod secrets;
mod write;

pub(crate) use self::ignore::Ignored;
pub(crate) use comments::Comments;
pub(crate) use decode::{MAX_TOTAL_BYTES, read_text_up_to};
pub(crate) use length::estimate_tokens;
pub(crate) use listing::Listing;
pub(crate) use names::{MAX_MADE_NAME_BYTES, fold_case, is_prose, unique};
pub(crate) use page::Page;
pub use read::Content;
pub(crate) use secrets::ensure_no_secrets;
pub(crate) use write::{FULL_CONTEXT_FILE, write_sections};
