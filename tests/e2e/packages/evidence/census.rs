//! Releases on the public registries, as they stood on one date, with no network but loopback.
//!
//! Each server has a row in `docs/harness/reference/census.md`, which `UPDATE_DOCS=1` writes.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use xtask::{binary, output_of, root, setup, tool};

use super::NETWORK_SETTINGS;
use crate::packages::{Ran, witness};

/// Neither a server nor any of its dependencies is newer than this.
const DATE: &str = "2026-12-15T00:00:00Z";
const PAGE: &str = "docs/harness/reference/census.md";
const CACHE: &str = ".tools/census";
const TOTALS: &str = "## Totals\n";
const MADE_UP_KEY: &str = "made-up-key-for-the-census";

/// A release, and the words that its own documentation starts it with: variables in capitals, with
/// a value unless a made-up key will do, then arguments. `FOLDER` is a git
/// repository with one file.
struct Server {
    release: &'static str,
    words: &'static str,
}

macro_rules! census {
    ($($name:ident: $release:literal $($words:literal)?;)*) => {
        $(#[test]
        fn $name() {
            let server = Server { release: $release, words: concat!("" $(, $words)?) };
            expect_row(&server.judge());
        })*

        const RELEASES: &[&str] = &[$($release),*];
    };
}

census! {
    npm_antv_chart: "npm:@antv/mcp-server-chart";
    npm_brave: "npm:@brave/brave-search-mcp-server" "BRAVE_API_KEY";
    npm_context7: "npm:@upstash/context7-mcp";
    npm_everything: "npm:@modelcontextprotocol/server-everything";
    npm_exa: "npm:exa-mcp-server" "EXA_API_KEY";
    npm_figma: "npm:figma-developer-mcp" "FIGMA_API_KEY --stdio";
    npm_filesystem: "npm:@modelcontextprotocol/server-filesystem" "FOLDER";
    npm_firecrawl: "npm:firecrawl-mcp" "FIRECRAWL_API_KEY";
    npm_github: "npm:@modelcontextprotocol/server-github" "GITHUB_PERSONAL_ACCESS_TOKEN";
    npm_gitlab: "npm:@zereight/mcp-gitlab" "GITLAB_PERSONAL_ACCESS_TOKEN";
    npm_google_maps: "npm:@modelcontextprotocol/server-google-maps" "GOOGLE_MAPS_API_KEY";
    npm_hubspot: "npm:@hubspot/mcp-server" "PRIVATE_APP_ACCESS_TOKEN";
    npm_memory: "npm:@modelcontextprotocol/server-memory";
    npm_notion: "npm:@notionhq/notion-mcp-server" "NOTION_TOKEN";
    npm_perplexity: "npm:@perplexity-ai/mcp-server" "PERPLEXITY_API_KEY";
    npm_postgres: "npm:@modelcontextprotocol/server-postgres" "postgresql://127.0.0.1/notes";
    npm_sentry: "npm:@sentry/mcp-server" "SENTRY_ACCESS_TOKEN";
    npm_sequential_thinking: "npm:@modelcontextprotocol/server-sequential-thinking";
    npm_slack: "npm:@modelcontextprotocol/server-slack" "SLACK_BOT_TOKEN SLACK_TEAM_ID";
    npm_supabase: "npm:@supabase/mcp-server-supabase" "SUPABASE_ACCESS_TOKEN --read-only";
    npm_tavily: "npm:tavily-mcp" "TAVILY_API_KEY";

    pypi_arxiv: "pypi:arxiv-mcp-server";
    pypi_atlassian: "pypi:mcp-atlassian" "JIRA_URL=https://jira.invalid JIRA_PERSONAL_TOKEN";
    pypi_aws_documentation: "pypi:awslabs.aws-documentation-mcp-server";
    pypi_clickhouse: "pypi:mcp-clickhouse" "CLICKHOUSE_HOST=127.0.0.1 CLICKHOUSE_USER=default CLICKHOUSE_PASSWORD";
    pypi_duckdb: "pypi:mcp-server-duckdb" "--db-path FOLDER/notes.duckdb";
    pypi_duckduckgo: "pypi:duckduckgo-mcp-server";
    pypi_excel: "pypi:excel-mcp-server" "stdio";
    pypi_fetch: "pypi:mcp-server-fetch";
    pypi_git: "pypi:mcp-server-git" "--repository FOLDER";
    pypi_grafana: "pypi:mcp-grafana" "GRAFANA_URL=http://127.0.0.1:3000 GRAFANA_SERVICE_ACCOUNT_TOKEN";
    pypi_minimax: "pypi:minimax-coding-plan-mcp" "MINIMAX_API_KEY MINIMAX_API_HOST=https://minimax.invalid";
    pypi_motherduck: "pypi:mcp-server-motherduck" "--db-path :memory: --read-write";
    pypi_mysql: "pypi:mysql-mcp-server" "MYSQL_USER=notes MYSQL_PASSWORD MYSQL_DATABASE=notes";
    pypi_obsidian: "pypi:mcp-obsidian" "OBSIDIAN_API_KEY";
    pypi_opensearch: "pypi:opensearch-mcp-server-py";
    pypi_powerpoint: "pypi:office-powerpoint-mcp-server";
    pypi_scholarly: "pypi:mcp-scholarly";
    pypi_sqlite: "pypi:mcp-server-sqlite" "--db-path FOLDER/notes.db";
    pypi_time: "pypi:mcp-server-time";
    pypi_word: "pypi:office-word-mcp-server";
    pypi_yahoo_finance: "pypi:mcp-yahoo-finance";
}

