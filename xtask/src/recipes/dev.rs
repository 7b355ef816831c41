//! `./just dev`: the kernel on this machine, republished whenever a section is saved.

use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, SystemTime};
use std::{env, fs, thread};

use anyhow::{Result, bail, ensure};
use context_kernel::{Deployment, Scope};

use crate::process::exit_code_of;
use crate::server::check_port;
use crate::{WranglerDev, binary, build_worker, root, setup, signals, tool};

const POLL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Dev {
    #[arg(long, env = "PORT", default_value_t = 8787)]
    port: u16,
    #[arg(long, env = "STATE_DIR", default_value = ".wrangler/state")]
    state: PathBuf,
    #[arg(long, env = "CONTENT_DIR")]
    content: Option<PathBuf>,
}

impl Dev {
    pub fn run(&self) -> Result<ExitCode> {
        signals::catch()?;
        let port = check_port(self.port)?;
        let url = format!("http://127.0.0.1:{port}/mcp");
        let tokens = Tokens::choose()?;
        setup("node")?;
        build_worker("worker")?;

        let mut published = self.fingerprint();
        if exit_code_of(&mut self.push()?)? != ExitCode::SUCCESS {
            return Ok(ExitCode::FAILURE);
        }
        let mut dev = WranglerDev::new("wrangler.toml", &root().join(&self.state))?.port(port);
        for (scope, token) in Scope::BOTH.iter().zip(&tokens.values) {
            dev = dev.var(scope.secret(), token);
        }
        if let Ok(origins) = env::var("ALLOWED_ORIGINS") {
            dev = dev.var("ALLOWED_ORIGINS", &origins);
        }
        let mut server = dev.start()?;
        tokens.announce(&url)?;

        let mut seen = published.clone();
        while signals::caught().is_none() {
            thread::sleep(POLL);
            if let Some(status) = server.process.exit_status()? {
                bail!(
                    "wrangler dev ended with {status}:\n{}",
                    server.process.log()
                );
            }
            // An editor saves in several steps, so wait until two looks agree.
            let now = self.fingerprint();
            if now == seen && now != published {
                published.clone_from(&now);
                if exit_code_of(&mut self.push()?)? != ExitCode::SUCCESS
                    && signals::caught().is_none()
                {
                    eprintln!("Still serving. Save again to republish.");
                }
            }
            seen = now;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn push(&self) -> Result<Command> {
        let mut push = tool(binary("context-kernel")?);
        push.args(["push", "--local", "--yes", "--persist-to"])
            .arg(&self.state);
        push.arg("--out").arg(self.state.join("artifacts"));
        if let Some(home) = super::setting("CONTEXT_KERNEL_HOME") {
            push.env("CONTEXT_KERNEL_HOME", path::absolute(home)?);
        }
        if let Some(content) = &self.content {
            push.arg("--content").arg(content);
        }
        Ok(push)
    }

    /// Polling, unlike a file watcher, also sees a link's target change and `init` make content/.
    fn fingerprint(&self) -> Vec<(PathBuf, Option<(SystemTime, u64)>)> {
        let folders = match &self.content {
            Some(folder) => vec![folder.as_path()],
            None => vec![Path::new("content"), Path::new("content.example")],
        };
        let mut folders = folders.iter().map(|it| root().join(it));
        let folder = folders.find(|it| it.is_dir()).unwrap_or_default();
        // Editors rewrite their hidden swap files while one types.
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let visible = entries.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
        let real = folder.canonicalize().unwrap_or_default();
        let above = folder.ancestors().chain(real.ancestors());
        let rules = above.map(|it| it.join(".contextignore"));
        let stamp = |path: &Path| {
            let metadata = fs::metadata(path).ok()?;
            Some((metadata.modified().ok()?, metadata.len()))
        };
        let paths = visible.map(|it| it.path()).chain(rules);
        let mut files: Vec<_> = paths.map(|it| (it.clone(), stamp(&it))).collect();
        files.sort();
        files
    }
}

/// Each token comes from the environment, or else is made once and kept, so that a connected
/// client outlives a restart.
struct Tokens {
    values: Vec<String>,
    sources: Vec<String>,
    any_saved: bool,
}

impl Tokens {
    fn choose() -> Result<Self> {
        let saved = Deployment::named(Deployment::DEV);
        let (mut values, mut sources, mut any_saved) = (Vec::new(), Vec::new(), false);
        for scope in Scope::BOTH {
            if let Some(token) = env::var(scope.secret()).ok().filter(|it| !it.is_empty()) {
                values.push(token);
                sources.push(format!("${}", scope.secret()));
                continue;
            }
            let token = saved.get(scope.file())?;
            let token = token.unwrap_or_else(|| scope.new_token());
            saved.set(scope.file(), &token)?;
            values.push(token);
            sources.push(saved.path(scope.file()).display().to_string());
            any_saved = true;
        }
        ensure!(
            values[0] != values[1],
            "READ_TOKEN and WRITE_TOKEN are the same; give each its own value, or unset both"
        );
        Ok(Self {
            values,
            sources,
            any_saved,
        })
    }

    fn announce(&self, url: &str) -> Result<()> {
        println!("\nServing {url}");
        println!("  read token   {}", self.sources[0]);
        println!("  write token  {}", self.sources[1]);
        if self.any_saved {
            Deployment::named(Deployment::DEV).set(Deployment::URL, url)?;
            println!("  to connect   ./just kernel connect claude-code dev | sh");
        }
        println!("Saving a section republishes it. Ctrl-C stops.");
        Ok(())
    }
}
