//! Why a module or a file is not there, from what the project has and the package lacks.

use std::env;
use std::path::{Path, PathBuf};

use super::moved;
use super::scene::{Failure, Scene, Step};
use crate::launch::{Installation, Project, Registry, Release, real};
use crate::suites::checks::errors::LastWords;

/// In the names of a user's own files, which no package should hold.
const PRIVATE: [&str; 4] = ["credential", "secret", "token", ".pem"];

pub(super) fn module(scene: &Scene<'_>, name: &str, words: &LastWords) -> Failure {
    let is_a_path = name.starts_with('.') || Path::new(name).is_absolute();
    let importer = words.importer.as_deref().map(Path::new);
    let path = importer
        .and_then(Path::parent)
        .unwrap_or(Path::new(""))
        .join(name);
    if let Some(why) = is_a_path.then(|| not_built(scene, &path)).flatten() {
        return Failure::Excused(why);
    }
    let Some(release) = scene.installation.and_then(|it| it.release.as_ref()) else {
        return scene.fault(Step::Modules, []);
    };
    let hint = match release.registry {
        Registry::Npm if is_a_path => not_shipped(scene, release, &path),
        Registry::Npm => undeclared_for_npm(release, name, importer),
        Registry::Pypi => {
            let path = release.root.join(name.replace('.', "/"));
            let places = [path.with_extension("py"), path];
            let shipped = places.iter().find_map(|it| not_shipped(scene, release, it));
            if shipped.is_none() && words.is_at_the_entry_point {
                let hint = "The entry point under [project.scripts] names a module or a function that does not exist.";
                return scene.fault(Step::Command, [hint.into()]);
            }
            shipped.or_else(|| undeclared_for_python(scene, release, name))
        }
    };
    match hint {
        Some(hint) => scene.fault(Step::Modules, [hint]),
        None => scene.fault(Step::Modules, moved::hints(scene)),
    }
}

/// `None` if the project and the package do not explain it.
pub(super) fn file(scene: &Scene<'_>, path: &Path) -> Option<Failure> {
    let name = path.file_name()?.to_string_lossy();
    let release = scene.installation.and_then(|it| it.release.as_ref());
    let is_the_packages = release.is_some_and(|it| path.starts_with(&it.root));
    if name.starts_with(".env") || (!is_the_packages && PRIVATE.iter().any(|it| name.contains(it)))
    {
        return Some(scene.excuse(&format!("It needs a `{name}` of the user's own")));
    }
    let installation = scene.installation?;
    let is_given = |word: &String| word.ends_with(&*name);
    if installation.arguments.iter().any(is_given) {
        return Some(
            scene
                .excuse("It starts in an empty folder, so give absolute paths to files that exist"),
        );
    }
    let release = release?;
    let hint = match relative(installation, path) {
        Some(path) => {
            let is_shipped = release.registry == Registry::Npm && release.root.join(path).exists();
            let is_known = is_shipped || scene.project().is_some_and(|it| it.find(path).is_some());
            is_known.then(|| by_a_relative_path(path))?
        }
        None => match not_built(scene, path) {
            Some(why) => return Some(Failure::Excused(why)),
            None => not_shipped(scene, release, path)?,
        },
    };
    Some(scene.fault(Step::Files, [hint]))
}

/// For a crash on a file that the project does not have either.
pub(super) fn unknown_file(scene: &Scene<'_>, path: &Path) -> Failure {
    let hint = scene.installation.and_then(|installation| {
        let in_the_home = path.strip_prefix(installation.home()).ok();
        let in_the_home = in_the_home.map(|it| {
            format!(
                "It expects `~/{}`, which a new user does not have.",
                it.display()
            )
        });
        in_the_home.or_else(|| relative(installation, path).map(by_a_relative_path))
    });
    scene.fault(Step::Files, hint)
}

/// `path` from the working folder, if it is in that.
fn relative<'p>(installation: &Installation, path: &'p Path) -> Option<&'p Path> {
    let inside = path.strip_prefix(installation.working_folder()).ok();
    inside.or(path.is_relative().then_some(path))
}

