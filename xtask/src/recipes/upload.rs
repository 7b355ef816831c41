//! `wrangler deploy`, made safe to run again and kept from changing the checkout.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use toml::Value;

use crate::recipes::cloudflare::{Cloudflare, Complaint, SecretValues};

pub struct Upload<'a> {
    pub config: &'a Path,
    pub env: Option<&'a str>,
    /// The Worker's name at Cloudflare.
    pub worker: &'a str,
    /// Further flags for `wrangler deploy`.
    pub flags: Vec<String>,
}

impl Upload<'_> {
    /// Returns the origins at which the Worker is served.
    ///
    /// wrangler makes a namespace before it uploads, and cannot make it twice. So one that a failed
    /// deploy or a deleted Worker left is bound by its id, and the upload is tried again.
    pub fn run(&self, secrets: &SecretValues) -> Result<Vec<String>> {
        let mut config: Value = toml::from_str(&fs::read_to_string(self.config)?)?;
        loop {
            let error = match self.deploy(&config, secrets) {
                Ok(origins) => return Ok(origins),
                Err(error) => error,
            };
            let Some((binding, title)) = self.blocked_binding(&mut config, &error) else {
                return Err(error);
            };
            let account = self.cloudflare(self.config, &[]);
            let id = account.namespace_id(&title)?.ok_or(error)?;
            eprintln!("An earlier deploy left the namespace {title}. Deploying again, with that.");
            binding.insert("id".to_owned(), id.into());
        }
    }

    /// wrangler gets a copy, since in a terminal it writes new ids into its configuration.
    fn deploy(&self, config: &Value, secrets: &SecretValues) -> Result<Vec<String>> {
        // Beside the original, so that its paths mean the same.
        let folder = self.config.parent().unwrap_or(Path::new("."));
        let mut builder = tempfile::Builder::new();
        let copy = builder.prefix(".deploy-").suffix(".toml");
        let copy = copy.tempfile_in(folder);
        let copy = copy.context("cannot copy the wrangler configuration")?;
        fs::write(&copy, toml::to_string(config)?)?;
        self.cloudflare(copy.path(), &self.flags).deploy(secrets)
    }

    fn cloudflare(&self, config: &Path, flags: &[String]) -> Cloudflare {
        let config = format!("--config={}", config.display());
        let env = format!("--env={}", self.env.unwrap_or_default());
        Cloudflare::new([&[config, env], flags].concat())
    }

    /// The binding with no id whose namespace `error` says is there already, and its title.
    fn blocked_binding<'c>(
        &self,
        config: &'c mut Value,
        error: &anyhow::Error,
    ) -> Option<(&'c mut toml::Table, String)> {
        let Complaint(complaint) = error.downcast_ref()?;
        let scope = match self.env {
            Some(env) => config.get_mut("env")?.get_mut(env)?,
            None => config,
        };
        let bindings = scope.get_mut("kv_namespaces")?.as_array_mut()?;
        bindings.iter_mut().find_map(|binding| {
            let binding = binding.as_table_mut().filter(|it| !it.contains_key("id"))?;
            let name = binding.get("binding")?.as_str()?;
            let title = format!("{}-{}", self.worker, name.to_lowercase().replace('_', "-"));
            let is_blocked = complaint.contains(&format!("\"{title}\" already exists"));
            is_blocked.then_some((binding, title))
        })
    }
}
