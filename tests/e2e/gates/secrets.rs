//! A secret, wherever a user puts it, is in no output and in no file that the harness writes.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::{CASE, FreeAddress, Job, Ran, stdio};

/// A server that prints its arguments, the variable `$SHOWN` and its `.env`, and dies.
const TELLS_ALL: &str =
    r#"printf 'gave up on %s\n' "$* $(printenv "$SHOWN") $(cut -sd= -f2- .env)" >&2; exit 1"#;
const REPORTS: [&str; 3] = [
    "--report=json=out/report.json",
    "--report=junit=out/junit.xml",
    "--report=markdown=out/report.md",
];

/// In each text, `§` stands for the secret.
#[derive(Debug)]
enum Place {
    /// The arguments of a command.
    Arguments(&'static [&'static str]),
    /// One of the harness's variables.
    Variable(&'static str, &'static str),
    /// A variable that `--env` passes.
    Passed,
    /// A line of `.env`.
    KeyFile(&'static str),
    /// An entry of `.mcp.json`, with the secret also in `$PLANTED`. `@` is a URL.
    Entry(&'static str),
    /// The end of the target's URL.
    Url(&'static str),
    /// A command line that is wrong.
    Mistake(&'static [&'static str]),
}

const PLACES: &[Place] = &[
    Place::Arguments(&["postgres://app:§@127.0.0.1:1/notes"]),
    Place::Arguments(&["--header", "Authorization: Bearer §"]),
    Place::Arguments(&["--header=X-Api-Key:§"]),
    Place::Arguments(&["--api-key", "§"]),
    Place::Arguments(&["-e", "DB_PASS=§"]),
    Place::Variable("DATABASE_URL", "mysql://app:§@127.0.0.1:1/notes"),
    Place::Variable("NOTES_API_KEY_2", "§"),
    Place::Variable("MCP_TOKEN", "§"),
    Place::Passed,
    Place::KeyFile("NOTES_TOKEN=§"),
    Place::Entry(r#"{"url": "@/${PLANTED}/mcp"}"#),
    Place::Entry(r#"{"url": "@?k=${PLANTED}"}"#),
    Place::Entry(r#"{"url": "@", "headers": {"X-Tenant": "id ${PLANTED}"}}"#),
    Place::Entry(r#"{"command": "sh", "args": ["server", "${PLANTED}"]}"#),
    Place::Entry(r#"{"command": "sh", "args": ["server", "--token", "§"]}"#),
    Place::Entry(r#"{"command": "sh", "args": ["server"], "env": {"SHOWN": "A", "A": "§"}}"#),
    Place::Url("?api_key=§"),
    Place::Mistake(&["--stdio", "server", "API_KEY=§", "API_KEY=§"]),
    Place::Mistake(&["@", "--header-env", "Authorization: Bearer §=="]),
    Place::Mistake(&["--stdio", "server", "--env", "A=§"]),
];

/// Everything that the commands print and write for a secret in this place.
fn all_output(place: &Place, secret: &str) -> String {
    let (job, url) = (Job::new(), FreeAddress::new().url);
    let fill = |text: &str| text.replace('§', secret);
    let mut variables = Vec::new();
    let by_a_shell = |words: &[&str]| {
        let quoted = words.iter().map(|word| fill(word).replace('\'', r"'\''"));
        let line = format!("sh server '{}'", Vec::from_iter(quoted).join("' '"));
        vec![
            vec!["--stdio".to_owned(), line.clone()],
            vec![url.clone(), "--spawn".to_owned(), line],
        ]
    };
    job.write("server", TELLS_ALL);
    job.write(".env", "");
    let targets = match place {
        Place::Arguments(words) => by_a_shell(words),
        Place::Variable(name, value) => {
            variables.extend([("SHOWN", (*name).to_owned()), (*name, fill(value))]);
            by_a_shell(&[])
        }
        Place::Passed => {
            variables.extend([("SHOWN", "A".to_owned()), ("A", secret.to_owned())]);
            vec![vec!["--stdio=sh server".into(), "--env=A".into()]]
        }
        Place::KeyFile(line) => {
            job.write(".env", line.replace('§', &secret.replace('\'', "")));
            by_a_shell(&[])
        }
        Place::Entry(entry) => {
            variables.push(("PLANTED", secret.to_owned()));
            let entry = fill(&entry.replace('@', &url));
            job.write(".mcp.json", format!(r#"{{"servers": {{"a": {entry}}}}}"#));
            vec![vec!["--from=.mcp.json".into()]]
        }
        Place::Url(end) => vec![vec![format!("{url}{}", fill(end))]],
        Place::Mistake(words) => vec![Vec::from_iter(
            words.iter().map(|word| fill(&word.replace('@', &url))),
        )],
    };

    let mut all = String::new();
    for target in targets {
        let check = [&["check", "--verbose"][..], &REPORTS].concat();
        for words in [&check[..], &["init", "--write-config"]] {
            let mut command = job.command(words);
            let ran = Ran::of(command.args(&target).envs(variables.clone()));
            assert!(matches!(ran.code, 1..=3), "{place:?}: {}", ran.stderr);
            all += &(ran.stdout + &ran.stderr);
        }
        let reports = fs::read_dir(job.path("out")).into_iter().flatten();
        let reports = reports.map(|file| file.unwrap().path());
        for file in reports.chain([job.path("mcp-conform.toml")]) {
            all += &fs::read_to_string(&file).unwrap_or_default();
            let _ = fs::remove_file(file);
        }
    }
    all
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// The secrets are too short to be known by their looks, so each place has to give them away.
    #[test]
    fn a_secret_in_any_place_is_in_no_output(parts in prop::collection::vec(("[a-z]{6}", "[-_+/@:!*'%]", "[A-Z0-9]{6}"), PLACES.len())) {
        let mut leaks = Vec::new();
        for (place, (front, middle, back)) in PLACES.iter().zip(parts) {
            let output = all_output(place, &format!("{front}{middle}{back}"));
            let leak = output.lines().find(|line| line.contains(&front) || line.contains(&back));
            leaks.extend(leak.map(|line| format!("{place:?}: {line}")));
            let is_heard = output.contains("gave up on");
            prop_assert!(is_heard || !matches!(place, Place::Arguments(_) | Place::Variable(..)), "{output}");
        }
        prop_assert!(leaks.is_empty(), "{}", leaks.join("\n"));
    }
}

#[test]
fn a_key_that_only_the_spawned_server_knows_is_not_shown() {
    let (job, url) = (Job::new(), FreeAddress::new().url);
    job.write(
        "log",
        "using fake_0a1b2c3d4e5f6g7h\n{ apiKey: 'fake-1234' }\nno route to redis://:fake-word@cache\n",
    );
    let ran = job.run(&url, &["--spawn", "cat log; exit 1"]);
    let ran = ran.expect(3, &["using [secret]", "redis://:[secret]@cache"]);
    assert!(!ran.stderr.contains("fake"), "{}", ran.stderr);
}

#[test]
fn a_stdio_server_gets_none_of_our_credentials_unless_it_is_passed() {
    let job = Job::new();
    let line = format!("env >seen; exec {}", stdio::server());
    let seen = |flags: &[&str]| {
        let mut command = job.command(&[&["snapshot", "--stdio", &line], flags].concat());
        let names = [
            "MCP_CLIENT_SECRET",
            "CF_ACCESS_CLIENT_SECRET",
            "MINE",
            "THEIRS",
        ];
        Ran::of(command.envs(names.map(|name| (name, "made-up")))).expect(0, &[]);
        job.read("seen")
    };
    let without = seen(&["--token-env=MINE"]);
    assert!(without.contains("THEIRS=made-up"));
    for name in ["MCP_TOKEN", "MCP_WRITE_TOKEN", "_SECRET", "MINE"] {
        assert!(!without.contains(name), "{name}");
    }
    assert!(seen(&["--env=MCP_TOKEN"]).contains("MCP_TOKEN="));
}

#[test]
fn from_starts_a_server_with_a_clients_variables_and_no_shell() {
    let job = Job::new();
    fs::create_dir(job.path("app")).unwrap();
    job.write("app/keys", "\u{feff}FROM_A_FILE=yes\r\n");
    let script = format!("env >seen; echo \"$0\" >>seen; exec {}", stdio::server());
    let entry = json!({
        "command": "sh",
        "args": ["-c", script, "${WORD} $HOME; *"],
        "cwd": "${workspaceFolder}/app",
        "env": {"OWN": "${WORD}"},
        "envFile": "app/keys",
    });
    job.write(".mcp.json", json!({"servers": {"a": entry}}).to_string());
    let mut command = job.command(&["snapshot", "--from=.mcp.json"]);
    Ran::of(command.env("WORD", "a b")).expect(0, &[]);
    let seen = job.read("app/seen");
    for line in ["OWN=a b\n", "FROM_A_FILE=yes\n", "HOME=", "a b $HOME; *\n"] {
        assert!(seen.contains(line), "no {line} in {seen}");
    }
    assert!(!seen.contains("WORD=") && !seen.contains("MCP_"), "{seen}");
}

#[test]
fn a_config_file_refers_to_an_entry_whose_url_has_a_variable() {
    let job = Job::new();
    let entry = json!({"url": format!("{}?k=${{PLANTED}}", job.serve(&[]).url)});
    job.write(".mcp.json", json!({"servers": {"a": entry}}).to_string());
    let conform = |words: &[&str]| Ran::of(job.command(words).env("PLANTED", "made-up-key"));
    conform(&["init", "--write-config", "--from=.mcp.json"]).expect(0, &[]);
    assert!(!job.read("mcp-conform.toml").contains("made-up-key"));
    conform(&["check", "--case", CASE]).expect(0, &[]);
}
