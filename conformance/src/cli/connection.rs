//! The arguments and variables that say how to reach a server.

use std::env;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use jiff::SignedDuration;

use super::mcp_json::Entry;
use super::output::note;
use super::sign_in::SignInFlags;
use super::variables::{add_header, secret, token};
use crate::config::{Config, Progress};
use crate::launch::{Command, Package};
use crate::model::{Revision, UsageError};
use crate::secret::Token;

const ACCESS_HEADERS: [(&str, &str); 2] = [
    ("CF-Access-Client-Id", "CF_ACCESS_CLIENT_ID"),
    ("CF-Access-Client-Secret", "CF_ACCESS_CLIENT_SECRET"),
];

#[derive(clap::Args)]
pub(super) struct Connection {
    /// The endpoint, as in https://example.com/mcp [default: the target in mcp-conform.toml]
    #[arg(id = "endpoint", value_name = "URL", conflicts_with_all = ["stdio", "from", "package"])]
    pub(super) url: Option<String>,
    #[command(flatten)]
    pub(super) access: Access,
}

impl Connection {
    pub(super) fn config(&self, program: &str) -> Result<Config, UsageError> {
        self.access.config(self.url.as_deref(), program)
    }
}

/// All of a [`Connection`] but its URL.
#[derive(clap::Args)]
pub(super) struct Access {
    /// Start the server with this shell command, and talk to it on standard input and output
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["url", "from"])]
    stdio: Option<String>,
    /// Install a release as its users do, and judge that: a project's folder, a .tgz or .whl,
    /// npm:NAME[@VERSION] or pypi:NAME[==VERSION]
    #[arg(long, value_name = "PACKAGE", conflicts_with_all = ["url", "from", "stdio"])]
    package: Option<String>,
    /// The package's command, if it has several
    #[arg(long, value_name = "NAME")]
    bin: Option<String>,
    /// An argument for the package's command (repeatable). The words after -- are such arguments too
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    arg: Vec<String>,
    /// Take the target from a client's settings, such as .mcp.json
    #[arg(long, value_name = "FILE", conflicts_with = "url")]
    from: Option<PathBuf>,
    /// The server in that file, if it has several
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// Pass this one of your variables to a stdio server (repeatable)
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    /// Read the target and any flags from this file [default: mcp-conform.toml, if no target is given]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Add the file's [profile.NAME] table
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// The endpoint, as in https://example.com/mcp
    #[arg(long, hide = true)]
    url: Option<String>,
    /// Use only this protocol revision (repeatable) [default: each one that the server speaks]
    #[arg(long, value_name = "DATE")]
    revision: Vec<Revision>,
    /// Send the bare tokens in this header, as in X-API-Key, in place of Authorization: Bearer
    #[arg(long, value_name = "HEADER")]
    token_header: Option<String>,
    /// The variable that holds the token [default: MCP_TOKEN]
    #[arg(long, value_name = "VARIABLE")]
    token_env: Option<String>,
    /// The variable that holds the write token [default: MCP_WRITE_TOKEN]
    #[arg(long, value_name = "VARIABLE")]
    write_token_env: Option<String>,
    /// The variable that holds the second user's token [default: MCP_OTHER_TOKEN]
    #[arg(long, value_name = "VARIABLE")]
    other_token_env: Option<String>,
    /// Send a header whose value is in an environment variable (repeatable)
    #[arg(long, value_name = "HEADER=VARIABLE")]
    header_env: Vec<String>,
    /// Time limit of one request
    #[arg(long, default_value = "10s", value_name = "TIME", value_parser = duration)]
    timeout: Duration,
    /// How long the server of --spawn, --stdio or --package may take to start
    #[arg(long, default_value = "2m", value_name = "TIME", value_parser = duration)]
    spawn_timeout: Duration,
    /// Send tokens over plain HTTP even though the host is not loopback
    #[arg(long)]
    allow_http: bool,
    #[command(flatten)]
    pub(super) sign_in: SignInFlags,
}

impl Access {
    pub(super) fn entry(&self) -> Result<Option<Entry>, UsageError> {
        if self.from.is_none() && self.server.is_some() {
            return Err(UsageError(
                "--server names a server in a file, so it needs --from FILE".into(),
            ));
        }
        self.from
            .as_ref()
            .map(|path| Entry::load(path, self.server.as_deref()))
            .transpose()
    }

