//! One exchange with the server, within limits of time and memory. It ends in a [`Reply`] or in
//! [`Trouble`]. Read [`Transport`] first.

mod conduct;
mod http;
mod interface;
mod json;
mod reply;
mod request;
mod stdio;
mod trouble;

pub(crate) use self::conduct::{Conduct, Misframing};
pub(crate) use self::http::{Http, pool_for_a_client, speaks_http2};
pub(crate) use self::interface::Transport;
pub(crate) use self::json::{
    MAX_BODY_BYTES, fingerprint, kind_of, measure as measure_json, parse as parse_json,
};
pub(crate) use self::reply::trouble_in;
pub use self::reply::{Ending, Event, Reply};
pub use self::request::Request;
pub(crate) use self::request::{FIRST_ID, Reading, Repeat, SESSION_HEADER, SessionId};
pub(crate) use self::stdio::{Stdio, TIME_TO_EXIT};
pub(crate) use self::trouble::{Awaited, Limit, TlsFault, Trouble};