fn by_a_relative_path(path: &Path) -> String {
    format!(
        "It looks for `{}` in the working folder, and a client starts it in another folder than its own.",
        path.display()
    )
}

/// With no package, the project is the current folder.
fn not_built(scene: &Scene<'_>, path: &Path) -> Option<String> {
    let path = without_dots(path);
    let Some(installation) = scene.installation else {
        let here = real(&env::current_dir().ok()?);
        return Project::at(&here, Registry::Npm).is_not_built(path.strip_prefix(&here).ok()?);
    };
    let inside = path
        .strip_prefix(&installation.release.as_ref()?.root)
        .ok()?;
    scene
        .project()
        .filter(|_| !installation.is_published)?
        .is_not_built(inside)
}

fn not_shipped(scene: &Scene<'_>, release: &Release, path: &Path) -> Option<String> {
    let path = without_dots(path);
    if path.exists() || !path.starts_with(&scene.installation?.folder) {
        return None;
    }
    let inside = path.strip_prefix(&release.root).ok();
    let (cure, endings): (_, &[&str]) = match release.registry {
        // `require` supplies an extension.
        Registry::Npm => (
            "Add it to `files` in package.json.",
            &["", ".js", ".json", ".cjs"],
        ),
        Registry::Pypi => (
            "Have your build backend put it in the source distribution and the wheel.",
            &[""],
        ),
    };
    let project = scene.project()?;
    let found = endings.iter().find_map(|ending| {
        let with_ending = |path: &Path| PathBuf::from(format!("{}{ending}", path.display()));
        match inside {
            Some(_) if with_ending(&path).exists() => None,
            Some(inside) => project.has(&with_ending(inside)),
            None => project.find(&with_ending(&path)),
        }
    })?;
    Some(format!(
        "`{}` is in your project and not in the package. {cure}",
        found.display()
    ))
}

fn undeclared_for_npm(
    release: &Release,
    specifier: &str,
    importer: Option<&Path>,
) -> Option<String> {
    let parts = specifier
        .split('/')
        .take(if specifier.starts_with('@') { 2 } else { 1 });
    let name = Vec::from_iter(parts).join("/");
    if importer.is_some_and(|importer| !importer.starts_with(&release.root)) {
        return Some(format!(
            "One of your dependencies loads `{name}`, and does not bring it."
        ));
    }
    match release.dependencies.iter().find(|it| it.name == name) {
        None => Some(format!("`{name}` is not in your dependencies.")),
        Some(it) if it.range.starts_with("file:") || it.range.starts_with("link:") => {
            Some(format!(
                "`{name}` is `{}`, a folder that users do not have.",
                it.range
            ))
        }
        Some(it) => it
            .only_in
            .as_ref()
            .map(|place| format!("`{name}` is only in {place}.")),
    }
}

fn undeclared_for_python(scene: &Scene<'_>, release: &Release, module: &str) -> Option<String> {
    let top = module.split('.').next().unwrap_or(module);
    let folder = release.root.join(top);
    if folder.exists() || folder.with_extension("py").exists() {
        return None;
    }
    // A package's name often adds to its module's, as with `pyyaml` and `python-dotenv`.
    let provides = |name: &str| name.contains(&Registry::Pypi.normal(top));
    let mut extras = release.dependencies.iter().filter(|it| provides(&it.name));
    let for_development = scene.project().map(Project::development_dependencies);
    let place = match for_development.is_some_and(|names| names.iter().any(|it| provides(it))) {
        true => Some("your development dependencies"),
        false => extras.find_map(|it| it.only_in.as_deref()),
    };
    Some(match place {
        Some(place) => format!("`{top}` is only in {place}."),
        None => format!("None of your dependencies brings `{top}`."),
    })
}

/// `a/b/../c` as `a/c`. The file system cannot tell, since the file does not exist.
fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        match part.as_os_str() == ".." {
            true => drop(plain.pop()),
            false => plain.push(part),
        }
        plain
    })
}
