//! Which Worker an environment of wrangler.toml deploys, and the mistakes that can be seen there.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, bail, ensure};
use context_kernel::Deployment;
use kernel_worker::keys::BINDING;
use serde::Deserialize;

const STAGING: &str = "staging";
/// The saved name of the environment that was last deployed to a Worker.
const LAST_ENV: &str = "env";

#[derive(Deserialize)]
struct Config {
    name: Option<String>,
    main: Option<String>,
    #[serde(default)]
    kv_namespaces: Vec<Namespace>,
    #[serde(default)]
    env: BTreeMap<String, Config>,
}

#[derive(Deserialize)]
struct Namespace {
    binding: String,
    id: Option<String>,
}

impl Config {
    fn namespace_id(&self) -> Result<Option<&str>> {
        let namespace = self.kv_namespaces.iter().find(|it| it.binding == BINDING);
        let namespace = namespace
            .with_context(|| format!("wrangler.toml must bind {BINDING} in each environment"))?;
        Ok(namespace.id.as_deref())
    }
}

pub struct Target {
    pub env: Option<String>,
    /// The Worker's name at Cloudflare.
    pub worker: String,
    /// The name of [`Target::saved`]. Environments that deploy the same Worker share it.
    pub label: String,
    pub saved: Deployment,
    /// Whether test notes may be left in the journal.
    pub allows_writes: bool,
    has_own_entry: bool,
}

impl Target {
    /// An empty `env` asks for the default on purpose, as it does of wrangler.
    pub fn of(env: Option<&str>) -> Result<Self> {
        let text = fs::read_to_string("wrangler.toml").context("cannot read wrangler.toml")?;
        let target = Self::parse(&text, env.filter(|it| !it.is_empty()))?;
        if let (None, Some(last)) = (env, target.saved.get(LAST_ENV)?) {
            bail!(
                "{} was last deployed with --env {last}; give that again, or --env '' to go back to the default",
                target.worker
            );
        }
        Ok(target)
    }

    fn parse(text: &str, env: Option<&str>) -> Result<Self> {
        let default: Config = toml::from_str(text).context("wrangler.toml is not valid")?;
        let default_name = default
            .name
            .as_deref()
            .context("wrangler.toml has no name")?;
        let mut target = Self {
            env: env.map(str::to_owned),
            worker: default_name.to_owned(),
            label: Deployment::PRODUCTION.to_owned(),
            saved: Deployment::named(Deployment::PRODUCTION),
            allows_writes: false,
            has_own_entry: false,
        };
        let default_id = default.namespace_id()?;
        let Some(env) = env else { return Ok(target) };

        let config = default.env.get(env).with_context(|| {
            let known: Vec<_> = default.env.keys().map(String::as_str).collect();
            format!(
                "wrangler.toml has no [env.{env}]; it has: {}",
                known.join(", ")
            )
        })?;
        let id = config.namespace_id()?;
        target.has_own_entry = config.main.is_some();
        target.worker = config
            .name
            .clone()
            .unwrap_or(format!("{default_name}-{env}"));
        let is_default_worker = target.worker == default_name;
        ensure!(
            !is_default_worker || id == default_id,
            "[env.{env}] deploys the default Worker with another {BINDING}, which would hide \
             your content and journal; give both bindings the same id in wrangler.toml"
        );
        target.allows_writes = env == STAGING;
        ensure!(
            !target.allows_writes || (!is_default_worker && (id.is_none() || id != default_id)),
            "[env.{env}] gets test notes, so it needs a Worker and a {BINDING} of its own"
        );
        if !is_default_worker {
            target.label = match env {
                Deployment::PRODUCTION | Deployment::DEV => format!("env-{env}"),
                _ => env.to_owned(),
            };
            target.saved = Deployment::named(&target.label);
        }
        Ok(target)
    }

    /// The environment, if it runs another script than the default does.
    pub fn own_entry(&self) -> Option<&str> {
        self.env.as_deref().filter(|_| self.has_own_entry)
    }

    /// Lets the next deploy notice that it would take OAuth off.
    pub fn remember_env(&self) -> Result<()> {
        self.saved
            .set(LAST_ENV, self.env.as_deref().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::Target;

    #[test]
    fn the_project_has_a_staging_worker_and_oauth_shares_the_default_one() {
        let of = |env| Target::parse(include_str!("../../../../wrangler.toml"), env).unwrap();
        let (default, staging, oauth) = (of(None), of(Some("staging")), of(Some("oauth")));
        assert_eq!(
            (&oauth.worker, &oauth.label),
            (&default.worker, &default.label)
        );
        assert_ne!(staging.worker, default.worker);
        assert_eq!(
            [default, staging, oauth].map(|it| it.allows_writes),
            [false, true, false]
        );
    }

    #[test]
    fn a_namespace_is_neither_shared_nor_split_by_accident() {
        let kv = |id: &str| format!("kv_namespaces = [{{ binding = 'CONTEXT_KV'{id} }}]");
        let error = |env: &str, lines: String| {
            let text = format!("name = 'k'\n{}\n[env.{env}]\n{lines}", kv(", id = 'a'"));
            Target::parse(&text, Some(env)).err().unwrap().to_string()
        };
        assert!(error("staging", kv(", id = 'a'")).contains("of its own"));
        assert!(error("oauth", format!("name = 'k'\n{}", kv(""))).contains("the same id"));
        assert!(error("other", String::new()).contains("must bind CONTEXT_KV"));
    }
}
