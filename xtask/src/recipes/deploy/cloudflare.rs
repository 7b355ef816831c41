//! The owner's Cloudflare account, through wrangler with the owner's own login and environment.

use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use tempfile::NamedTempFile;

use super::{Secrets, Target};
use crate::recipes::stop::Stop;
use crate::root;

pub struct Cloudflare<'a> {
    target: &'a Target,
    stop: &'a Stop,
}

impl<'a> Cloudflare<'a> {
    pub fn new(target: &'a Target, stop: &'a Stop) -> Self {
        Self { target, stop }
    }

    /// Opens the browser if need be. wrangler does not when its output is captured.
    pub fn log_in(&self) -> Result<()> {
        if env::var_os("CLOUDFLARE_API_TOKEN").is_some() || !io::stdin().is_terminal() {
            return Ok(());
        }
        if wrangler(&["whoami", "--json"]).output()?.status.success() {
            return Ok(());
        }
        self.stop
            .succeed(&mut wrangler(&["login"]), "wrangler login")
    }

    /// None if the Worker has never been deployed.
    pub fn secret_names(&self) -> Result<Option<Vec<String>>> {
        #[derive(Deserialize)]
        struct Secret {
            name: String,
        }
        let mut list = self.on_target(&["secret", "list", "--format=json"]);
        list.env("WRANGLER_LOG", "log").env("FORCE_COLOR", "0");
        let output = list
            .stdin(Stdio::null())
            .output()
            .context("cannot run wrangler")?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        // Any other failure must stop the deploy: going on would replace the owner's tokens.
        if !output.status.success() && complaint.contains("If this is a new Worker") {
            return Ok(None);
        }
        ensure!(
            output.status.success(),
            "cannot list the Worker's secrets\n{}",
            complaint.trim()
        );
        let secrets: Vec<Secret> = context_kernel::wrangler_list(&output.stdout)?;
        Ok(Some(secrets.into_iter().map(|it| it.name).collect()))
    }

    pub fn dry_run(&self) -> Result<()> {
        let mut deploy = self.on_target(&["deploy", "--dry-run"]);
        self.stop.succeed(&mut deploy, "wrangler deploy --dry-run")
    }

    /// Uploads the Worker and `secrets` as one version, making any namespace that is missing.
    /// Returns the origins at which it is served.
    pub fn deploy(&self, secrets: &Secrets) -> Result<Vec<String>> {
        let record = NamedTempFile::new()?;
        let secrets_file = NamedTempFile::with_suffix(".json")?;
        let mut deploy = self.on_target(&["deploy"]);
        deploy.env("WRANGLER_OUTPUT_FILE_PATH", record.path());
        if !secrets.is_empty() {
            fs::write(&secrets_file, secrets.to_json().to_string())?;
            deploy.arg("--secrets-file").arg(secrets_file.path());
        }
        self.stop.succeed(&mut deploy, "wrangler deploy")?;
        // wrangler also exits with 0 when one of its questions is answered with no.
        origins(&fs::read_to_string(&record)?).context("wrangler deployed nothing")
    }

    fn on_target(&self, arguments: &[&str]) -> Command {
        let mut command = wrangler(arguments);
        let env = self.target.env.as_deref().unwrap_or_default();
        command
            .arg("--config=wrangler.toml")
            .arg(format!("--env={env}"));
        command
    }
}

fn wrangler(arguments: &[&str]) -> Command {
    let mut command = Command::new(root().join("node_modules/.bin/wrangler"));
    command.args(arguments);
    command
}

/// Reads wrangler's record of a deploy. Routes are patterns, not addresses, and are left out.
fn origins(record: &str) -> Option<Vec<String>> {
    let mut events = record
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let deploy = events.find(|it| it["type"] == "deploy" && it["version_id"].is_string())?;
    let targets = deploy["targets"].as_array().into_iter().flatten();
    let origin = |target: &str| match target.split_once(" (custom domain") {
        Some((host, _)) => Some(format!("https://{host}")),
        None => target.starts_with("https://").then(|| target.to_owned()),
    };
    Some(
        targets
            .filter_map(Value::as_str)
            .filter_map(origin)
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::origins;

    #[test]
    fn addresses_are_read_from_the_record_of_a_deploy() {
        let record = r#"{"type":"wrangler-session"}
{"type":"deploy","version_id":"v","targets":["https://k.example.workers.dev","a.example/*","k.example (custom domain)"]}"#;
        assert_eq!(
            origins(record).unwrap(),
            ["https://k.example.workers.dev", "https://k.example"]
        );
        assert_eq!(origins(r#"{"type":"deploy","version_id":null}"#), None);
    }
}
