//! A stand-in for the owner's checkout, with its own content, artifacts and tokens.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;
use xtask::{binary, build_worker, root, setup, tool};

use crate::cloudflare::{ACCOUNT, Cloudflare};

const OWNERS_SETTINGS: [&str; 9] = [
    "CF_",
    "CLOUDFLARE_",
    "CONTENT_DIR",
    "CONTEXT_KERNEL_",
    "MCP_",
    "READ_TOKEN",
    "STATE_DIR",
    "WRANGLER_",
    "WRITE_TOKEN",
];

pub struct Checkout {
    folder: TempDir,
    api: String,
}

impl Checkout {
    /// Whatever runs in it can reach `cloudflare`, and no real account.
    pub fn new(cloudflare: &Cloudflare) -> Self {
        setup("node").unwrap();
        build_worker("worker").unwrap();
        let folder = TempDir::new().unwrap();
        for name in ["content.example", "node_modules", "oauth", "worker"] {
            symlink(root().join(name), folder.path().join(name)).unwrap();
        }
        fs::copy(
            root().join("wrangler.toml"),
            folder.path().join("wrangler.toml"),
        )
        .unwrap();
        Self {
            folder,
            api: cloudflare.url(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write_section(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path("content")).unwrap();
        fs::write(self.path(&format!("content/{name}.md")), text).unwrap();
    }

    pub fn remove_section(&self, name: &str) {
        fs::remove_file(self.path(&format!("content/{name}.md"))).unwrap();
    }

    /// `./just WORDS`
    pub fn just(&self, words: &str) -> Command {
        match words.strip_prefix("kernel ") {
            Some(words) => self.command(&binary("context-kernel").unwrap(), words),
            None => self.command(env!("CARGO_BIN_EXE_xtask").as_ref(), words),
        }
    }

    /// `./just WORDS`, under util-linux's `script`, with no sign of CI.
    pub fn just_in_a_terminal(&self, words: &str) -> Command {
        let line = [env!("CARGO_BIN_EXE_xtask")]
            .into_iter()
            .chain(words.split(' '));
        let mut script = self.command("script".as_ref(), "--quiet --return /dev/null --command");
        script.arg(shlex::try_join(line).unwrap());
        script.env("CI", "false").env("SHELL", "/bin/sh");
        script
    }

    /// The recipes run cargo, so they keep the environment, less the owner's settings.
    fn command(&self, program: &Path, words: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(words.split(' '))
            .current_dir(&self.folder)
            .stdin(Stdio::null());
        for (name, _) in env::vars_os() {
            if OWNERS_SETTINGS
                .iter()
                .any(|it| name.to_string_lossy().starts_with(it))
            {
                command.env_remove(name);
            }
        }
        for (name, value) in tool("any").get_envs().filter(|(name, _)| *name != "HOME") {
            command.env(name, value.unwrap_or_default());
        }
        command.env("XDG_CACHE_HOME", self.path("cache"));
        command.env("XDG_CONFIG_HOME", self.path("config"));
        command.env("WRANGLER_CACHE_DIR", self.path("cache"));
        command.env("NO_PROXY", "127.0.0.1");
        command.env("CLOUDFLARE_API_BASE_URL", &self.api);
        command
            .env("CLOUDFLARE_API_TOKEN", "made-up")
            .env("CLOUDFLARE_ACCOUNT_ID", ACCOUNT);
        command
    }

    /// Runs a command, checks its exit code, that it said each of `phrases` and that it left
    /// content/ alone, and returns all that it printed.
    #[track_caller]
    pub fn check(&self, command: &mut Command, code: i32, phrases: &[&str]) -> String {
        let before = self.content();
        let output = command.output().unwrap();
        let printed =
            String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        assert_eq!(output.status.code(), Some(code), "{printed}");
        for phrase in phrases {
            assert!(printed.contains(phrase), "{phrase:?} is not in:\n{printed}");
        }
        assert_eq!(self.content(), before);
        printed
    }

    #[track_caller]
    pub fn run(&self, words: &str, code: i32, phrases: &[&str]) -> String {
        self.check(&mut self.just(words), code, phrases)
    }

    pub fn content(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let entries = fs::read_dir(self.path("content")).into_iter().flatten();
        let paths = entries.map(|entry| entry.unwrap().path());
        let mut files: Vec<_> = paths
            .map(|path| (path.clone(), fs::read(path).unwrap()))
            .collect();
        files.sort();
        files
    }
}
