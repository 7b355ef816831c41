//! The settings of one run, and the files that they name.

mod artifacts;
mod calls;
mod clean_up;
pub(crate) mod contract;
mod loopback;
mod sign_in;
mod user_file;

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use url::Url;

pub use self::artifacts::Artifacts;
pub(crate) use self::artifacts::sha256;
pub use self::calls::Calls;
pub(crate) use self::calls::DEFAULT_MAX_CALLS;
use self::clean_up::CleanUp;
pub use self::contract::Contract;
pub(crate) use self::loopback::is_loopback;
pub use self::sign_in::{GrantType, SignIn};
pub(crate) use self::user_file::UserFile;
use crate::launch::{Command, Installation, Package, ServerLog};
use crate::model::{Policy, RealClient, Revision, TransportKind, UsageError};
use crate::secret::{OUR_VARIABLES, Scrubber, Secret, Token, guess};

/// A free Cloudflare account has 1,000 KV writes a day.
pub(crate) const DEFAULT_MAX_WRITES: usize = 40;

/// What a run is doing, for a progress display.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Progress {
    Started {
        cases: usize,
    },
    CaseEnded,
    /// A tool was called. `name` is safe to print.
    Calling {
        calls: usize,
        name: String,
    },
    /// The store has yet to catch up. `what` is safe to print.
    Waiting {
        what: String,
        so_far: Duration,
        limit: Duration,
    },
    /// The user has to read this now. It is safe to print.
    Notice(String),
}

/// The settings of one run. Start from [`Config::new`]; each field is a flag of `run` and `check`.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// It is `stdio:` for a server on standard input and output.
    pub url: Url,
    /// The command of such a server.
    pub stdio: Option<Command>,
    /// The release to install. Until it is, `stdio` holds only the variables to pass.
    pub(crate) package: Option<Package>,
    pub(crate) installation: Option<Rc<Installation>>,
    /// How long a server that the harness starts may take to answer.
    pub spawn_timeout: Duration,
    /// Has the harness sign in, and use that token in place of `token`.
    pub oauth: Option<SignIn>,
    /// The header that takes the bare tokens, in place of `Authorization: Bearer`.
    pub token_header: Option<String>,
    pub token: Option<Secret>,
    pub write_token: Option<Secret>,
    /// A second user's token, for a contract's private entities.
    pub other_token: Option<Secret>,
    /// Sent with every request to the target's origin.
    pub headers: Vec<(String, Secret)>,
    /// What `--header-env` was given, for rerun commands: each header and its variable.
    pub header_variables: Vec<(String, String)>,
    /// PEM certificates to trust, beside the machine's own.
    pub certificates: Option<PathBuf>,
    /// Empty chooses by looking at the server.
    pub suites: Vec<String>,
    /// Globs over case ids. Empty selects all.
    pub cases: Vec<String>,
    /// Globs over the ids of cases to leave out.
    pub exclude: Vec<String>,
    /// Empty tries all.
    pub revisions: Vec<Revision>,
    pub calls: Calls,
    pub(crate) run_clients: Vec<RealClient>,
    pub allow_writes: bool,
    /// Invalid writes count too, since a broken server stores them.
    pub max_writes: usize,
    /// Decides the sequences that are generated for a contract's entities. It starts as a random one.
    pub seed: u64,
    pub allow_http: bool,
    /// Callers with no token are meant to be served.
    pub allow_anonymous: bool,
    pub policy: Policy,
    pub show_content: bool,
    pub expect: Option<Artifacts>,
    pub contract: Option<Contract>,
    /// A snapshot that the server must stay compatible with.
    pub snapshot: Option<PathBuf>,
    /// If `snapshot` names a published release: its snapshot as JSON, or why there is none.
    pub(crate) last_release: Option<Result<Rc<str>, String>>,
    /// Globs over the subjects of the changes to leave out.
    pub ignore: Vec<String>,
    pub republish: Option<String>,
    pub timeout: Duration,
    pub settle: Duration,
    /// How long stored data may take to show, if that is not `settle`.
    pub(crate) data_settle: Option<Duration>,
    /// How long to keep a stream idle, which no run does unless it is asked to.
    pub idle: Option<Duration>,
    /// The start of each rerun command.
    pub program: String,
    /// For rerun commands: the words that named the target, if not its URL or its command.
    pub(crate) named_by: Option<Vec<String>>,
    /// For rerun commands: each token's flag and variable, if it is not the usual one.
    pub(crate) token_variables: Vec<(&'static str, String)>,
    pub on_progress: Rc<dyn Fn(Progress)>,
    pub(crate) clean_up: Rc<CleanUp>,
    pub(crate) scrubber: Scrubber,
    /// The command of `--spawn`.
    pub(crate) spawned: Option<Command>,
}

