//! Each module of the library uses only those that `lib.rs` declares before it.

use std::fs;
use std::path::{Path, PathBuf};

struct Source {
    path: PathBuf,
    /// The place of its module in `lib.rs`.
    layer: usize,
    /// Without comments, which may link to anything.
    code: String,
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn layers() -> Vec<String> {
    let lib = fs::read_to_string(root().join("lib.rs")).unwrap();
    let modules = lib.lines().filter_map(|line| {
        let line = line.trim_start_matches("pub ");
        line.strip_prefix("mod ")?.strip_suffix(';')
    });
    modules.map(str::to_owned).collect()
}

fn sources() -> Vec<Source> {
    let mut sources = Vec::new();
    for (layer, name) in layers().iter().enumerate() {
        let mut pending = vec![root().join(name), root().join(format!("{name}.rs"))];
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            } else if path.is_file() && path.extension().is_some_and(|it| it == "rs") {
                let text = fs::read_to_string(&path).unwrap();
                let lines = text.lines().filter(|line| !line.trim().starts_with("//"));
                let code = lines.collect::<Vec<_>>().join("\n");
                sources.push(Source { path, layer, code });
            }
        }
    }
    assert!(sources.len() > 50, "the sources were not found");
    sources
}

/// The word after each `prefix`.
fn words_after<'c>(code: &'c str, prefix: &'c str) -> impl Iterator<Item = &'c str> {
    let ends_a_word = |c: char| !c.is_alphanumeric() && c != '_';
    let rests = code.split(prefix).skip(1);
    rests.filter_map(move |rest| rest.split(ends_a_word).next())
}

#[test]
fn no_module_names_a_higher_layer() {
    let layers = layers();
    for Source { path, layer, code } in sources() {
        for name in words_after(&code, "crate::") {
            let is_allowed = layers[..=layer].iter().any(|lower| lower == name);
            assert!(is_allowed, "{} uses crate::{name}", path.display());
        }
        let depth = path.strip_prefix(root()).unwrap().components().count()
            - usize::from(path.ends_with("mod.rs"));
        let library = code.split("#[cfg(test)]").next().unwrap();
        let is_escape = library.contains(&"super::".repeat(depth));
        assert!(!is_escape, "{} leaves its layer by super::", path.display());
    }
}

/// Higher layers add methods to these types, and a call to one needs no import.
#[test]
fn no_module_calls_a_method_of_a_higher_layer() {
    let sources = sources();
    for kind in ["Target", "Report"] {
        let header = format!("impl {kind} {{");
        for definer in &sources {
            let blocks = definer.code.split(&header).skip(1);
            let blocks = blocks.filter_map(|rest| rest.split("\n}").next());
            for method in blocks.flat_map(|block| words_after(block, " fn ")) {
                for Source { path, code, .. } in
                    sources.iter().filter(|it| it.layer < definer.layer)
                {
                    let compact: String = code.split_whitespace().collect();
                    let is_called_on =
                        |receiver: &str| compact.contains(&format!("{receiver}.{method}("));
                    let is_called = is_called_on(&kind.to_lowercase())
                        || (code.contains(&header) && is_called_on("self"));
                    assert!(!is_called, "{} calls {kind}::{method}", path.display());
                }
            }
        }
    }
}

#[test]
fn no_case_softens_a_finding_where_list_and_explain_cannot_see_it() {
    let users = ["mcp", "suites"].map(|name| root().join(name));
    for Source { path, code, .. } in sources() {
        let is_hidden = users.iter().any(|user| path.starts_with(user))
            && words_after(&code, "only_warn").any(str::is_empty);
        assert!(!is_hidden, "{} calls only_warn", path.display());
    }
}
