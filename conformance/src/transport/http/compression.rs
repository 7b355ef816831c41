//! Undoes a reply's `Content-Encoding` chunk by chunk, as an event stream needs.

use std::io::{self, Write};
use std::mem;

use bytes::Bytes;
use flate2::write::{MultiGzDecoder, ZlibDecoder};

use crate::transport::{MAX_BODY_BYTES, Reply, Trouble};

/// Deflate grows its input a thousandfold at most, so this much cannot pass the limit by far.
const PIECE_BYTES: usize = 1024;

pub(super) enum Decompressor {
    Identity,
    Gzip(Box<MultiGzDecoder<Vec<u8>>>),
    Deflate(ZlibDecoder<Vec<u8>>),
}

impl Decompressor {
    pub(super) fn for_reply(reply: &Reply) -> Result<Self, Trouble> {
        match &*reply
            .header("content-encoding")
            .unwrap_or_default()
            .trim()
            .to_ascii_lowercase()
        {
            "gzip" | "x-gzip" => Ok(Self::Gzip(Box::new(MultiGzDecoder::new(Vec::new())))),
            "deflate" => Ok(Self::Deflate(ZlibDecoder::new(Vec::new()))),
            encoding @ ("br" | "zstd") => Err(Trouble::Unreadable {
                cause: format!("it has `Content-Encoding: {encoding}`, which was not asked for"),
            }),
            // Clients pass over a value that names no compression, such as `utf-8`.
            _ => Ok(Self::Identity),
        }
    }

    pub(super) fn feed(&mut self, chunk: Bytes) -> Result<Bytes, Trouble> {
        let inflated = match self {
            Self::Identity => return Ok(chunk),
            Self::Gzip(decoder) => inflate(&mut **decoder, &chunk, MultiGzDecoder::get_mut),
            Self::Deflate(decoder) => inflate(decoder, &chunk, ZlibDecoder::get_mut),
        };
        inflated.map_err(|error| Trouble::Unreadable {
            cause: format!("it is not compressed as its `Content-Encoding` says ({error})"),
        })
    }
}

fn inflate<D: Write>(
    decoder: &mut D,
    chunk: &[u8],
    output: fn(&mut D) -> &mut Vec<u8>,
) -> io::Result<Bytes> {
    for piece in chunk.chunks(PIECE_BYTES) {
        if output(decoder).len() <= MAX_BODY_BYTES {
            decoder.write_all(piece)?;
        }
    }
    decoder.flush()?;
    Ok(mem::take(output(decoder)).into())
}