/// A temporary folder, and a server's words for it.
struct Trial {
    folder: TempDir,
    release: &'static str,
    variables: Vec<(String, String)>,
    arguments: Vec<String>,
}

impl Trial {
    fn new(Server { release, words }: &Server) -> Self {
        setup("node").and_then(|()| setup("uv")).unwrap();
        let folder = TempDir::new().unwrap();
        let data = folder.path().join("data");
        let script = "mkdir home data work && cd data && echo 'A note.' >note.txt && git init -q && git add . \
            && git -c user.name=Census -c user.email=census@example.com commit -qm 'Add a note'";
        output_of(tool("sh").args(["-c", script]).current_dir(&folder)).unwrap();
        let words = words
            .split_whitespace()
            .map(|it| it.replace("FOLDER", &data.to_string_lossy()));
        let (variables, arguments): (Vec<_>, _) =
            words.partition(|it| it.starts_with(char::is_uppercase));
        let variable = |word: &String| {
            let (name, value) = word.split_once('=').unwrap_or((word, MADE_UP_KEY));
            (name.to_owned(), value.to_owned())
        };
        let variables = variables.iter().map(variable).collect();
        let trial = Self {
            folder,
            release,
            variables,
            arguments,
        };

        if !trial.receipt().exists() {
            trial.fetch();
        }
        trial
    }

    /// Says that the cache has the release, and holds the name of a Python package's command.
    fn receipt(&self) -> PathBuf {
        let name = format!("{} {DATE}", self.release.replace('/', " "));
        root().join(CACHE).join(name)
    }

    /// Fills the installer's cache, which is the only step that has a network.
    fn fetch(&self) {
        let (registry, name) = self.release.split_once(':').unwrap();
        let mut fetch = self.command(&match registry {
            "npm" => vec![
                "npm",
                "install",
                "--prefix=.",
                "--ignore-scripts",
                "--no-audit",
                name,
            ],
            _ => vec!["uv", "tool", "install", name],
        });
        let fetched = TempDir::new().unwrap();
        let bin = fetched.path().join("bin");
        fetch.envs([("UV_TOOL_DIR", fetched.path()), ("UV_TOOL_BIN_DIR", &bin)]);
        output_of(fetch.current_dir(&fetched)).unwrap();
        let commands = fs::read_dir(bin).into_iter().flatten();
        let commands = Vec::from_iter(commands.map(|it| it.unwrap().file_name()));
        let command = match &commands[..] {
            [only] => only.to_str(),
            _ => name.split('=').next(),
        };
        fs::write(self.receipt(), command.unwrap()).unwrap();
    }

    fn command(&self, words: &[&str]) -> Command {
        let (mut command, cache) = (tool(words[0]), root().join(CACHE));
        command
            .args(&words[1..])
            .current_dir(self.folder.path().join("work"));
        command.env("HOME", self.folder.path().join("home"));
        command.envs([
            ("npm_config_cache", cache.join("npm")),
            ("UV_CACHE_DIR", cache.join("uv")),
        ]);
        command.envs([("npm_config_before", DATE), ("UV_EXCLUDE_NEWER", DATE)]);
        command.env("UV_PYTHON", root().join(".tools/python/bin/python"));
        command.envs(
            NETWORK_SETTINGS
                .iter()
                .filter_map(|name| Some((name, env::var_os(name)?))),
        );
        command
    }

