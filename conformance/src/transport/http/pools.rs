//! The connections. Certificates are loaded only once a URL needs them, so that plain HTTP works on
//! a machine that has none.

use std::cell::RefCell;
use std::fs;
use std::path::Path;
use std::time::Duration;

use reqwest::Certificate;
use reqwest::redirect::Policy;
use url::Url;

use super::failure::root_cause;
use crate::config::Config;
use crate::transport::{TlsFault, Trouble};

pub(super) const MAX_REDIRECTS: usize = 5;

#[derive(Default)]
pub(super) struct Pools {
    plain: RefCell<Option<reqwest::Client>>,
    secure: RefCell<Option<reqwest::Client>>,
}

impl Pools {
    pub(super) fn get(&self, url: &Url, config: &Config) -> Result<reqwest::Client, Trouble> {
        let is_secure = url.scheme() == "https";
        let mut pool = if is_secure { &self.secure } else { &self.plain }.borrow_mut();
        if let Some(pool) = &*pool {
            return Ok(pool.clone());
        }
        Ok(pool.insert(new_pool(url, config, Policy::none())?).clone())
    }

    pub(super) fn clear(&self) {
        self.plain.take();
        self.secure.take();
    }
}

/// For another client to reach the target with. It follows the redirects that keep a POST whole.
pub(crate) fn pool_for_a_client(config: &Config) -> Result<reqwest::Client, Trouble> {
    let origin = config.url.origin();
    let redirects = Policy::custom(move |next| {
        let is_safe = matches!(next.status().as_u16(), 307 | 308) && next.url().origin() == origin;
        if is_safe && next.previous().len() <= MAX_REDIRECTS {
            next.follow()
        } else {
            next.stop()
        }
    });
    new_pool(&config.url, config, redirects)
}

fn new_pool(url: &Url, config: &Config, redirects: Policy) -> Result<reqwest::Client, Trouble> {
    build(url.scheme() == "https", config, redirects).map_err(|fault| Trouble::Tls {
        origin: url.origin().ascii_serialization(),
        fault,
    })
}

fn build(is_secure: bool, config: &Config, redirects: Policy) -> Result<reqwest::Client, TlsFault> {
    // This fails only if the program has already chosen a provider, which will do.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds anywhere"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("mcp-conform/", env!("CARGO_PKG_VERSION")))
        .redirect(redirects)
        // Node closes idle connections after 5 s, and reusing one just then looks like a reset.
        .pool_idle_timeout(Duration::from_secs(1))
        .retry(reqwest::retry::never());
    if config.is_loopback() {
        builder = builder.no_proxy();
    }
    builder = match &config.certificates {
        _ if !is_secure => builder.tls_certs_only([]),
        Some(path) => builder.tls_certs_merge(certificates(path).map_err(TlsFault::BadFile)?),
        None => builder,
    };
    builder
        .build()
        .map_err(|error| TlsFault::NoAuthorities(root_cause(&error)))
}

fn certificates(path: &Path) -> Result<Vec<Certificate>, String> {
    let pem = fs::read(path).map_err(|error| error.to_string())?;
    let certificates = Certificate::from_pem_bundle(&pem).map_err(|error| root_cause(&error))?;
    if certificates.is_empty() {
        return Err("it holds no certificate".into());
    }
    Ok(certificates)
}
