//! `./just deploy`: test, deploy, publish and smoke-test, stopping at the first failure.

mod arrival;
mod secrets;
mod target;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use context_kernel::{Artifacts, Deployment, Endpoint, parse_duration};

use crate::process::succeed;
use crate::recipes::cloudflare::{Cloudflare, SecretValues};
use crate::recipes::upload::Upload;
use crate::recipes::{ARTIFACTS, conform, own_content, smoke, step};
use crate::{binary, signals};
use secrets::{Rotate, Secrets};
use target::Target;

/// The saved copy of the last build that passed its smoke test.
const LAST_GOOD: &str = "last-good";
const OAUTH_BINDING: &str = "OAUTH_KV";

#[derive(clap::Args)]
pub struct Deploy {
    /// An environment of wrangler.toml, such as staging or oauth
    #[arg(long, short, value_name = "NAME")]
    env: Option<String>,
    /// Stop after the local tests and `wrangler deploy --dry-run`; needs no account
    #[arg(long)]
    dry_run: bool,
    /// Replace a token with a new one
    #[arg(long, value_name = "TOKEN")]
    rotate: Option<Rotate>,
    /// Where to smoke-test [default: the address that wrangler reports]
    #[arg(long)]
    url: Option<String>,
    /// How long the address may take to serve the new Worker; a first one needs minutes for its DNS
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = parse_duration)]
    wait: Duration,
    /// Do not ask before removing most of what is published
    #[arg(long, short)]
    yes: bool,
    /// Publish sections that are still the examples
    #[arg(long)]
    allow_example: bool,
    /// Flags for both runs of `mcp-conform`
    #[arg(last = true)]
    flags: Vec<OsString>,
}

/// How far a release got, which decides what there is to undo.
#[derive(Clone, Copy, PartialEq)]
enum Reached {
    Nothing,
    Upload,
    Push,
    Smoke,
}

struct Release<'a> {
    options: &'a Deploy,
    target: Target,
    /// What the new Worker, and no other, answers with.
    id: String,
    reached: Reached,
    has_content: bool,
    is_first: bool,
    has_new_token: bool,
}

