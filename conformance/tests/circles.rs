//! No files of the harness, or of the builder, import each other in a circle.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::Path;

use regex::Regex;

type Module = Vec<String>;

/// What a file names. A `pub use` only passes a name on, so it is kept apart.
#[derive(Default)]
struct File {
    uses: Vec<Module>,
    passes_on: BTreeMap<String, Module>,
}

/// `a::{b, c::d}` as `a::b` and `a::c::d`.
fn leaves(tree: &str) -> Vec<String> {
    let Some((start, rest)) = tree.split_once('{') else {
        return vec![tree.trim().to_owned()];
    };
    let mut depth = 0;
    let branches = rest.trim_end().strip_suffix('}').unwrap().split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    let leaves = branches.flat_map(leaves).filter(|leaf| !leaf.is_empty());
    leaves
        .map(|leaf| format!("{}{leaf}", start.trim()))
        .collect()
}

fn absolute(path: &str, from: &Module) -> Module {
    let mut module = from.clone();
    for word in path.split("::") {
        match word {
            "crate" => module.clear(),
            "super" => drop(module.pop()),
            "self" => {}
            name => module.push(name.to_owned()),
        }
    }
    module
}

fn read(folder: &Path, module: &Module, files: &mut BTreeMap<Module, File>) {
    let imports = Regex::new(r"(?m)^\s*(pub\S* )?use ([^;]+);").unwrap();
    let paths = Regex::new(r"\b\w+(::\w+)+").unwrap();
    // Comments may link to anything, a macro's paths are its user's, and tests may use anything.
    let ignored =
        Regex::new(r"(?ms)^\s*//.*?$|^macro_rules!.*?^\}|^#\[cfg\(test\)\]\nmod \w+ \{.*").unwrap();
    for path in folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let mut own = module.clone();
        own.extend((!["mod", "lib"].contains(&name)).then(|| name.to_owned()));
        if ["tests", "main", "snapshots"].contains(&name) {
            continue;
        } else if path.is_dir() {
            read(&path, &own, files);
        } else if path.extension().is_some_and(|it| it == "rs") {
            let code = ignored
                .replace_all(&fs::read_to_string(&path).unwrap(), "")
                .into_owned();
            let mut file = File::default();
            for import in imports.captures_iter(&code) {
                for leaf in leaves(&import[2]) {
                    let (path, alias) = leaf
                        .split_once(" as ")
                        .unwrap_or((&leaf, leaf.rsplit("::").next().unwrap()));
                    match import.get(1).is_some() || path.starts_with("self::") && name == "mod" {
                        true => drop(file.passes_on.insert(alias.into(), absolute(path, &own))),
                        false => file.uses.push(absolute(path, &own)),
                    }
                }
            }
            let body = imports.replace_all(&code, "");
            let words = BTreeSet::from_iter(body.split(|c: char| !c.is_alphanumeric() && c != '_'));
            let used = file.passes_on.iter().filter(|(name, _)| {
                words.contains(name.as_str()) && !body.contains(&format!("mod {name};"))
            });
            file.uses
                .extend(Vec::from_iter(used.map(|(_, path)| path.clone())));
            file.uses
                .extend(paths.find_iter(&body).map(|it| absolute(it.as_str(), &own)));
            files.insert(own, file);
        }
    }
}

/// The file that defines what `path` names.
fn definer(path: &Module, files: &BTreeMap<Module, File>) -> Option<Module> {
    let length = (0..=path.len())
        .rev()
        .find(|length| files.contains_key(&path[..*length]))?;
    let (module, rest) = path.split_at(length);
    match rest
        .first()
        .and_then(|name| files[module].passes_on.get(name))
    {
        Some(origin) if origin != path => definer(origin, files),
        _ => Some(module.to_vec()),
    }
}

/// For each file that is in a circle, the shortest one, unless that has been shown.
fn circles(folder: &str) -> Vec<String> {
    let mut files = BTreeMap::new();
    read(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join(folder),
        &Vec::new(),
        &mut files,
    );
    let imports = |(own, file): (&Module, &File)| {
        let others = file.uses.iter().filter_map(|path| definer(path, &files));
        (
            own.join("/"),
            BTreeSet::from_iter(others.filter(|it| it != own).map(|it| it.join("/"))),
        )
    };
    let graph: BTreeMap<_, _> = files.iter().map(imports).collect();
    assert!(
        graph.values().flatten().count() > files.len(),
        "the imports were not understood"
    );
    let shortest = |start: &String| {
        let (mut ways, mut seen) = (VecDeque::from([vec![start.clone()]]), BTreeSet::new());
        while let Some(way) = ways.pop_front() {
            for next in &graph[way.last()?] {
                if next == start {
                    return Some(way);
                } else if seen.insert(next) {
                    ways.push_back([&way[..], std::slice::from_ref(next)].concat());
                }
            }
        }
        None
    };
    let circles = graph.keys().filter_map(shortest);
    let by_members = circles.map(|way| (BTreeSet::from_iter(way.clone()), way.join(" > ")));
    BTreeMap::from_iter(by_members).into_values().collect()
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    for folder in ["src", "../builder/src"] {
        let circles = circles(folder);
        assert!(circles.is_empty(), "in {folder}: {circles:#?}");
    }
}
