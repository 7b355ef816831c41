//! Each way in which a project works in its checkout and fails as a package.

use std::fs;

use serde_json::json;
use xtask::output_of;

use super::Language::{self, Npm, Python};
use super::{Author, Edit, Ran, witness};

const MAIN: &str = "src/notes/main.py";
const PYPROJECT: &str = "pyproject.toml";
const BACKEND: &str = "module-name = \"notes\"";

struct Fault {
    language: Language,
    edits: &'static [Edit],
    case: &'static str,
    cause: &'static str,
}

/// Declares a test of each fault, and its evidence: the checkout works, and a real client fails.
macro_rules! faults {
    ($($name:ident: $language:ident, $edits:expr => $case:literal, $cause:literal;)*) => {
        $(#[test]
        fn $name() {
            is_found(&Fault { language: $language, edits: &$edits, case: $case, cause: $cause });
        })*

        mod evidence {
            use super::*;

            $(#[test]
            fn $name() {
                is_real(&Fault { language: $language, edits: &$edits, case: $case, cause: $cause });
            })*
        }
    };
}

faults! {
    npm_file_is_not_shipped: Npm, [("package.json", ", \"schema.sql\"", "")]
        => "start/files", "`schema.sql` is in your project and not in the package";
    npm_module_is_not_shipped: Npm, [("package.json", "\"serve.js\", ", "")]
        => "start/modules", "`serve.js` is in your project and not in the package";
    npm_dependency_is_for_development: Npm, [("package.json", "\"dependencies", "\"devDependencies")]
        => "start/modules", "`shout` is only in devDependencies";
    npm_dependency_has_moved_on: Npm, [("package.json", "^1.0.0", ">=1.0.0")]
        => "start/no-crash", "Your lock file has shout 1.0.0, and users get 2.0.0";
    npm_dependency_is_not_published: Npm, [("package.json", "\"shout\":", "\"whisper\": \"1.0.0\", \"shout\":")]
        => "install/succeeds", "publish it first";
    npm_has_no_bin: Npm, [("package.json", "\"bin\"", "\"unused\"")]
        => "install/command", "the package has no command";
    npm_has_no_first_line: Npm, [("index.js", "#!/usr/bin/env node\n", "")]
        => "install/command", "`index.js` has no `#!` line";
    npm_entry_point_does_not_exist: Npm, [("package.json", "index.js", "cli.js")]
        => "install/command", "`cli.js`, which is not in the package";
    npm_exits_in_silence: Npm, [("index.js", "serve(text", "if (process.argv[1] === import.meta.filename) serve(text")]
        => "start/serves", "`process.argv[1]` is not its own path";
    npm_needs_its_own_folder: Npm, [("index.js", "new URL(\"schema.sql\", import.meta.url)", "\"schema.sql\"")]
        => "start/files", "It looks for `schema.sql` in the working folder";
    npm_writes_where_it_stands: Npm, [("index.js", "const schema", "fs.mkdirSync(\"logs\", { recursive: true });\nconst schema")]
        => "start/working-folder", "logs";

    python_file_is_not_shipped: Python, [(PYPROJECT, BACKEND, "module-name = \"notes\"\nsource-exclude = [\"*.sql\"]")]
        => "start/files", "`src/notes/schema.sql` is in your project and not in the package";
    python_module_is_not_shipped: Python, [(PYPROJECT, BACKEND, "module-name = \"notes\"\nwheel-exclude = [\"serve.py\"]")]
        => "start/modules", "`src/notes/serve.py` is in your project and not in the package";
    python_submodule_is_not_shipped: Python, [(PYPROJECT, BACKEND, "module-name = \"notes\"\nwheel-exclude = [\"serve.py\"]"), (MAIN, "from notes.serve import serve", "from notes import serve as module\nserve = module.serve")]
        => "start/modules", "`src/notes/serve.py` is in your project and not in the package";
    python_dependency_is_for_development: Python, [(PYPROJECT, "dependencies =", "\n[dependency-groups]\ndev =")]
        => "start/modules", "`shout` is only in your development dependencies";
    python_dependency_has_moved_on: Python, [(PYPROJECT, ",<2", "")]
        => "start/no-crash", "Your lock file has shout 1.0.0, and users get 2.0.0";
    python_dependency_is_not_published: Python, [(PYPROJECT, "\"shout", "\"whisper\", \"shout")]
        => "install/succeeds", "publish it first";
    python_has_no_script: Python, [(PYPROJECT, "notes-mcp = \"notes.main:main\"", "")]
        => "install/command", "the package has no command";
    python_entry_point_does_not_exist: Python, [(PYPROJECT, "main:main", "main:run")]
        => "install/command", "a function that does not exist";
    python_entry_point_is_never_awaited: Python, [(MAIN, "def main", "async def main"), (MAIN, "    main()", "    __import__(\"asyncio\").run(main())")]
        => "start/no-crash", "The entry point is an `async def`";
    python_exits_in_silence: Python, [(MAIN, "    serve(", "    if __name__ == \"__main__\": serve(")]
        => "start/serves", "nothing under `if __name__";
    python_needs_its_own_folder: Python, [(MAIN, "(__file__).with_name(\"", "(\"src/notes/")]
        => "start/files", "It looks for `src/notes/schema.sql` in the working folder";
    python_writes_where_it_stands: Python, [(MAIN, "    schema =", "    Path(\"logs\").mkdir(exist_ok=True)\n    schema =")]
        => "start/working-folder", "logs";
}

