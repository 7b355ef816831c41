//! Servers on loopback, and their ports.

use std::net::{Ipv4Addr, TcpListener};

use anyhow::{Context, Result};

use crate::Process;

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
    check_port(0)
}

/// Fails now, and plainly, where wrangler would fail after the build. 0 picks a free port.
pub(crate) fn check_port(port: u16) -> Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let listener =
        listener.with_context(|| format!("cannot use port {port}; choose another with PORT"))?;
    Ok(listener.local_addr()?.port())
}