impl Deploy {
    pub fn run(&self) -> Result<ExitCode> {
        smoke::ensure_read_only(&self.flags)?;
        if let Some(url) = &self.url {
            Endpoint::resolve(Some(url))?;
        }
        signals::catch()?;
        let mut release = Release {
            options: self,
            target: Target::of(self.env.as_deref())?,
            id: arrival::new_id(),
            reached: Reached::Nothing,
            has_content: false,
            is_first: false,
            has_new_token: false,
        };
        if let Err(error) = release.run() {
            eprintln!("\nerror: {error:#}\n\n{}", release.advice());
            return Ok(ExitCode::FAILURE);
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Release<'_> {
    fn run(&mut self) -> Result<()> {
        step("Building the content")?;
        self.build()?;

        step("Testing the Worker on this machine")?;
        let verdict = conform::judge(self.target.own_entry(), &self.options.flags)?;
        ensure!(verdict == ExitCode::SUCCESS, "the local tests did not pass");

        step(&format!("Deploying {}", self.target.worker))?;
        if self.options.dry_run {
            self.cloudflare().dry_run(&SecretValues::new())?;
            eprintln!("\nThe dry run passed. Nothing was deployed.");
            return Ok(());
        }
        let url = self.upload()?;

        if self.has_content {
            step("Publishing the content")?;
            self.reached = Reached::Push;
            self.push()?;
        }

        self.reached = Reached::Smoke;
        let url = url.context("wrangler reported no address to smoke-test; give one with --url")?;
        step(&format!("Smoke-testing {url}"))?;
        self.smoke(&Endpoint::resolve(Some(&self.target.label))?)?;
        if self.has_content {
            Artifacts::read(ARTIFACTS.as_ref())?.write(&self.target.saved.path(LAST_GOOD))?;
        }

        eprintln!("\nDeployed {url}");
        let label = Some(&*self.target.label).filter(|it| *it != Deployment::PRODUCTION);
        let label = label.map(|it| format!(" {it}")).unwrap_or_default();
        eprintln!("To connect a client: ./just kernel connect claude-code{label} | sh");
        Ok(())
    }

    fn cloudflare(&self) -> Cloudflare {
        let env = self.target.env.as_deref().unwrap_or_default();
        Cloudflare::new(["--config=wrangler.toml".to_owned(), format!("--env={env}")])
    }

    fn build(&mut self) -> Result<()> {
        let examples = || {
            self.options
                .allow_example
                .then(|| PathBuf::from("content.example"))
        };
        let Some(content) = own_content().or_else(examples) else {
            eprintln!("There is no content/ here, so only the Worker is deployed.");
            return Ok(());
        };
        let mut build = Command::new(binary("context-kernel")?);
        build
            .args(["build", "--out", ARTIFACTS, "--content"])
            .arg(content);
        succeed(&mut build, "the build")?;
        if !self.options.allow_example {
            Artifacts::read(ARTIFACTS.as_ref())?.ensure_no_placeholder()?;
        }
        self.has_content = true;
        Ok(())
    }

    /// Returns the endpoint, once it is saved.
    fn upload(&mut self) -> Result<Option<String>> {
        let cloudflare = self.cloudflare();
        cloudflare.log_in()?;
        let deployed = cloudflare.secret_names()?;
        self.is_first = deployed.is_none();
        if self.options.env.is_none() && !self.is_first {
            self.ensure_no_oauth(&cloudflare)?;
        }
        let saved = &self.target.saved;
        let secrets = Secrets::prepare(saved, &deployed.unwrap_or_default(), self.options.rotate)?;

        self.has_new_token = !secrets.is_empty();
        self.reached = Reached::Upload;
        let upload = Upload {
            config: "wrangler.toml".as_ref(),
            env: self.target.env.as_deref(),
            worker: &self.target.worker,
            flags: vec![format!("--var=DEPLOY_ID:{}", self.id)],
        };
        let addresses = upload.run(&secrets.values())?;
        secrets.confirm()?;
        self.target.remember_env()?;

        let last = saved.get(Deployment::URL)?;
        let last = last.filter(|url| {
            addresses
                .iter()
                .any(|it| url.starts_with(&format!("{it}/")))
        });
        let url = self
            .options
            .url
            .clone()
            .or(last)
            .or(addresses.into_iter().next());
        let Some(url) = url else { return Ok(None) };
        let url = Endpoint::resolve(Some(&url))?.url().to_owned();
        saved.set(Deployment::URL, &url)?;
        Ok(Some(url))
    }

    /// This checkout may not be the one that deployed it, as in CI, so the live Worker decides.
    fn ensure_no_oauth(&self, cloudflare: &Cloudflare) -> Result<()> {
        let address = self.options.url.as_ref().unwrap_or(&self.target.label);
        let answer = Endpoint::resolve(Some(address))
            .ok()
            .and_then(|it| it.has_oauth());
        // A new checkout learns the address only from the upload.
        let has_oauth = answer.map_or_else(|| cloudflare.serves_binding(OAUTH_BINDING), Ok)?;
        ensure!(
            !has_oauth,
            "{} is live with OAuth, which this deploy would take off; give --env oauth (in CI, \
             set DEPLOY_ENV to oauth), or --env '' to go back to the default",
            self.target.worker
        );
        Ok(())
    }

    fn push(&self) -> Result<()> {
        let mut push = Command::new(binary("context-kernel")?);
        push.args(["push", "--remote", "--artifacts", ARTIFACTS]);
        push.args(self.target.env.iter().map(|env| format!("--env={env}")));
        push.args(self.options.allow_example.then_some("--allow-example"));
        push.args(self.options.yes.then_some("--yes"));
        succeed(&mut push, "the push")
    }

    fn smoke(&self, endpoint: &Endpoint) -> Result<()> {
        arrival::wait_for(endpoint, &self.id, self.options.wait)?;
        let mut harness = smoke::harness(endpoint, &self.options.flags)?;
        if self.has_content {
            harness.args(["--expect", ARTIFACTS]);
        }
        harness.args(self.target.allows_writes.then_some("--allow-writes"));
        succeed(harness.args(&self.options.flags), "the smoke test")
    }

    fn advice(&self) -> String {
        let state = match self.reached {
            Reached::Nothing => return "Nothing was deployed.".to_owned(),
            Reached::Upload => "The new Worker may or may not be live. The content is unchanged.",
            Reached::Push => "The new Worker is live, and the content may be partly published.",
            Reached::Smoke => "The release is live, but is not proven.",
        };
        let env = self.target.env.as_ref().map(|env| format!(" --env {env}"));
        let env = env.unwrap_or_default();
        let mut lines = vec![
            state.to_owned(),
            "  To try again, run the same command.".to_owned(),
        ];
        lines.push(if self.is_first {
            format!("  To roll back, by removal:  ./just wrangler delete{env}")
        } else {
            format!("  To roll back the Worker:   ./just wrangler rollback{env}")
        });
        if self.has_new_token && !self.is_first {
            lines
                .push("    That brings the old token back too, so rotate again afterwards.".into());
        }
        if self.has_content && self.reached != Reached::Upload && !self.is_first {
            lines.push(content_advice(&self.target.saved.path(LAST_GOOD), &env));
        }
        lines.join("\n")
    }
}

fn content_advice(last_good: &Path, env: &str) -> String {
    let push = format!("./just kernel push --remote{env}");
    match Artifacts::read(last_good) {
        Ok(build) => format!(
            "  To roll back the content:  {push} --artifacts {}\n    That is the build of {}.",
            last_good.display(),
            build.meta().generated_at
        ),
        Err(_) => format!("  To roll back the content:  restore content/, then {push}"),
    }
}
