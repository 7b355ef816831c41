use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::Result;
use jiff::Timestamp;
use kernel_worker::keys::{self, Meta};
use rmcp::model::JsonObject;

use super::options::{Server, Source};
use crate::artifacts::Artifacts;
use crate::client::Client;
use crate::deployment::Scope;
use crate::output;
use crate::terminal::{self, count, one_line};

/// As for `mcp-conform`, so that a script can tell a difference from an outage.
const COULD_NOT_COMPARE: u8 = 3;

#[derive(clap::Args)]
pub(crate) struct Status {
    #[command(flatten)]
    server: Server,
    #[command(flatten)]
    source: Source,
}

impl Status {
    pub(crate) fn run(&self) -> ExitCode {
        let outcome = self.compare();
        match outcome.and_then(|same| output::ensure_written().map(|()| same)) {
            Ok(true) => ExitCode::SUCCESS,
            Ok(false) => ExitCode::FAILURE,
            Err(error) => {
                terminal::report(&error);
                ExitCode::from(COULD_NOT_COMPARE)
            }
        }
    }

    fn compare(&self) -> Result<bool> {
        let endpoint = self.server.endpoint()?;
        let local = Artifacts::new(self.source.read()?.sections, Timestamp::UNIX_EPOCH, "");
        let client = Client::connect(&endpoint, Scope::Read)?;
        let call = |tool| client.call(tool, JsonObject::new());
        let served = client.section_hashes()?;
        let meta: Meta = call("get_meta")?.json()?;
        let full_hash = keys::hash(call("get_context")?.text()?);

        let built = one_line(&meta.generated_at);
        say!("{} serves the build of {built}.", endpoint.url());
        let differences = differences(&local, served);
        for (name, how) in &differences {
            say!("  {how:<14}  {}", one_line(name));
        }
        let hash = &local.meta().content_hash;
        if differences.is_empty() && full_hash == *hash && meta.content_hash == *hash {
            let sections = count(local.sections().len(), "section");
            let folder = one_line(self.source.folder().display());
            say!("It matches {folder}: {sections}.");
            return Ok(true);
        }
        if differences.is_empty() {
            say!("Each section matches, but the full context or its hash does not.");
        }
        let place = if endpoint.is_loopback() {
            "--local"
        } else {
            "--remote"
        };
        say!("To publish, run `context-kernel push {place}`. A push can take a minute to show.");
        Ok(false)
    }
}

fn differences(
    local: &Artifacts,
    mut served: BTreeMap<String, String>,
) -> BTreeMap<String, &'static str> {
    let mut differences = BTreeMap::new();
    for section in local.sections() {
        let how = match served.remove(&section.name) {
            None => "not published",
            Some(hash) if hash != keys::hash(&section.text) => "changed",
            Some(_) => continue,
        };
        differences.insert(section.name.clone(), how);
    }
    differences.extend(served.into_keys().map(|name| (name, "only on server")));
    differences
}
