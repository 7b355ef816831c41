use std::path::{self, PathBuf};
use std::{env, fs};

use anyhow::{Result, ensure};
use serde_json::json;

use super::options::Server;
use crate::deployment::Scope;
use crate::endpoint::Endpoint;
use crate::terminal::one_line;

/// Clients put it in front of each tool's name, and model APIs take 128 characters in all.
const MAX_NAME_CHARACTERS: usize = 64;

#[derive(clap::Args)]
pub(crate) struct Connect {
    /// The client to set up
    client: App,
    #[command(flatten)]
    server: Server,
    /// Set up the journal, with the write token, instead of the context
    #[arg(long)]
    journal: bool,
    /// What the client calls the server [default: context-kernel, or context-kernel-journal]
    #[arg(long, value_parser = parse_name)]
    name: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum App {
    #[value(alias = "claude")]
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    #[value(aliases = ["vs-code", "code"])]
    Vscode,
    Codex,
    #[value(alias = "gemini-cli")]
    Gemini,
}

/// One server, as a client is to know it. Only the set-up itself goes to standard output, so that
/// it can be piped or appended.
struct SetUp<'a> {
    name: &'a str,
    url: &'a str,
    scope: Scope,
    /// Where the client's environment has the token.
    variable: String,
    /// The saved token's absolute path, quoted for a shell.
    file: Option<String>,
}

impl Connect {
    pub(crate) fn run(&self) -> Result<()> {
        let endpoint = self.server.endpoint()?;
        let (usual_name, variable, scope) = match self.journal {
            false => ("context-kernel", "CONTEXT_KERNEL_TOKEN", Scope::Read),
            true => (
                "context-kernel-journal",
                "CONTEXT_KERNEL_WRITE_TOKEN",
                Scope::Write,
            ),
        };
        let name = self.name.as_deref().unwrap_or(usual_name);
        let set_up = SetUp {
            name,
            url: endpoint.url(),
            scope,
            // Two kernels in one profile must not be sent each other's tokens.
            variable: match name == usual_name {
                true => variable.to_owned(),
                false => format!("{variable}_{}", name.to_uppercase().replace('-', "_")),
            },
            file: token_file(&endpoint, scope)?,
        };
        match self.client {
            App::ClaudeCode => set_up.by_command("claude"),
            App::Gemini => set_up.by_command("gemini"),
            App::ClaudeDesktop => set_up.claude_desktop(&endpoint),
            App::Codex => set_up.codex(),
            App::Cursor => set_up.cursor(),
            App::Vscode => set_up.vscode(),
        }
    }
}

