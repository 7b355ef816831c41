//! `--package`, with the real `npm` and `uv`, on the projects of `fixtures/packages/`.

mod commands;
mod evidence;
mod faults;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, ResponseTemplate};
use xtask::{binary, output_of, root, setup, tool};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Language {
    Npm,
    Python,
}

/// In a file, the first text becomes the second. With no first text, the second is the file.
type Edit = (&'static str, &'static str, &'static str);

/// A copy of `notes`, a home, and a registry that has `shout` 1.0.0 and 2.0.0.
struct Author {
    language: Language,
    folder: TempDir,
    registry: MockServer,
    runtime: Runtime,
}

struct Ran {
    code: i32,
    text: String,
    /// The JSON report, if one was made.
    report: Value,
}

impl Author {
    fn new(language: Language) -> Self {
        setup(if language == Language::Npm {
            "node"
        } else {
            "uv"
        })
        .unwrap();
        let runtime = Runtime::new().unwrap();
        let author = Self {
            language,
            folder: TempDir::new().unwrap(),
            registry: runtime.block_on(MockServer::start()),
            runtime,
        };
        for name in ["home", "tmp", "index"] {
            fs::create_dir(author.path(name)).unwrap();
        }
        let fixtures = root()
            .join("fixtures/packages")
            .join(format!("{language:?}").to_lowercase());
        output_of(
            tool("cp")
                .arg("-R")
                .arg(fixtures.join("."))
                .arg(author.path("")),
        )
        .unwrap();
        let (manifest, code) = match language {
            Language::Npm => ("../shout/package.json", "../shout/index.js"),
            Language::Python => ("../shout/pyproject.toml", "../shout/src/shout/__init__.py"),
        };
        author.publish("shout");
        author.edit(&[(manifest, "1.0.0", "2.0.0"), (code, " shout(", " yell(")]);
        author.publish("shout");
        author
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn edit(&self, edits: &[Edit]) {
        for (file, from, to) in edits {
            let file = self.path("notes").join(file);
            let old = fs::read_to_string(&file).unwrap_or_default();
            assert!(old.contains(from), "{} has no {from}", file.display());
            let new = if from.is_empty() {
                (*to).to_owned()
            } else {
                old.replacen(from, to, 1)
            };
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, new).unwrap();
        }
    }

    /// Puts the project in this folder on the registry, as its newest version.
    fn publish(&self, folder: &str) {
        if self.language == Language::Python {
            let words = [
                "build",
                "--wheel",
                "--out-dir=../index",
                &format!("../{folder}"),
            ];
            output_of(self.command("uv").args(words)).unwrap();
            return;
        }
        let read =
            |file: &Path| serde_json::from_slice::<Value>(&fs::read(file).unwrap_or_default());
        let mut manifest = read(&self.path(folder).join("package.json")).unwrap();
        let [name, version] =
            ["name", "version"].map(|it| manifest[it].as_str().unwrap().to_owned());
        let tar = tool("tar")
            .args(["-czf-", folder])
            .current_dir(self.path(""))
            .output();
        let (tarball, listing) = (
            format!("/{name}-{version}.tgz"),
            self.path("index").join(&name),
        );
        manifest["dist"] = json!({"tarball": self.registry.uri() + &tarball});
        let mut versions = read(&listing).unwrap_or_default();
        versions[&version] = manifest;
        fs::write(listing, versions.to_string()).unwrap();

        let priority = u8::MAX - versions.as_object().unwrap().len() as u8;
        let document =
            json!({"name": name, "dist-tags": {"latest": version}, "versions": versions});
        let found = ResponseTemplate::new(200);
        for (place, answer) in [
            (tarball, found.clone().set_body_bytes(tar.unwrap().stdout)),
            (format!("/{name}"), found.set_body_json(document)),
        ] {
            let mock = Mock::given(path(place))
                .respond_with(answer)
                .with_priority(priority);
            self.runtime.block_on(mock.mount(&self.registry));
        }
    }

    /// Runs in the project, with no other registry than the author's own.
    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = tool(program.as_ref());
        command.current_dir(self.path("notes"));
        command.envs([("HOME", self.path("home")), ("TMPDIR", self.path("tmp"))]);
        command.env("npm_config_registry", self.registry.uri());
        command.envs([
            ("npm_config_fetch_retries", "0"),
            ("npm_config_audit", "false"),
        ]);
        command.env("UV_FIND_LINKS", self.path("index"));
        command.env("UV_DEFAULT_INDEX", self.registry.uri());
        command.env("UV_PYTHON", root().join(".tools/python/bin/python"));
        command
    }

    /// Installs the checkout's dependencies, which also writes its lock file.
    fn install(&self) {
        let (program, action) = match self.language {
            Language::Npm => ("npm", "install"),
            Language::Python => ("uv", "sync"),
        };
        output_of(self.command(program).arg(action)).unwrap();
    }

    fn harness(&self, words: &[&str]) -> Command {
        let mut command = self.command(binary("mcp-conform").unwrap());
        command.args(words);
        command
    }

    /// `check`, which must leave the project and the temporary folder as they were.
    fn check(&self, flags: &[&str]) -> Ran {
        let before = self.files();
        let ran = Ran::checked(self.harness(&[]), flags);
        assert_eq!(self.files(), before);
        ran
    }

    fn files(&self) -> Vec<String> {
        let mut find = tool("find");
        // uv keeps empty lock files in the temporary folder.
        find.args([
            "notes",
            "tmp",
            "-not",
            "-name",
            "uv-*.lock",
            "-not",
            "-path",
            "*__pycache__*",
        ]);
        let found = output_of(find.current_dir(self.path(""))).unwrap();
        let mut files = Vec::from_iter(found.lines().map(str::to_owned));
        files.sort();
        files
    }
}

impl Ran {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            code: output.status.code().unwrap(),
            text: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
            report: Value::Null,
        }
    }

    fn checked(mut harness: Command, flags: &[&str]) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        let report = format!("--report=json={}", file.path().display());
        let ran = Self::of(
            harness
                .args(["check", "--timeout=60s", &report])
                .args(flags),
        );
        let report = serde_json::from_slice(&fs::read(file).unwrap()).unwrap_or_default();
        Self { report, ..ran }
    }

    #[track_caller]
    fn expect(self, code: i32, phrases: &[&str]) -> Self {
        assert_eq!(self.code, code, "{}", self.text);
        for phrase in phrases {
            assert!(
                self.text.contains(phrase),
                "no {phrase:?} in:\n{}",
                self.text
            );
        }
        self
    }

    fn cases(&self) -> impl Iterator<Item = &Value> {
        self.report["cases"].as_array().into_iter().flatten()
    }

    /// The ids of the `package` cases that found something.
    fn findings(&self) -> Vec<&str> {
        let ids = self.cases().filter(|it| it["finding"].is_object());
        let ids = ids.filter_map(|it| it["id"].as_str());
        ids.filter(|id| id.starts_with("package/")).collect()
    }
}

/// What the official TypeScript client makes of a server: its `failures`, and the server's `log`.
fn witness(mut node: Command, calls: &Value, server: &[&str]) -> Value {
    node.arg(root().join("fixtures/servers/clients/witness.ts"));
    let printed = output_of(node.arg(calls.to_string()).args(server)).unwrap();
    serde_json::from_str(&printed).unwrap()
}