impl Config {
    pub fn new(url: &str) -> Result<Self, UsageError> {
        let parsed = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = parsed.ok_or_else(|| {
            UsageError(
                "the target is not an HTTP URL. Give it whole, as in https://example.com/mcp"
                    .into(),
            )
        })?;
        Ok(Self::at(url))
    }

    /// For the server that this shell command starts, on its standard input and output.
    pub fn over_stdio(command: &str) -> Result<Self, UsageError> {
        if command.trim().is_empty() {
            return Err(UsageError(
                "--stdio needs a command, as in --stdio 'node server.js'".into(),
            ));
        }
        Ok(Self::started_by(
            Command::shell(command).without(OUR_VARIABLES),
        ))
    }

    pub(crate) fn for_package(package: Package) -> Self {
        let mut words = vec!["--package".to_owned(), package.named.clone()];
        words.extend(package.flags());
        let command =
            Command::impossible("the package is not installed").shown_as(package.named.clone());
        let config = Self::started_by(command);
        config
            .scrubber
            .learn_guesses(guess::in_arguments(&package.arguments));
        Self {
            package: Some(package),
            named_by: Some(words),
            ..config
        }
    }

    pub(crate) fn started_by(command: Command) -> Self {
        Self {
            stdio: Some(command),
            ..Self::at(Url::parse("stdio:").expect("a scheme is a URL"))
        }
    }

    fn at(url: Url) -> Self {
        Self {
            url,
            stdio: None,
            package: None,
            installation: None,
            spawn_timeout: Duration::from_secs(120),
            oauth: None,
            token_header: None,
            token: None,
            write_token: None,
            other_token: None,
            headers: Vec::new(),
            header_variables: Vec::new(),
            certificates: None,
            suites: Vec::new(),
            cases: Vec::new(),
            exclude: Vec::new(),
            revisions: Vec::new(),
            calls: Calls::default(),
            run_clients: Vec::new(),
            allow_writes: false,
            max_writes: DEFAULT_MAX_WRITES,
            seed: rand::random_range(0..1_000_000),
            allow_http: false,
            allow_anonymous: false,
            policy: Policy::Run { strict: false },
            show_content: false,
            expect: None,
            contract: None,
            snapshot: None,
            last_release: None,
            ignore: Vec::new(),
            republish: None,
            timeout: Duration::from_secs(10),
            settle: Duration::from_secs(90),
            data_settle: None,
            idle: None,
            program: "mcp-conform".into(),
            named_by: None,
            token_variables: Vec::new(),
            on_progress: Rc::new(|_| {}),
            clean_up: Rc::default(),
            spawned: None,
            scrubber: Scrubber::of_the_environment(),
        }
    }

    pub fn transport(&self) -> TransportKind {
        match self.stdio {
            Some(_) => TransportKind::Stdio,
            None => TransportKind::Http,
        }
    }

    pub fn secret(&self, token: Token) -> Option<&Secret> {
        match token {
            Token::Read => self.token.as_ref(),
            Token::Write => self.write_token.as_ref(),
            Token::Other => self.other_token.as_ref(),
        }
    }