    /// In a network of its own, which has only loopback.
    fn offline(&self, program: &Path) -> Command {
        let script = "PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec \"$@\"";
        let mut command = self.command(&[
            "unshare",
            "--map-root-user",
            "--net",
            "sh",
            "-c",
            script,
            "sh",
        ]);
        command
            .arg(program)
            .envs([("npm_config_offline", "true"), ("UV_OFFLINE", "1")]);
        command.envs(self.variables.iter().cloned());
        command
    }

    fn check(&self, flags: &[&str]) -> Ran {
        let passed = Vec::from_iter(
            self.variables
                .iter()
                .map(|(name, _)| format!("--env={name}")),
        );
        let mut words = [&["--package", self.release], flags].concat();
        words.extend(passed.iter().map(String::as_str).chain(["--"]));
        words.extend(self.arguments.iter().map(String::as_str));
        Ran::checked(self.offline(&binary("mcp-conform").unwrap()), &words)
    }

    /// The official client, with the server that `npx` or `uvx` gives it, meets the same failure.
    /// Returns what it met.
    fn confirm(&self, result: &Value) -> String {
        let mut node = self.offline(Path::new("node"));
        let names = node.get_envs().map(|(name, _)| name.to_string_lossy());
        let names = Vec::from_iter(names).join(" ");
        node.env("WITNESS_ENV", names);
        let command = fs::read_to_string(self.receipt()).unwrap();
        let mut server = match self.release.split_once(':').unwrap() {
            ("npm", name) => vec!["npx", "--yes", name],
            (_, name) => vec!["uvx", "--from", name, &command],
        };
        server.extend(self.arguments.iter().map(String::as_str));

        let (id, finding) = (result["id"].as_str().unwrap(), &result["finding"]);
        let seen = witness(node, &calls_in(finding), &server);
        let failure = &seen["failures"][0];
        let (step, error) = (
            failure["step"].as_str(),
            failure["error"].as_str().unwrap_or_default(),
        );
        assert!(
            step.is_some(),
            "the official client does not fail for {result:#}"
        );
        assert_eq!(
            step == Some("start"),
            id.starts_with("package/"),
            "{id}: {seen:#}"
        );
        // Of what the harness quotes, the words that hold no path or made-up value.
        let said = format!("{error} {}", seen["log"].as_str().unwrap());
        let actual = finding["actual"].as_str().unwrap();
        let parts = actual.split_once("): ").or(actual.split_once(": "));
        let quoted = parts.map_or(actual, |(_, quoted)| quoted);
        let words = Vec::from_iter(
            quoted
                .split(' ')
                .filter(|it| it.chars().all(char::is_alphabetic)),
        );
        let shared = words.iter().filter(|word| said.contains(**word)).count();
        assert!(
            shared > 0 && shared * 4 >= words.len() * 3,
            "{finding:#} is not {seen:#}"
        );
        let what = if id.starts_with("package/") {
            "at the start".into()
        } else {
            format!("in `{}`", step.unwrap())
        };
        format!("`{id}`, {what}: `{:.90}`", quoted.replace(['`', '|'], "'"))
    }
}

