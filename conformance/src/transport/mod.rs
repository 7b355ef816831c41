//! One exchange with the server, within limits of time and memory. It ends in a [`Reply`] or in
//! [`Trouble`].

mod http;
mod json;
mod reply;
mod request;
pub(crate) mod stdio;
mod trouble;

pub(crate) use self::http::{Http, MAX_BODY_BYTES, speaks_http2};
pub(crate) use self::json::{kind_of, measure as measure_json, parse as parse_json};
pub(crate) use self::reply::fingerprint;
pub use self::reply::{Ending, Event, Reply};
pub use self::request::Request;
pub(crate) use self::request::{Reading, SESSION_HEADER};
pub(crate) use self::trouble::{Awaited, Limit, TlsFault, Trouble};
