//! Which server a command means, and the token to show it.

use std::env;

use anyhow::{Context, Result, bail, ensure};
use url::{Host, Url};

use crate::deployment::{Deployment, Scope};

/// An `/mcp` address that a token may be sent to.
#[derive(Debug, Clone)]
pub struct Endpoint {
    url: Url,
    saved: Option<Deployment>,
}

/// A token and where it was found, which is all that a message may say of it.
#[derive(Clone)]
pub struct Token {
    pub secret: String,
    pub(crate) source: String,
}

impl Token {
    /// From the scope's variable, or else from what `saved` keeps.
    pub fn find(scope: Scope, saved: Option<&Deployment>) -> Result<Option<Self>> {
        let given = env::var(scope.variable()).unwrap_or_default();
        let (secret, source) = match (given.trim(), saved) {
            ("", None) => return Ok(None),
            ("", Some(saved)) => match saved.get(scope.file())? {
                Some(secret) => (secret, saved.path(scope.file()).display().to_string()),
                None => return Ok(None),
            },
            (given, _) => (given.to_owned(), scope.variable().to_owned()),
        };
        ensure!(
            secret.bytes().all(|byte| byte.is_ascii_graphic()),
            "the token in {source} has a space or a character outside ASCII; give the token alone"
        );
        Ok(Some(Self { secret, source }))
    }
}

impl Endpoint {
    /// `target` is a URL or the name of a saved deployment. None means production, or else dev.
    pub fn resolve(target: Option<&str>) -> Result<Self> {
        let names = match target {
            Some(url) if url.contains("://") => {
                let url = parse(url)?;
                let saved = Deployment::at(url.as_str());
                return Ok(Self { url, saved });
            }
            Some(name) => vec![name],
            None => vec![Deployment::PRODUCTION, Deployment::DEV],
        };
        for saved in names.into_iter().map(Deployment::named) {
            if let Some(url) = saved.get(Deployment::URL)? {
                let (url, saved) = (parse(&url)?, Some(saved));
                return Ok(Self { url, saved });
            }
        }
        let example = "such as https://context-kernel.example.workers.dev/mcp";
        match target {
            Some(name) => bail!("{name} is neither a saved deployment nor a URL, {example}"),
            None => {
                bail!("no deployment is saved here; run `./just deploy`, or give a URL, {example}")
            }
        }
    }

    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// What this machine keeps for exactly this address.
    pub fn saved(&self) -> Option<&Deployment> {
        self.saved.as_ref()
    }

    pub fn token(&self, scope: Scope) -> Result<Token> {
        Token::find(scope, self.saved())?.with_context(|| {
            format!(
                "no token is saved for {}; set {} to the Worker's {}",
                self.url,
                scope.variable(),
                scope.secret()
            )
        })
    }

    pub(crate) fn is_loopback(&self) -> bool {
        is_loopback(&self.url)
    }
}

fn parse(text: &str) -> Result<Url> {
    let mut url = Url::parse(text.trim()).context("the URL is not valid")?;
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "the URL holds a user name or password; tokens come from the environment"
    );
    ensure!(
        url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url)),
        "{url} would expose the token; use https://"
    );
    // wrangler prints the Worker's address without the path.
    if url.path() == "/" {
        url.set_path("/mcp");
    }
    Ok(url)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_token_travels_only_over_https_or_loopback() {
        for good in [
            "https://a.example/mcp",
            "http://localhost:1/mcp",
            "http://[::1]/mcp",
        ] {
            assert_eq!(parse(good).unwrap().as_str(), good);
        }
        for bad in [
            "http://a.example",
            "http://localhost.example",
            "ftp://localhost",
            "https://u:p@a.example",
        ] {
            assert!(parse(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_bare_address_means_its_mcp_path() {
        assert_eq!(parse("https://a.example").unwrap().path(), "/mcp");
    }
}
