//! What `--package` adds to packing, installing and checking by hand.

use std::fs;
use std::path::Path;

use anyhow::Result;
use xtask::{output_of, root, setup, tool};

use crate::programs::{Programs, Timed};
use crate::table::{Table, Target};

/// The scripts run in the project. `$1` is an empty folder, and `$2` the harness.
struct Language {
    name: &'static str,
    fixtures: &'static str,
    /// Packs the library that the project depends on.
    prepare: &'static str,
    /// The manifest, the range in it, and what points at the packed library instead.
    pin: [&'static str; 3],
    by_hand: &'static str,
}

const LANGUAGES: [Language; 2] = [
    Language {
        name: "npm",
        fixtures: "fixtures/packages/npm/.",
        prepare: "npm pack ../shout --pack-destination ..",
        pin: ["package.json", "^1.0.0", "file:FOLDER/shout-1.0.0.tgz"],
        by_hand: r#"npm pack --pack-destination "$1" &&
            npm install --prefix "$1" --no-audit --no-fund "$1"/*.tgz &&
            "$2" check --stdio "$1/node_modules/.bin/notes-mcp""#,
    },
    Language {
        name: "Python",
        fixtures: "fixtures/packages/python/.",
        prepare: "uv build --wheel --out-dir .. ../shout",
        pin: [
            "pyproject.toml",
            ">=1.0,<2",
            " @ file://FOLDER/shout-1.0.0-py3-none-any.whl",
        ],
        by_hand: r#"uv build --out-dir "$1" &&
            UV_TOOL_DIR="$1/tools" UV_TOOL_BIN_DIR="$1/bin" uv tool install "$1"/*.whl &&
            "$2" check --stdio "$1/bin/notes-mcp""#,
    },
];

/// The projects are tiny and need no network, so that any cost of the harness's own shows.
pub async fn against_by_hand(programs: &Programs, table: &mut Table) -> Result<()> {
    setup("uv")?;
    let harness = programs.binary("mcp-conform")?;
    for language in LANGUAGES {
        let folder = programs.folder()?;
        let project = folder.join("notes");
        output_of(
            tool("cp")
                .arg("-R")
                .arg(root().join(language.fixtures))
                .arg(&folder),
        )?;
        output_of(
            tool("sh")
                .args(["-c", language.prepare])
                .current_dir(&project),
        )?;
        let [manifest, range, packed] = language.pin;
        let packed = packed.replace("FOLDER", &folder.to_string_lossy());
        let text = fs::read_to_string(project.join(manifest))?.replace(range, &packed);
        fs::write(project.join(manifest), text)?;

        let sample = async |subject: usize| {
            let script = [r#""$2" check --package ."#, language.by_hand][subject];
            let empty = programs.folder()?;
            let args = [
                "-c",
                script,
                "sh",
                &empty.to_string_lossy(),
                &harness.to_string_lossy(),
            ];
            Ok([Timed::run(&project, Path::new("sh"), &args, &[0])?.millis])
        };
        let [[ours], [by_hand]] = table.interleave(sample).await?;
        let measure = format!(
            "`check --package` for {}, against pack, install and `check --stdio`",
            language.name
        );
        table.ratio(&measure, [ours, by_hand], "ms", Target::AtMost(1.2));
    }
    Ok(())
}