impl Fault {
    fn is_a_risk(&self) -> bool {
        self.case == "start/working-folder"
    }
}

fn is_found(fault: &Fault) {
    let author = Author::new(fault.language);
    if fault.cause.contains("lock file") {
        author.install();
    }
    author.edit(fault.edits);
    let ran = author.check(&["--package=.", "--suite=package", "--revision=2025-11-25"]);
    let ran = ran.expect(i32::from(!fault.is_a_risk()), &[fault.cause]);
    assert_eq!(ran.findings(), [format!("package/{}", fault.case)]);
}

fn is_real(fault: &Fault) {
    let author = Author::new(fault.language);
    author.install();
    author.edit(fault.edits);
    let (checkout, pack, server): (_, &[_], &[_]) = match fault.language {
        Npm => (
            "node index.js",
            &["npm", "pack", "--pack-destination=.."],
            &["npx", "--yes", "file:../notes-mcp-1.0.0.tgz"],
        ),
        Python => (
            ".venv/bin/python -m notes.main",
            &["uv", "build", "--out-dir=.."],
            &[
                "uvx",
                "--from=../notes_mcp-1.0.0-py3-none-any.whl",
                "notes-mcp",
            ],
        ),
    };
    Ran::checked(author.harness(&[]), &["--stdio", checkout]).expect(0, &[]);

    output_of(author.command(pack[0]).args(&pack[1..])).unwrap();
    let seen = author.witness(server);
    let steps = seen["failures"].as_array().unwrap().iter();
    let steps = Vec::from_iter(steps.map(|it| it["step"].as_str().unwrap()));
    assert_eq!(steps.is_empty(), fault.is_a_risk(), "{seen}");
    assert_eq!(author.path("user/logs").exists(), fault.is_a_risk());
}

impl Author {
    /// Has the official client start a server in an empty folder, with the author's registry.
    fn witness(&self, server: &[&str]) -> serde_json::Value {
        fs::create_dir(self.path("user")).unwrap();
        let mut node = self.command("node");
        let names = "npm_config_registry UV_FIND_LINKS UV_DEFAULT_INDEX UV_PYTHON";
        node.current_dir(self.path("user"))
            .env("WITNESS_ENV", names);
        witness(node, &json!([]), server)
    }
}
