//! Proofs that need the public registries, or a long wait.

mod census;
mod tools;

use super::Language::{self, Npm, Python};
use super::{Author, Edit};

/// What an installer may need of this machine to reach its registry.
const NETWORK_SETTINGS: [&str; 7] = [
    "HTTPS_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "npm_config_registry",
    "UV_DEFAULT_INDEX",
    "UV_NATIVE_TLS",
];

fn is_a_risk_for_codex(language: Language, edit: Edit) {
    let author = Author::new(language);
    author.edit(&[edit]);
    let flags = ["--package=.", "--suite=package", "--client=codex"];
    let ran = author.check(&flags).expect(1, &["Codex gives up"]);
    assert_eq!(ran.findings(), ["package/start/time"]);
    let ran = author.check(&flags[..2]).expect(0, &[]);
    assert_eq!(ran.findings(), ["package/start/time"]);
}

#[test]
fn npm_is_slow_to_start() {
    let wait = "await new Promise((done) => setTimeout(done, 12_000));\nconst schema";
    is_a_risk_for_codex(Npm, ("index.js", "const schema", wait));
}

#[test]
fn python_is_slow_to_start() {
    let wait = "    __import__(\"time\").sleep(12)\n    schema =";
    is_a_risk_for_codex(Python, ("src/notes/main.py", "    schema =", wait));
}
