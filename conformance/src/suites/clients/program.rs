//! Runs a client's program once, in a temporary home, with the stand-in as its model and its proxy.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::{Map, Value, json};
use tempfile::TempDir;
use tokio::time::timeout;

use super::stand_in::{Received, StandIn};
use crate::engine::Run;
use crate::launch::{Command, LastOutput, Process};
use crate::model::RealClient::{self, ClaudeCode, Codex, Gemini};

type Fallible<T> = Result<T, Box<dyn Error>>;

/// The server's name in the client's settings. A short one leaves the most room for a tool's.
const SERVER: &str = "s";
/// Beyond the time that the server has to start.
const TIME_LIMIT: Duration = Duration::from_secs(180);

pub(super) struct Ran {
    pub(super) version: String,
    pub(super) is_success: bool,
    pub(super) output: LastOutput,
    pub(super) received: Received,
}

pub(super) async fn run(
    run: &Run,
    client: RealClient,
    calls: Vec<(String, Value)>,
) -> Fallible<Ran> {
    let home = private_folder()?;
    let stand_in = StandIn::start(client, SERVER, calls).await?;
    let model = &stand_in.url;
    let headers = headers(run);
    let arguments = write_settings(run, client, home.path(), model, &headers)?;
    let command = |arguments: &str| {
        let name = match client {
            ClaudeCode => "claude",
            Codex => "codex",
            Gemini => "gemini",
        };
        let command = Command::arguments([name].into_iter().chain(arguments.split(' ')));
        let command = confined(command, run, home.path(), model);
        let values = headers.iter().enumerate();
        values.fold(command, |it, (place, (_, value))| {
            it.set(&header_variable(place), value)
        })
    };
    let (asked, turn) = (command("--version"), command(&arguments));
    let ((_, printed), (is_success, output)) =
        futures::try_join!(finish(run, &asked), finish(run, &turn))?;
    let mut words = printed.0.iter().rev().flat_map(|line| line.split(' '));
    let version = words.find(|it| it.starts_with(char::is_numeric) && it.contains('.'));
    let version = version.ok_or_else(|| format!("it printed no version{printed}"))?;
    Ok(Ran {
        version: version.to_owned(),
        is_success,
        output,
        received: stand_in.received(),
    })
}

async fn finish(run: &Run, command: &Command) -> Fallible<(bool, LastOutput)> {
    let mut process = Process::start(command, &run.scrubber)?;
    let limit = run.config.spawn_timeout + TIME_LIMIT;
    let status = timeout(limit, process.exited()).await;
    let output = process.stop().await;
    let status = status.map_err(|_| format!("it did not end within {limit:?}{output}"))?;
    Ok((status.success(), output))
}

/// It will hold the server's variables and results.
fn private_folder() -> std::io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("mcp-conform-").tempdir()
}