impl SetUp<'_> {
    /// Claude Code and Gemini CLI take the same words.
    fn by_command(&self, program: &str) -> Result<()> {
        let (name, variable, url) = (self.name, &self.variable, shlex::try_quote(self.url)?);
        tell!("Run this in a shell, or pipe it to sh:");
        self.export().iter().for_each(|export| say!("{export}"));
        // With no token, the old entry stays. With no input, the program cannot eat the script.
        let secret = self.scope.secret();
        say!(": \"${{{variable}:?set it to the {secret} of the Worker}}\" && {{");
        say!("  {program} mcp remove --scope user {name} </dev/null >/dev/null 2>&1 || true");
        say!(
            "  {program} mcp add --transport http --scope user {name} {url} \
             --header \"Authorization: Bearer ${variable}\" </dev/null"
        );
        say!("}}");
        Ok(())
    }

    fn claude_desktop(&self, endpoint: &Endpoint) -> Result<()> {
        ensure!(
            self.scope == Scope::Read,
            "Claude Desktop signs in with OAuth, which never reaches the journal; leave out --journal"
        );
        ensure!(
            !endpoint.is_loopback(),
            "Claude Desktop calls from Anthropic's servers, which cannot reach {}; \
             run `./just deploy --env oauth` first",
            self.url
        );
        tell!("Claude Desktop needs OAuth, which `./just deploy --env oauth` turns on.");
        tell!("In Settings, under Connectors, add a custom connector with this URL:");
        say!("{}", self.url);
        tell!("The page that opens asks for the Worker's READ_TOKEN.");
        self.tell_token_file();
        Ok(())
    }

    fn cursor(&self) -> Result<()> {
        tell!("Merge this into ~/.cursor/mcp.json:");
        let headers = json!({"Authorization": format!("Bearer ${{env:{}}}", self.variable)});
        let server = json!({"headers": headers, "url": self.url});
        say!("{:#}", json!({"mcpServers": {self.name: server}}));
        self.tell_profile();
        Ok(())
    }

    fn vscode(&self) -> Result<()> {
        tell!("Merge this into the file that \"MCP: Open User Configuration\" opens:");
        let id = format!("{}-token", self.name);
        let input = json!({
            "description": format!("The Worker's {}", self.scope.secret()),
            "id": id,
            "password": true,
            "type": "promptString",
        });
        let headers = json!({"Authorization": format!("Bearer ${{input:{id}}}")});
        let server = json!({"headers": headers, "type": "http", "url": self.url});
        say!(
            "{:#}",
            json!({"inputs": [input], "servers": {self.name: server}})
        );
        tell!("VS Code asks for the token once, and stores it.");
        self.tell_token_file();
        Ok(())
    }

    /// Codex refuses a file that has a table twice, so one that is there is not printed again.
    fn codex(&self) -> Result<()> {
        let (name, variable) = (self.name, &self.variable);
        if let Some((file, entry)) = codex_entry(name) {
            let has = |key, value: &str| entry.get(key).and_then(|it| it.as_str()) == Some(value);
            let file = one_line(file.display());
            ensure!(
                has("url", self.url) && has("bearer_token_env_var", variable),
                "{file} has another {name}; choose a new --name, or replace it with:\n  \
                 codex mcp add {name} --url {} --bearer-token-env-var {variable}",
                shlex::try_quote(self.url)?
            );
            tell!("{file} already has {name}, so there is nothing to append.");
            tell!("After a rotation, start Codex from a new shell.");
        } else {
            tell!("Append this to ~/.codex/config.toml:");
            say!("\n[mcp_servers.{name}]");
            say!("url = {}", json!(self.url));
            say!("bearer_token_env_var = \"{variable}\"");
        }
        self.tell_profile();
        Ok(())
    }

    fn export(&self) -> Option<String> {
        let (variable, file) = (&self.variable, self.file.as_ref()?);
        Some(format!("export {variable}=\"$(cat {file})\""))
    }

    fn tell_profile(&self) {
        match self.export() {
            Some(export) => tell!("Then put this in your shell's profile:\n  {export}"),
            None => tell!(
                "Then set {} to the Worker's {} in your shell's profile.",
                self.variable,
                self.scope.secret()
            ),
        }
    }

    fn tell_token_file(&self) {
        if let Some(file) = &self.file {
            tell!("It is in {}", one_line(file));
        }
    }
}

/// Codex's configuration file, and what it has for the server `name`.
fn codex_entry(name: &str) -> Option<(PathBuf, toml::Value)> {
    let chosen = env::var_os("CODEX_HOME").filter(|it| !it.is_empty());
    let usual = || Some(env::home_dir()?.join(".codex"));
    let file = chosen
        .map(PathBuf::from)
        .or_else(usual)?
        .join("config.toml");
    let config: toml::Table = fs::read_to_string(&file).ok()?.parse().ok()?;
    Some((file, config.get("mcp_servers")?.get(name)?.clone()))
}

/// What every client takes, and what needs no quoting in a shell or in TOML.
fn parse_name(name: &str) -> Result<String, String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let is_valid = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(is_plain)
        && name.len() <= MAX_NAME_CHARACTERS;
    is_valid.then(|| name.to_owned()).ok_or_else(|| {
        format!("use up to {MAX_NAME_CHARACTERS} ASCII letters and digits, with - or _ among them")
    })
}

fn token_file(endpoint: &Endpoint, scope: Scope) -> Result<Option<String>> {
    let file = endpoint.saved().map(|saved| saved.path(scope.file()));
    let Some(file) = file.filter(|file| file.is_file()) else {
        return Ok(None);
    };
    let file = path::absolute(file)?;
    Ok(Some(
        shlex::try_quote(&file.to_string_lossy())?.into_owned(),
    ))
}
