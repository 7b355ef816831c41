//! Servers on loopback, and their ports.

use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;

use anyhow::{Context, Result};

use crate::Process;

/// Below those that the system hands out, one of which could go to another socket while a server starts.
const PORTS: Range<u16> = 12_000..32_768;

/// A server that is listening, until this is dropped.
pub struct Running {
    pub process: Process,
    pub port: u16,
}

impl Running {
    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }
}

/// A port on 127.0.0.1 that nothing listens on.
pub fn free_port() -> Result<u16> {
    let random = RandomState::new();
    let pick = |attempt| PORTS.start + random.hash_one(attempt) as u16 % PORTS.len() as u16;
    let port = (0..100).find_map(|attempt| check_port(pick(attempt)).ok());
    port.context("cannot listen on any port of 127.0.0.1")
}

/// Fails now, and plainly, where wrangler would fail after the build. 0 picks a free port.
pub(crate) fn check_port(port: u16) -> Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let listener =
        listener.with_context(|| format!("cannot use port {port}; choose another with PORT"))?;
    Ok(listener.local_addr()?.port())
}