/// It gets none of the user's keys or settings, and only the server is reached without the proxy.
fn confined(command: Command, run: &Run, home: &Path, model: &str) -> Command {
    let command = command.like_a_client().in_folder(home);
    let codex_home = home.join(".codex");
    let direct = format!(
        "127.0.0.1,{}",
        run.config.url.host_str().unwrap_or("localhost")
    );
    let variables = [
        (
            "HOME USERPROFILE APPDATA LOCALAPPDATA TMPDIR TEMP CLAUDE_CONFIG_DIR",
            &*home.to_string_lossy(),
        ),
        ("CODEX_HOME", &codex_home.to_string_lossy()),
        (
            "HTTP_PROXY HTTPS_PROXY ANTHROPIC_BASE_URL GOOGLE_GEMINI_BASE_URL",
            model,
        ),
        ("NO_PROXY", &direct),
        ("ANTHROPIC_API_KEY GEMINI_API_KEY", "made-up"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("ENABLE_TOOL_SEARCH", "false"),
        (
            "MCP_TIMEOUT",
            &run.config.spawn_timeout.as_millis().to_string(),
        ),
        ("GEMINI_CLI_TRUST_WORKSPACE GEMINI_CLI_NO_RELAUNCH", "true"),
    ];
    variables.iter().fold(command, |command, (names, value)| {
        names
            .split(' ')
            .fold(command, |it, name| it.set(name, value))
    })
}

fn headers(run: &Run) -> Vec<(String, String)> {
    let config = &run.config;
    let token = run.connection.tokens().secret(config.main_token());
    let token = token.map(|token| match &config.token_header {
        Some(name) => (name.clone(), token.expose().to_owned()),
        None => (
            "Authorization".to_owned(),
            format!("Bearer {}", token.expose()),
        ),
    });
    let others = config.headers.iter();
    let others = others.map(|(name, value)| (name.clone(), value.expose().to_owned()));
    others
        .chain(token)
        .filter(|_| config.stdio.is_none())
        .collect()
}

fn header_variable(place: usize) -> String {
    format!("MCP_CONFORM_HEADER_{place}")
}

/// How the client reaches the server.
fn entry(
    run: &Run,
    client: RealClient,
    home: &Path,
    headers: &[(String, String)],
) -> Fallible<Value> {
    if let Some(command) = &run.config.stdio {
        if cfg!(windows) {
            return Err("on Windows, --run-client works only over HTTP".into());
        }
        // The server gets its own folder and variables, and not the client's home and proxy.
        let script = home.join("server.sh");
        fs::write(&script, command.as_script()?)?;
        return Ok(
            json!({"command": "/usr/bin/env", "args": ["-i", "/bin/sh", script.to_string_lossy()]}),
        );
    }
    let reference = |place| match client {
        Codex => header_variable(place),
        ClaudeCode | Gemini => format!("${{{}}}", header_variable(place)),
    };
    let names = headers.iter().enumerate();
    let headers =
        Map::from_iter(names.map(|(place, (name, _))| (name.clone(), reference(place).into())));
    Ok(match client {
        Codex => json!({"url": run.config.url, "env_http_headers": headers}),
        ClaudeCode | Gemini => json!({"type": "http", "url": run.config.url, "headers": headers}),
    })
}

/// Returns the program's arguments.
fn write_settings(
    run: &Run,
    client: RealClient,
    home: &Path,
    model: &str,
    headers: &[(String, String)],
) -> Fallible<String> {
    let mut server = entry(run, client, home, headers)?;
    let (path, settings, arguments) = match client {
        ClaudeCode => (
            "mcp.json",
            json!({"mcpServers": {SERVER: server}}).to_string(),
            format!(
                "--print Hello --strict-mcp-config --mcp-config mcp.json --allowedTools mcp__{SERVER}"
            ),
        ),
        Codex => {
            server["required"] = true.into();
            server["startup_timeout_sec"] = run.config.spawn_timeout.as_secs().into();
            server["default_tools_approval_mode"] = "approve".into();
            // A model that Codex does not know gets the tools as a plain list. The limit on
            // results is that of all the models that it does know.
            let settings = json!({
                "model": "stand-in",
                "tool_output_token_limit": 10_000,
                "model_provider": "stand-in",
                "model_providers": {"stand-in": {"name": "stand-in", "base_url": format!("{model}/v1")}},
                "analytics": {"enabled": false},
                "features": {"plugins": false},
                "mcp_servers": {SERVER: server},
            });
            let arguments = "exec --skip-git-repo-check Hello";
            (
                ".codex/config.toml",
                toml::to_string(&settings)?,
                arguments.into(),
            )
        }
        Gemini => {
            server["trust"] = true.into();
            let settings = json!({
                "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
                "privacy": {"usageStatisticsEnabled": false},
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "mcpServers": {SERVER: server},
            });
            // With nobody to ask, it would hide any tool that is named as one of its own that write.
            let arguments = "--model gemini-2.5-pro --approval-mode yolo --prompt Hello";
            (
                ".gemini/settings.json",
                settings.to_string(),
                arguments.into(),
            )
        }
    };
    let path = home.join(path);
    fs::create_dir_all(path.parent().unwrap_or(home))?;
    fs::write(path, settings)?;
    Ok(arguments)
}
