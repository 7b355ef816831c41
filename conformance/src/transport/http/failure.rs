//! Sorts the HTTP library's errors into kinds of trouble.

use std::error::Error;
use std::{io, iter};

use rustls::{AlertDescription, CertificateError};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use url::Url;

use crate::transport::{TlsFault, Trouble};

pub(super) fn classify(error: &reqwest::Error, url: &Url) -> Trouble {
    let (origin, cause) = (url.origin().ascii_serialization(), root_cause(error));
    let is_unparsed =
        |cause: &(dyn Error + 'static)| cause.downcast_ref().is_some_and(hyper::Error::is_parse);
    let fault = match causes(error).find_map(|cause| cause.downcast_ref()) {
        None if causes(error).any(is_unparsed) => return Trouble::NotHttp1,
        None if error.is_connect() => return Trouble::Refused { origin, cause },
        None => return Trouble::Reset { cause },
        Some(rustls::Error::AlertReceived(AlertDescription::NoApplicationProtocol)) => {
            return Trouble::Http2Only;
        }
        Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
            TlsFault::Untrusted
        }
        Some(rustls::Error::InvalidCertificate(_)) => TlsFault::Certificate(cause),
        Some(rustls::Error::InvalidMessage(_)) => TlsFault::NotTls,
        Some(_) => TlsFault::Other(cause),
    };
    Trouble::Tls { origin, fault }
}

/// Whether a plain-HTTP server answers the opening of HTTP/2 with a SETTINGS frame.
pub(crate) async fn speaks_http2(url: &Url) -> io::Result<bool> {
    const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
    const EMPTY_SETTINGS: [u8; 9] = [0, 0, 0, 4, 0, 0, 0, 0, 0];
    let mut socket = TcpStream::connect(&*url.socket_addrs(|| None)?).await?;
    socket
        .write_all(&[PREFACE, &EMPTY_SETTINGS].concat())
        .await?;
    let mut frame = [0; EMPTY_SETTINGS.len()];
    socket.read_exact(&mut frame).await?;
    // The first three bytes are the frame's length.
    Ok(frame[3..] == EMPTY_SETTINGS[3..])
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