    /// The token for protocol work: the read token, unless only the other was given.
    pub fn main_token(&self) -> Token {
        if self.token.is_none() && self.write_token.is_some() {
            Token::Write
        } else {
            Token::Read
        }
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.url)
    }

    /// What the server writes, if the harness starts it.
    pub(crate) fn server_log(&self) -> Option<&ServerLog> {
        Some(&self.stdio.as_ref().or(self.spawned.as_ref())?.log)
    }

    /// Where the server may have its secrets from. One that is already running may share ours.
    pub(crate) fn server_settings(&self) -> Vec<(String, String)> {
        let command = self.stdio.clone().or(self.spawned.clone());
        let command = command.unwrap_or_else(|| Command::shell(""));
        command.without(OUR_VARIABLES).settings()
    }

    pub(crate) fn wait_for_data(&self) -> Duration {
        self.data_settle.unwrap_or(self.settle)
    }

    /// The one scrubber of these settings and their clones, which knows every secret in them.
    pub(crate) fn scrubber(&self) -> Scrubber {
        let scrubber = self.scrubber.clone();
        for secret in self.secrets() {
            scrubber.learn(secret.expose());
            scrubber.learn_guesses(guess::in_variable("", secret.expose()));
        }
        scrubber.learn_guesses(guess::in_text(self.url.as_str()));
        // Reports repeat these commands, even if they are never started.
        let consent = self.oauth.iter().flat_map(|oauth| &oauth.consent);
        consent.for_each(|command| scrubber.learn_guesses(guess::in_command(command)));
        self.stdio.iter().for_each(|it| it.teach(&scrubber));
        scrubber
    }

    fn secrets(&self) -> impl Iterator<Item = &Secret> {
        let headers = self.headers.iter().map(|(_, value)| value);
        let tokens = [&self.token, &self.write_token, &self.other_token];
        let client_secret = self.oauth.iter().flat_map(|oauth| &oauth.client_secret);
        let tokens = tokens.into_iter().flatten();
        tokens.chain(headers).chain(client_secret)
    }

    pub(crate) fn check(&self) -> Result<(), UsageError> {
        let refuse = |message: String| Err(UsageError(message));
        if !self.url.username().is_empty() || self.url.password().is_some() {
            return refuse(
                "the URL holds credentials. Put a token in MCP_TOKEN, or use --header-env".into(),
            );
        }
        let in_the_clear = self.url.scheme() == "http" && !self.is_loopback();
        if in_the_clear
            && (self.oauth.is_some() || self.secrets().next().is_some())
            && !self.allow_http
        {
            return refuse(
                "plain HTTP would expose your token. Use an https:// URL, or pass --allow-http"
                    .into(),
            );
        }
        if [
            self.timeout,
            self.settle,
            self.spawn_timeout,
            self.idle.unwrap_or_default(),
        ]
        .iter()
        .any(|limit| *limit > Duration::from_secs(86_400))
        {
            return refuse(
                "--timeout, --spawn-timeout, --settle and --idle can be a day at most".into(),
            );
        }
        if self.contract.is_none() && self.suites.iter().any(|name| name == "contract") {
            return refuse("the contract suite needs --contract FILE. `init` drafts one".into());
        }
        if !self.calls.are_asked_for() && self.suites.iter().any(|name| name == "calls") {
            return refuse("the calls suite needs --call-tools".into());
        }
        if self.suites.iter().any(|name| name == "oauth")
            && !(self.oauth.is_some() && self.allow_writes)
        {
            return refuse("the oauth suite registers clients and spends grants, so it needs --oauth and --allow-writes".into());
        }
        if self.stdio.is_some()
            && (self.oauth.is_some()
                || self.token_header.is_some()
                || !self.header_variables.is_empty())
        {
            return refuse("--oauth, --token-header and --header-env are for HTTP. A stdio server gets its secrets from the environment".into());
        }
        if self.oauth.is_some() && self.token_header.is_some() {
            return refuse(
                "--token-header is for a static key, and OAuth sends a bearer token. Give just one"
                    .into(),
            );
        }
        if self
            .token_header
            .as_ref()
            .is_some_and(|name| http::HeaderName::try_from(name).is_err())
        {
            // The argument is not repeated, in case the key is in it.
            return refuse("--token-header takes only a header's name, as in X-API-Key. The key goes in MCP_TOKEN".into());
        }
        self.oauth.iter().try_for_each(SignIn::check)?;
        self.calls.check(self.allow_writes)?;
        if self.timeout.is_zero() {
            return refuse("--timeout must be more than zero".into());
        }
        let tokens = [Token::Read, Token::Write, Token::Other].into_iter();
        let tokens = tokens.filter_map(|token| Some((token.variable(), self.secret(token)?)));
        for (name, value) in tokens.chain(
            self.headers
                .iter()
                .map(|(name, value)| (name.as_str(), value)),
        ) {
            if http::HeaderName::try_from(name).is_err() {
                return refuse(format!("{name:?} is not a header name"));
            }
            if http::HeaderValue::try_from(value.expose()).is_err() {
                return refuse(format!(
                    "{name} holds a line break or a control character. Set it to the bare value"
                ));
            }
        }
        Ok(())
    }
}
