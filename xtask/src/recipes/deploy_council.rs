//! `./just deploy-council`: migrate, deploy and smoke-test, stopping at the first failure.

use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::council::{CONFIG, build_page};
use crate::process::{capture, succeed};
use crate::recipes::cloudflare::{Cloudflare, SecretValues};
use crate::recipes::{setting, step};
use crate::{binary, build_worker, root, signals};

const API_KEY: &str = "ANTHROPIC_API_KEY";
const ACCESS_TOKEN: [&str; 2] = ["CF_ACCESS_CLIENT_ID", "CF_ACCESS_CLIENT_SECRET"];

const ENVIRONMENT: &str = "\
Environment:
  ANTHROPIC_API_KEY, CF_ACCESS_CLIENT_ID, CF_ACCESS_CLIENT_SECRET
                Become the Worker's secrets. One that is unset keeps its deployed value.
  COUNCIL_URL   The address to smoke-test [default: the one that wrangler reports]";

#[derive(clap::Args)]
#[command(after_help = ENVIRONMENT)]
pub struct DeployCouncil {
    /// Build, migrate a throwaway database and check the upload, without Cloudflare
    #[arg(long)]
    dry_run: bool,
}

impl DeployCouncil {
    pub fn run(&self) -> Result<ExitCode> {
        signals::catch()?;
        env::set_current_dir(root())?;
        step("Building")?;
        build_worker("council")?;
        build_page()?;
        let suite = Command::new(binary("council-conform")?);

        // The empty file keeps a .env or .dev.vars from changing what is deployed.
        let flags = ["--config", CONFIG, "--env-file", "/dev/null"];
        let cloudflare = Cloudflare::new(flags.map(String::from));
        let secrets = secrets();
        if self.dry_run {
            dry_run(&cloudflare, &secrets)?;
        } else {
            let url = deploy(&cloudflare, &secrets)?;
            smoke(suite, &url)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn secrets() -> SecretValues {
    let names = [API_KEY].into_iter().chain(ACCESS_TOKEN);
    names
        .filter_map(|name| Some((name, setting(name)?.trim().to_owned())))
        .collect()
}

fn dry_run(cloudflare: &Cloudflare, secrets: &SecretValues) -> Result<()> {
    step("Applying the migrations to a throwaway database")?;
    let state = TempDir::new()?;
    let mut migrate = cloudflare.wrangler(&["d1", "migrations", "apply", "DB", "--local"]);
    migrate.arg("--persist-to").arg(state.path());
    succeed(migrate.stdin(Stdio::null()), "the migration")?;

    step("Checking the upload")?;
    cloudflare.dry_run(secrets)?;
    step("The dry run passed. Nothing was sent to Cloudflare, and there was nothing to smoke-test.")
}

/// Returns the address to smoke-test.
fn deploy(cloudflare: &Cloudflare, secrets: &SecretValues) -> Result<String> {
    step("Checking the account")?;
    let database = database_name()?;
    let databases = cloudflare.database_names().context(
        "Cloudflare did not list the databases; run `./just wrangler login`, or set CLOUDFLARE_API_TOKEN",
    )?;
    // The smoke test asks no question, so it would not notice a missing key.
    if !secrets.contains_key(API_KEY) {
        let deployed = cloudflare.secret_names()?.unwrap_or_default();
        ensure!(
            deployed.iter().any(|name| name == API_KEY),
            "The Worker has no {API_KEY} yet. Set it in the environment and run this again. \
             Nothing was changed."
        );
    }
    if !databases.contains(&database) {
        step(&format!("Creating the database {database}"))?;
        let mut create = cloudflare.wrangler(&["d1", "create", &database, "--update-config=false"]);
        succeed(&mut create, "wrangler d1 create")?;
    }

    // Migrations go first, so that the new code never meets the old tables.
    step("Applying the migrations")?;
    let mut migrate = cloudflare.wrangler(&["d1", "migrations", "apply", "DB", "--remote"]);
    succeed(&mut migrate, "the migration")?;

    step("Deploying, with the secrets")?;
    let origins = cloudflare.deploy(secrets)?;
    setting("COUNCIL_URL").or(origins.into_iter().next()).context(
        "Deployed, but wrangler reported no address. Check it with: scripts/run council-conform run URL",
    )
}

fn database_name() -> Result<String> {
    let text = fs::read_to_string(CONFIG).with_context(|| format!("cannot read {CONFIG}"))?;
    let config: toml::Table =
        toml::from_str(&text).with_context(|| format!("{CONFIG} is not valid"))?;
    let name = config
        .get("d1_databases")
        .and_then(|databases| databases.get(0)?.get("database_name")?.as_str());
    let name = name.with_context(|| format!("{CONFIG} has no database_name under d1_databases"))?;
    Ok(name.to_owned())
}

fn smoke(mut suite: Command, url: &str) -> Result<()> {
    step(&format!("Smoke-testing {url}"))?;
    // A new address takes a moment to resolve. If it never does, the suite says why.
    let mut wait = Command::new("curl");
    wait.args(["--fail", "--max-time", "10", "--retry-all-errors"]);
    wait.args(["--retry", "10", "--retry-delay", "3"]);
    let _ = capture(wait.arg(format!("{}/api/health", url.trim_end_matches('/'))));

    // The Access token here is the search engine's, and is none of the council's business.
    for name in ACCESS_TOKEN {
        suite.env_remove(name);
    }
    succeed(suite.args(["run", url]), "the smoke test").with_context(|| {
        format!(
            "The new version is live, but did not pass. \
             Roll back with `./just wrangler rollback --config {CONFIG}`"
        )
    })
}
