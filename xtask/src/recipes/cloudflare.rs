//! The owner's Cloudflare account, through wrangler with the owner's own login and environment.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::process::{Command, Output};
use std::{env, fmt, fs};

use anyhow::{Context, Result, ensure};
use context_kernel::{wrangler_list, wrangler_object};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::process::{capture, succeed};
use crate::root;

/// The values of a Worker's secrets, by name. One that is left out keeps its deployed value.
pub type SecretValues = BTreeMap<&'static str, String>;

/// What wrangler recorded of a deploy that failed.
#[derive(Debug)]
pub struct Complaint(pub String);

impl fmt::Display for Complaint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.lines().next().unwrap_or_default())
    }
}

impl std::error::Error for Complaint {}

/// One Worker of the account.
pub struct Cloudflare {
    flags: Vec<String>,
}

impl Cloudflare {
    /// `flags` are those by which wrangler finds the Worker, such as `--config`.
    pub fn new(flags: impl Into<Vec<String>>) -> Self {
        let flags = flags.into();
        Self { flags }
    }

    /// Opens the browser if need be. wrangler does not when its output is captured.
    pub fn log_in(&self) -> Result<()> {
        if env::var_os("CLOUDFLARE_API_TOKEN").is_some() || !io::stdin().is_terminal() {
            return Ok(());
        }
        let whoami = capture(&mut wrangler(&["whoami", "--json"]))?;
        if whoami.status.success() {
            return Ok(());
        }
        succeed(&mut wrangler(&["login"]), "wrangler login")
    }

    /// None if the Worker has never been deployed.
    pub fn secret_names(&self) -> Result<Option<Vec<String>>> {
        let output = self.list(&["secret", "list", "--format=json"])?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        // Any other failure must stop the deploy: going on would replace the owner's tokens.
        if !output.status.success() && complaint.contains("If this is a new Worker") {
            return Ok(None);
        }
        names(&output, "the Worker's secrets").map(Some)
    }

    /// Whether a version of the Worker that is being served has this binding.
    pub fn serves_binding(&self, name: &str) -> Result<bool> {
        let listing = self.list(&["deployments", "list", "--json"])?;
        let oldest_first: Vec<Value> = listed(&listing, "the Worker's deployments")?;
        let versions = oldest_first.last().and_then(|it| it["versions"].as_array());
        for version in versions.into_iter().flatten() {
            let id = version["version_id"].as_str().unwrap_or_default();
            let view = self.list(&["versions", "view", id, "--json"])?;
            let view: Value = wrangler_object(printed(&view, "the Worker's bindings")?)?;
            let bindings = view["resources"]["bindings"].as_array();
            let bindings = bindings.context("wrangler did not show the Worker's bindings")?;
            if bindings.iter().any(|it| it["name"] == name) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn database_names(&self) -> Result<Vec<String>> {
        names(&self.list(&["d1", "list", "--json"])?, "the databases")
    }

    pub fn namespace_id(&self, title: &str) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Namespace {
            id: String,
            title: String,
        }
        let listing = self.list(&["kv", "namespace", "list"])?;
        let all: Vec<Namespace> = listed(&listing, "the KV namespaces")?;
        Ok(all.into_iter().find(|it| it.title == title).map(|it| it.id))
    }

    pub fn dry_run(&self, secrets: &SecretValues) -> Result<()> {
        let mut deploy = self.wrangler(&["deploy", "--dry-run"]);
        upload(&mut deploy, secrets, "wrangler deploy --dry-run")
    }

    /// Uploads the Worker and `secrets` as one version, making any namespace that is missing.
    /// Returns the origins at which it is served.
    pub fn deploy(&self, secrets: &SecretValues) -> Result<Vec<String>> {
        let record = NamedTempFile::new()?;
        let mut deploy = self.wrangler(&["deploy"]);
        deploy.env("WRANGLER_OUTPUT_FILE_PATH", record.path());
        let outcome = upload(&mut deploy, secrets, "wrangler deploy");
        let record = fs::read_to_string(&record)?;
        outcome.map_err(|error| match complaint(&record) {
            Some(complaint) => anyhow::Error::new(complaint).context(error.to_string()),
            None => error,
        })?;
        // wrangler also exits with 0 when one of its questions is answered with no.
        origins(&record).context("wrangler deployed nothing")
    }

    /// A wrangler command on this Worker.
    pub fn wrangler(&self, arguments: &[&str]) -> Command {
        let mut command = wrangler(arguments);
        command.args(&self.flags);
        command
    }

    fn list(&self, arguments: &[&str]) -> Result<Output> {
        let mut list = self.wrangler(arguments);
        // A quieter level would silence the list.
        capture(list.env("WRANGLER_LOG", "log").env("FORCE_COLOR", "0"))
    }
}

fn names(listing: &Output, what: &str) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }
    let all: Vec<Named> = listed(listing, what)?;
    Ok(all.into_iter().map(|it| it.name).collect())
}

fn listed<T: DeserializeOwned>(listing: &Output, what: &str) -> Result<Vec<T>> {
    wrangler_list(printed(listing, what)?)
}

fn printed<'a>(listing: &'a Output, what: &str) -> Result<&'a [u8]> {
    ensure!(
        listing.status.success(),
        "cannot list {what}\n{}",
        String::from_utf8_lossy(&listing.stderr).trim()
    );
    Ok(&listing.stdout)
}

/// The secrets travel in a file that only the owner can read, since `ps` shows arguments.
fn upload(deploy: &mut Command, secrets: &SecretValues, what: &str) -> Result<()> {
    let file = NamedTempFile::with_suffix(".json")?;
    if !secrets.is_empty() {
        fs::write(&file, serde_json::to_vec(secrets)?)?;
        deploy.arg("--secrets-file").arg(file.path());
    }
    succeed(deploy, what)
}

fn wrangler(arguments: &[&str]) -> Command {
    let mut command = Command::new(root().join("node_modules/.bin/wrangler"));
    command.args(arguments);
    command
}

fn events(record: &str) -> impl Iterator<Item = Value> {
    let lines = record.lines();
    lines.filter_map(|line| serde_json::from_str(line).ok())
}

fn complaint(record: &str) -> Option<Complaint> {
    let failure = events(record).find(|it| it["type"] == "command-failed")?;
    Some(Complaint(failure["message"].as_str()?.to_owned()))
}

/// Reads wrangler's record of a deploy. Routes are patterns, not addresses, and are left out.
fn origins(record: &str) -> Option<Vec<String>> {
    let deploy =
        events(record).find(|it| it["type"] == "deploy" && it["version_id"].is_string())?;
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
