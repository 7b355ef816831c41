//! `./just deploy-council`: migrate, deploy and smoke-test, stopping at the first failure.

use std::env;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::council::{CONFIG, build_page};
use crate::process::{capture, succeed};
use crate::recipes::cloudflare::{Cloudflare, SecretValues};
use crate::recipes::council_config::CouncilConfig;
use crate::recipes::{council_model, setting, step};
use crate::{binary, build_worker, root, signals};

const API_KEY: &str = "ANTHROPIC_API_KEY";
const WORKSPACE: &str = "ANTHROPIC_WORKSPACE_ID";
const BASE_URL: &str = "ANTHROPIC_BASE_URL";
// The Worker's own defaults.
const DEFAULT_BASE_URL: &str = "https://api.anthropic.com";
const DEFAULT_MODEL: &str = "claude-sonnet-5";
const ACCESS_TOKEN: [&str; 2] = ["CF_ACCESS_CLIENT_ID", "CF_ACCESS_CLIENT_SECRET"];

const ENVIRONMENT: &str = "\
Environment:
  ANTHROPIC_API_KEY, ANTHROPIC_WORKSPACE_ID, CF_ACCESS_CLIENT_ID, CF_ACCESS_CLIENT_SECRET
                Become the Worker's secrets. One that is unset keeps its deployed value.
  ANTHROPIC_BASE_URL
                Where to check a new key, unless council/wrangler.toml says
  COUNCIL_URL   The address to smoke-test [default: the one that wrangler reports]";

#[derive(clap::Args)]
#[command(after_help = ENVIRONMENT)]
pub struct DeployCouncil {
    /// Build, migrate a throwaway database and check the upload, without Cloudflare
    #[arg(long)]
    dry_run: bool,
    /// How long the new version may take to replace the old one, when its key is checked
    #[arg(long, value_name = "SECONDS", default_value_t = 15)]
    wait: u64,
}

impl DeployCouncil {
    pub fn run(&self) -> Result<ExitCode> {
        signals::catch()?;
        env::set_current_dir(root())?;
        step("Building")?;
        build_worker("council")?;
        build_page()?;
        let suite = Command::new(binary("council-conform")?);

        let config = CouncilConfig::read()?;
        let secrets = secrets(&config);
        if self.dry_run {
            dry_run(&cloudflare_with(Path::new(CONFIG)), &secrets)?;
            return Ok(ExitCode::SUCCESS);
        }

        let model = config.var("MODEL").unwrap_or(DEFAULT_MODEL);
        if let Some(key) = secrets.get(API_KEY) {
            step("Checking the key and the model")?;
            let base_url = config.var(BASE_URL).map(String::from).or(setting(BASE_URL));
            let base_url = base_url.as_deref().unwrap_or(DEFAULT_BASE_URL).trim();
            let workspace = config
                .var(WORKSPACE)
                .or(secrets.get(WORKSPACE).map(|id| &**id));
            council_model::check_before(base_url, key, workspace, model)
                .context("Nothing was changed")?;
        }
        let url = deploy(&config, &secrets)?;
        let checked = smoke(suite, &url).and_then(|()| {
            step("Checking the deployed key and model")?;
            council_model::check_after(&url, model, Duration::from_secs(self.wait))
        });
        checked.with_context(|| {
            format!(
                "The new version is live, but did not pass. \
                 Roll back with `./just wrangler rollback --config {CONFIG}`"
            )
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

fn cloudflare_with(config: &Path) -> Cloudflare {
    // The empty file keeps a .env or .dev.vars from changing what is deployed.
    let flags = [
        "--config",
        &config.to_string_lossy(),
        "--env-file",
        "/dev/null",
    ];
    Cloudflare::new(flags.map(String::from))
}

fn secrets(config: &CouncilConfig) -> SecretValues {
    // A name cannot be both a variable and a secret.
    let workspace = config.var(WORKSPACE).is_none().then_some(WORKSPACE);
    let names = [API_KEY].into_iter().chain(workspace).chain(ACCESS_TOKEN);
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
fn deploy(config: &CouncilConfig, secrets: &SecretValues) -> Result<String> {
    step("Checking the account")?;
    let cloudflare = cloudflare_with(Path::new(CONFIG));
    let database = config.database_name()?;
    let databases = cloudflare.database_names().context(
        "Cloudflare did not list the databases; run `./just wrangler login`, or set CLOUDFLARE_API_TOKEN",
    )?;
    if !secrets.contains_key(API_KEY) {
        let deployed = cloudflare.secret_names()?.unwrap_or_default();
        ensure!(
            deployed.iter().any(|name| name == API_KEY),
            "The Worker has no {API_KEY} yet. Set it in the environment and run this again. \
             Nothing was changed."
        );
    }
    // wrangler finds a database by its name, but fails on a namespace that a failed deploy left.
    let namespace = config.namespace_title();
    let namespace = namespace.map(|title| cloudflare.namespace_id(&title));
    let copy = config.copy(namespace.transpose()?.flatten())?;
    if !databases.iter().any(|name| name == database) {
        step(&format!("Creating the database {database}"))?;
        let mut create = cloudflare.wrangler(&["d1", "create", database, "--update-config=false"]);
        succeed(&mut create, "wrangler d1 create")?;
    }

    // Migrations go first, so that the new code never meets the old tables.
    step("Applying the migrations")?;
    let mut migrate = cloudflare.wrangler(&["d1", "migrations", "apply", "DB", "--remote"]);
    succeed(&mut migrate, "the migration")?;

    step("Deploying, with the secrets")?;
    let origins = cloudflare_with(copy.path()).deploy(secrets)?;
    setting("COUNCIL_URL").or(origins.into_iter().next()).context(
        "Deployed, but wrangler reported no address. Check it with: scripts/run council-conform run URL",
    )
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
    succeed(suite.args(["run", url]), "the smoke test")
}
