//! Sorts the HTTP library's errors into kinds of trouble.

use std::error::Error;
use std::{io, iter};

use url::Url;

use crate::transport::Trouble;

pub(super) fn classify(error: &reqwest::Error, url: &Url) -> Trouble {
    let (origin, cause) = (url.origin().ascii_serialization(), root_cause(error));
    if causes(error).any(|cause| cause.is::<rustls::Error>()) {
        Trouble::Tls { origin, cause }
    } else if error.is_connect() {
        Trouble::Refused { origin, cause }
    } else {
        Trouble::Reset { cause }
    }
}

/// The outer errors repeat the URL, whose query may hold a token.
pub(super) fn root_cause(error: &reqwest::Error) -> String {
    let root = causes(error).last();
    root.map_or_else(|| "no cause is known".into(), ToString::to_string)
}

fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    iter::successors(error.source(), |cause| {
        // An I/O error's `source` passes over the error that it wraps.
        match cause.downcast_ref().and_then(io::Error::get_ref) {
            Some(wrapped) => Some(wrapped as _),
            None => (*cause).source(),
        }
    })
}
