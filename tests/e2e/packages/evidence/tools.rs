//! Projects that are packed by other tools than npm and uv's own build backend.

use std::env;
use std::process::Command;

use xtask::output_of;

use super::{Author, NETWORK_SETTINGS, Npm, Python};
use crate::packages::Ran;

const FLAGS: [&str; 2] = ["--package=.", "--suite=package"];

/// With the public registry in place of the author's.
fn online(mut command: Command) -> Command {
    command
        .env_remove("npm_config_registry")
        .env_remove("UV_DEFAULT_INDEX");
    command.envs(
        NETWORK_SETTINGS
            .iter()
            .filter_map(|name| Some((name, env::var_os(name)?))),
    );
    command
}

/// `notes` is in a workspace with `shout`, which only the package manager can turn into a version.
fn rewrites_a_workspace(package: &str, files: &[(&'static str, &'static str)]) {
    let author = Author::new(Npm);
    let mut fetch = online(author.command("npm"));
    output_of(fetch.args(["install", "--prefix=../home", package])).unwrap();
    author.edit(&[
        ("../shout/package.json", "2.0.0", "1.0.0"),
        ("package.json", "^1.0.0", "workspace:*"),
        // Unlike the others, Bun ships a `bin` only if it is listed.
        ("package.json", "\"serve.js", "\"index.js\", \"serve.js"),
    ]);
    author.check(&FLAGS).expect(1, &["still says `workspace:`"]);

    author.edit(&[(
        "../package.json",
        "",
        r#"{"workspaces": ["notes", "shout"]}"#,
    )]);
    files
        .iter()
        .for_each(|(name, text)| author.edit(&[(name, "", text)]));
    let with_the_tool = |mut command: Command| {
        let path = command
            .get_envs()
            .find(|(name, _)| *name == "PATH")
            .unwrap()
            .1
            .unwrap();
        let path = format!(
            "{}:{}",
            author.path("home/node_modules/.bin").display(),
            path.display()
        );
        command.env("PATH", path);
        command
    };
    let name = ["pnpm", "yarn", "bun"]
        .into_iter()
        .find(|it| package.contains(it))
        .unwrap();
    output_of(
        with_the_tool(author.command(name))
            .arg("install")
            .current_dir(author.path("")),
    )
    .unwrap();
    Ran::checked(with_the_tool(author.harness(&[])), &FLAGS).expect(0, &[&format!("with {name}.")]);
}

#[test]
fn pnpm_rewrites_a_workspace() {
    rewrites_a_workspace(
        "pnpm@10.18.0",
        &[("../pnpm-workspace.yaml", "packages: [notes, shout]")],
    );
}

#[test]
fn yarn_rewrites_a_workspace() {
    rewrites_a_workspace("@yarnpkg/cli-dist@4.9.2", &[]);
}

#[test]
fn bun_rewrites_a_workspace() {
    rewrites_a_workspace("bun@1.3.0", &[]);
}

#[test]
fn setuptools_leaves_out_data_and_leaves_nothing_in_the_project() {
    let author = Author::new(Python);
    author.edit(&[
        ("pyproject.toml", "[\"uv_build\"]", "[\"setuptools\"]"),
        (
            "pyproject.toml",
            "\"uv_build\"",
            "\"setuptools.build_meta\"",
        ),
        // The public registry has another package of this name.
        ("pyproject.toml", "\"shout>=1.0,<2\"", ""),
        ("src/notes/main.py", "import shout", ""),
    ]);
    let before = author.files();
    let cause = "`src/notes/schema.sql` is in your project and not in the package";
    Ran::checked(online(author.harness(&[])), &FLAGS).expect(1, &[cause]);
    assert_eq!(author.files(), before);
}
