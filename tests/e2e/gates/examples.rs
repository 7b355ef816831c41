//! The examples of the guides, as the docs print them.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::{Job, Ran};

fn find(name: &str, folder: &Path) -> Option<PathBuf> {
    let mut entries = folder.read_dir().ok()?.map(|entry| entry.unwrap().path());
    entries.find_map(|path| {
        if path.ends_with(name) {
            Some(path)
        } else {
            find(name, &path)
        }
    })
}

/// The code blocks in one language, on the page of the docs that has this name.
pub(super) fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(find(page, &xtask::root().join("docs")).unwrap()).unwrap();
    let events: Vec<_> = Parser::new(&text).collect();
    let code = |pair: &[Event<'_>]| match pair {
        [
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(it))),
            Event::Text(code),
        ] if **it == *language => Some(code.to_string()),
        _ => None,
    };
    events.windows(2).filter_map(code).collect()
}

/// `cargo test` compiles the example.
#[test]
fn the_guide_shows_the_example_suite_whole() {
    let example = include_str!("../../../conformance/examples/greetings.rs");
    assert_eq!(blocks("writing-a-suite.md", "rust")[0], example);
}

mod evidence {
    use super::*;

    fn assert_follows_the_verdict(job: &Job, mut runner: Command) {
        let program = xtask::binary("mcp-conform").unwrap();
        let path = runner
            .get_envs()
            .find(|(name, _)| *name == "PATH")
            .and_then(|(_, path)| path)
            .unwrap();
        let path = env::join_paths(
            [program.parent().unwrap().to_owned()]
                .into_iter()
                .chain(env::split_paths(path)),
        );
        runner.env("PATH", path.unwrap()).current_dir(job.path(""));
        for (fault, code, words) in [
            ("none", 0, "passed"),
            ("indents", 1, "BREAKS mcp/stdio/one-line-each"),
        ] {
            let server =
                sdk_servers::as_shell(sdk_servers::python("stdio_mutants.py").unwrap().arg(fault));
            job.write(
                "mcp-conform.toml",
                format!("stdio = {server:?}\ncase = 'mcp/tools/list'\n"),
            );
            Ran::of(&mut runner).expect(code, &[words]);
        }
    }

    #[test]
    fn pytest() {
        xtask::setup("pinned").unwrap();
        let job = Job::new();
        job.write("test_server.py", &blocks("in-your-tests.md", "python")[0]);
        let mut python = xtask::tool(xtask::root().join(".tools/python/bin/python"));
        python
            .env("PYTHONPATH", xtask::root().join(".tools/pinned/pytest"))
            .args(["-m", "pytest"]);
        assert_follows_the_verdict(&job, python);
    }

    #[test]
    fn vitest() {
        let mut vitest = sdk_servers::pinned::npm_program("vitest").unwrap();
        let job = Job::new();
        job.write("server.test.mjs", &blocks("in-your-tests.md", "js")[0]);
        symlink(
            xtask::root().join(".tools/pinned/node_modules"),
            job.path("node_modules"),
        )
        .unwrap();
        vitest.args(["run", "--no-cache"]);
        assert_follows_the_verdict(&job, vitest);
    }
}