    /// For `url`, or else for the target that the flags name.
    pub(super) fn config(&self, url: Option<&str>, program: &str) -> Result<Config, UsageError> {
        let url = url.or(self.url.as_deref());
        if let Some(release) = url.filter(|it| Package::is_published(it)) {
            return self.with_the_basics(self.for_package(release)?, program);
        }
        let config = match (url, &self.stdio, &self.package, self.entry()?) {
            (Some(url), ..) => Config::new(url)?,
            (_, Some(command), ..) => Config::over_stdio(command)?,
            (_, _, Some(package), _) => self.for_package(package)?,
            (.., Some(entry)) => entry.config()?,
            _ => return Err(UsageError("there is no target. Give a URL, --package . or --stdio COMMAND, or put one in mcp-conform.toml, which `init --write-config` writes".into())),
        };
        let mut config = self.with_the_basics(config, program)?;
        config.allow_http = self.allow_http;
        config.token_header = self.token_header.clone();
        config.oauth = self.sign_in.settings()?;
        config.certificates = env::var_os("SSL_CERT_FILE")
            .filter(|path| !path.is_empty())
            .map(Into::into);
        config.on_progress = Rc::new(|progress| {
            if let Progress::Notice(text) = progress {
                note(text);
            }
        });
        if config.stdio.is_none() {
            self.add_tokens(&mut config)?;
        }
        self.add_headers(&mut config)?;
        config.check()?;
        Ok(config)
    }

    fn for_package(&self, named: &str) -> Result<Config, UsageError> {
        Package::new(named, self.bin.clone(), self.arg.clone()).map(Config::for_package)
    }

    /// Adds what holds for any target, and so for a release that the target is compared with.
    fn with_the_basics(&self, mut config: Config, program: &str) -> Result<Config, UsageError> {
        config.program = program.to_owned();
        config.revisions = self.revision.clone();
        config.timeout = self.timeout;
        config.spawn_timeout = self.spawn_timeout;
        config.stdio = config.stdio.map(|it| self.with_variables(it)).transpose()?;
        Ok(config)
    }

    fn with_variables(&self, command: Command) -> Result<Command, UsageError> {
        let tokens = [
            &self.token_env,
            &self.write_token_env,
            &self.other_token_env,
        ];
        let mut command = command.without(tokens.into_iter().flatten());
        for name in &self.env {
            // The message does not repeat the value.
            if let Some((name, _)) = name.split_once('=') {
                return Err(UsageError(format!(
                    "--env takes only a name. Set {name} in your environment, and pass --env {name}"
                )));
            }
            let unset = || UsageError(format!("--env names {name}, which is empty or not set"));
            command = command.pass(name, secret(name)?.ok_or_else(unset)?);
        }
        Ok(command)
    }

    fn add_tokens(&self, config: &mut Config) -> Result<(), UsageError> {
        let mut read = |kind: Token, flag: &'static str, chosen: &Option<String>| {
            let Some(variable) = chosen else {
                return token(kind.variable());
            };
            config.token_variables.push((flag, variable.clone()));
            // The message does not repeat the argument, in case the user put the secret itself there.
            let unset = || {
                UsageError(format!(
                    "the variable that --{flag} names is empty or not set"
                ))
            };
            token(variable)?.ok_or_else(unset).map(Some)
        };
        let tokens = [
            read(Token::Read, "token-env", &self.token_env)?,
            read(Token::Write, "write-token-env", &self.write_token_env)?,
            read(Token::Other, "other-token-env", &self.other_token_env)?,
        ];
        let from_the_file = config.token.take();
        [config.token, config.write_token, config.other_token] = tokens;
        config.token = config.token.take().or(from_the_file);
        Ok(())
    }

    fn add_headers(&self, config: &mut Config) -> Result<(), UsageError> {
        for (header, variable) in ACCESS_HEADERS {
            config
                .headers
                .extend(secret(variable)?.map(|value| (header.to_owned(), value)));
        }
        for pair in &self.header_env {
            // Neither message repeats the argument, in case the user put the secret itself there.
            let (header, variable) = pair.split_once('=').ok_or_else(|| {
                UsageError(
                    "--header-env takes a header and a variable's name, as in X-Api-Key=API_KEY"
                        .into(),
                )
            })?;
            let value = secret(variable)?.ok_or_else(|| {
                UsageError(format!(
                    "the variable that --header-env names for {header:?} is not set"
                ))
            })?;
            add_header(config, header, value);
            config
                .header_variables
                .push((header.into(), variable.into()));
        }
        // The token's own header must be missing from the cases that send no token.
        let key = config.token_header.as_ref().and_then(|name| {
            config
                .headers
                .iter()
                .position(|(it, _)| it.eq_ignore_ascii_case(name))
        });
        if let Some(place) = key {
            let (_, value) = config.headers.remove(place);
            config.token.get_or_insert(value);
        }
        Ok(())
    }
}

/// `500ms`, `10s`, `1m30s`, or bare seconds.
pub(super) fn duration(text: &str) -> Result<Duration, String> {
    let parsed = text
        .parse::<SignedDuration>()
        .or_else(|_| format!("{text}s").parse());
    let duration = parsed.ok().and_then(|duration| duration.try_into().ok());
    duration.ok_or_else(|| "give a time such as 500ms, 10s or 2m".into())
}