/// The `[[call]]` that a finding offers as a regression test.
fn calls_in(finding: &Value) -> Value {
    let hints = finding["hints"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(Value::as_str);
    let lines = hints
        .skip_while(|it| it.trim() != "[[call]]")
        .take_while(|it| it.starts_with(' '));
    let contract: Value = toml::from_str(&Vec::from_iter(lines).join("\n")).unwrap();
    let calls = contract["call"].as_array().into_iter().flatten();
    let request = |call: &Value| {
        let arguments = call.get("arguments").cloned().unwrap_or(json!({}));
        json!({"method": "tools/call", "name": call["tool"], "arguments": arguments})
    };
    calls.map(request).collect()
}

impl Server {
    /// Its row of the page.
    fn judge(&self) -> String {
        let trial = Trial::new(self);
        let ran = trial.check(&[
            "--call-tools",
            "--seed=1",
            "--max-calls=100",
            "--spawn-timeout=10m",
        ]);
        println!("{}", ran.text);
        let target = ran.report["target"].as_str().unwrap_or_default();
        let version = target
            .strip_suffix(')')
            .and_then(|it| it.rsplit(' ').next());
        let version = version.unwrap_or_else(|| panic!("it was not installed"));

        let mut blocking = Vec::from_iter(ran.cases().filter(|it| it["blocks"] == true));
        blocking.dedup_by_key(|it| (&it["id"], &it["subject"]));
        let coverage = &ran.report["coverage"];
        let has_started = ran.report["revisions"]
            .as_array()
            .is_some_and(|it| !it.is_empty());
        let tools =
            has_started.then(|| format!("{} of {}", coverage["answered"], coverage["tools"]));
        let items = coverage["items"].as_array().into_iter().flatten();
        let why = match ran.code {
            0 => String::new(),
            1 => Vec::from_iter(blocking.iter().map(|it| trial.confirm(it))).join("; "),
            _ if !has_started => NEEDS_A_SERVICE.into(),
            _ if coverage["tools"] == 0 && ran.text.contains("needs a service") => {
                NEEDS_A_SERVICE.into()
            }
            _ if coverage["answered"] != 0 => NOT_OBSERVED.into(),
            _ if items
                .filter(|it| it["kind"] == "tool")
                .all(|it| it["calls"] == 0) =>
            {
                NO_HINTS.into()
            }
            _ => NO_ANSWER.into(),
        };
        assert!(has_started || ran.code != 3 || ran.text.contains("cannot use a service"));
        let (release, code, tools) = (self.release, ran.code, tools.unwrap_or_default());
        format!("| `{release}` | {version} | {code} | {tools} | {why} |")
    }
}

const NEEDS_A_SERVICE: &str = "It needs its service to start or to list its tools";
const NO_HINTS: &str = "No tool could be called without more flags";
const NO_ANSWER: &str = "Every call was refused, or needed the network";
const NOT_OBSERVED: &str = "A case that could block was inconclusive";

/// Tests run side by side, and each rewrites its own row and the totals.
fn expect_row(row: &str) {
    let path = root().join(PAGE);
    let lock = File::open(&path).unwrap();
    lock.lock().unwrap();
    let page = fs::read_to_string(&path).unwrap();
    let (method, tables) = page.split_once(TOTALS).unwrap();
    let name = |row: &str| row.split('`').nth(1).map(str::to_owned);
    let is_listed = |row: &&str| name(row).is_some_and(|name| RELEASES.contains(&&*name));
    let others = tables
        .lines()
        .filter(is_listed)
        .filter(|it| name(it) != name(row));
    let mut rows = Vec::from_iter(others.chain([row]));
    rows.sort_by_key(|it| name(it));

    let mut new = format!("{method}{TOTALS}\n| Verdict | npm | PyPI |\n|---|--:|--:|\n");
    for (verdict, mark) in [
        ("Exit 0: nothing blocks".to_owned(), "| 0 |"),
        ("Exit 1: it dies at its start".to_owned(), "| `package/"),
        ("Exit 1: an ordinary call fails".to_owned(), "| `calls/"),
    ]
    .into_iter()
    .chain(
        [NEEDS_A_SERVICE, NO_HINTS, NO_ANSWER, NOT_OBSERVED].map(|why| {
            (
                format!("Exit 3: {}{}", why[..1].to_lowercase(), &why[1..]),
                why,
            )
        }),
    )
    .chain([("In all".to_owned(), "")])
    {
        let count = |registry| {
            rows.iter()
                .filter(|it| it.contains(mark) && it.contains(registry))
                .count()
        };
        new += &format!(
            "| {verdict} | {} | {} |\n",
            count("| `npm:"),
            count("| `pypi:")
        );
    }
    new += "\n## The servers\n\n| Release | Version | Exit code | Tools that answered | Why |\n|---|---|--:|--:|---|\n";
    new += &(rows.join("\n") + "\n");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &new).unwrap();
    } else {
        assert!(
            new == page,
            "{PAGE} is stale. Run this with UPDATE_DOCS=1. The row is now:\n{row}"
        );
    }
}

#[test]
fn a_release_with_no_upper_bound_dies_and_the_next_one_does_not() {
    let trial = |release| Trial::new(&Server { release, words: "" });
    let old = trial("pypi:mcp-server-git==2026.7.10");
    let cause = [
        "has no attribute 'list_tools'",
        "`mcp>=1.0.0`, with no upper bound, and users get 2.",
    ];
    let ran = old.check(&[]).expect(1, &cause);
    old.confirm(ran.cases().find(|it| it["blocks"] == true).unwrap());
    trial("pypi:mcp-server-git==2026.10.19")
        .check(&[])
        .expect(0, &[]);
}
