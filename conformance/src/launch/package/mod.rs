//! `--package`: a release that is packed as publishing would, installed as `npx` or `uvx` would,
//! and started as a client would.

mod npm;
mod project;
mod python;
mod release;
mod source;
mod tool;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

pub(crate) use self::project::Project;
pub(crate) use self::release::{Dependency, Release};
use self::source::Source;
pub(crate) use self::source::{Package, Registry};
pub(crate) use self::tool::Workshop;
use super::Command;

/// What came of installing a package.
pub(crate) struct Installation {
    pub(crate) registry: Registry,
    pub(crate) is_published: bool,
    pub(crate) arguments: Vec<String>,
    /// The checkout that it was made from, if that is at hand.
    pub(crate) project: Option<Project>,
    pub(crate) release: Option<Release>,
    /// Why no user could start it, if that is plain before it is started.
    pub(crate) fault: Option<Fault>,
    /// The temporary folder that holds all of it.
    pub(crate) folder: PathBuf,
}

#[derive(Clone)]
pub(crate) struct Fault {
    pub(crate) is_in_the_command: bool,
    pub(crate) what: String,
    pub(crate) hint: Option<String>,
}

/// Why a package cannot be started.
enum Obstacle {
    /// Every user would meet it.
    Fault(Fault),
    /// It lies with this machine, the checkout or the command line. The text has the cure.
    Ours(String),
}

impl From<String> for Obstacle {
    fn from(why: String) -> Self {
        Self::Ours(why)
    }
}

impl Obstacle {
    fn not_installed(what: String, hint: Option<&str>) -> Self {
        Self::Fault(Fault {
            is_in_the_command: false,
            what,
            hint: hint.map(str::to_owned),
        })
    }

    fn no_command(what: String, hint: String) -> Self {
        Self::Fault(Fault {
            is_in_the_command: true,
            what,
            hint: Some(hint),
        })
    }
}

impl Package {
    /// Also returns the server's command, which has the variables that `template` passes. The error
    /// says why nothing can be told of the package.
    pub(crate) async fn install(
        &self,
        workshop: &Workshop<'_>,
        template: Option<&Command>,
    ) -> Result<(Installation, Command), String> {
        let registry = self.registry;
        let (project, what) = match &self.source {
            Source::Project(folder) => {
                let project = Project::at(folder, registry);
                let packed = match registry {
                    Registry::Npm => npm::pack(workshop, &project).await?,
                    Registry::Pypi => python::build(workshop, &project).await?,
                };
                (Some(project), packed.to_string_lossy().into_owned())
            }
            Source::File(path) => (None, path.to_string_lossy().into_owned()),
            Source::Published { name, version } => (None, registry.requirement(name, version)),
        };
        let installed = match registry {
            Registry::Npm => npm::install(workshop, self, &what).await,
            Registry::Pypi => python::install(workshop, self, &what).await,
        };
        let mut installation = Installation {
            registry,
            is_published: matches!(self.source, Source::Published { .. }),
            arguments: self.arguments.clone(),
            project,
            release: None,
            fault: None,
            folder: workshop.folder.to_owned(),
        };
        let command = installed.and_then(|release| {
            let project = installation.project.take();
            installation.project = project.or_else(|| Project::here(registry, &release.name));
            let release = installation.release.insert(release);
            let program = release.program(self.bin.as_deref(), installation.project.as_ref())?;
            self.command(program, release, installation.project.as_ref(), workshop)
        });
        let command = match command {
            Ok(command) => command,
            Err(Obstacle::Ours(why)) => return Err(why),
            Err(Obstacle::Fault(fault)) => {
                let command = Command::impossible(&fault.what);
                installation.fault = Some(fault);
                command
            }
        };
        let release = installation.release.as_ref();
        let release = release.map(|it| format!(" ({} {})", it.name, it.version));
        let command = command.shown_as(format!("{}{}", self.named, release.unwrap_or_default()));
        Ok((installation, command.with_the_variables_of(template)))
    }

    fn command(
        &self,
        program: &Path,
        release: &Release,
        project: Option<&Project>,
        workshop: &Workshop<'_>,
    ) -> Result<Command, Obstacle> {
        let [home, work] = [workshop.subfolder(HOME)?, workshop.subfolder(WORK)?];
        // `npm run` and an active virtual environment put the checkout's programs on the path.
        let is_the_checkouts = |folder: &PathBuf| {
            let is_in = |project: &Project| {
                let folders = [".venv", "venv"].map(|name| project.folder.join(name));
                folders.iter().any(|it| folder.starts_with(it))
            };
            folder.ends_with("node_modules/.bin") || project.is_some_and(is_in)
        };
        let users = env::var_os("PATH").unwrap_or_default();
        let users = env::split_paths(&users).filter(|folder| !is_the_checkouts(folder));
        let path = env::join_paths(release.path.iter().cloned().chain(users));
        let path: OsString = path.map_err(|error| error.to_string())?;

        let program = program.to_string_lossy().into_owned();
        let mut command = Command::arguments([program].iter().chain(&self.arguments))
            .like_a_client()
            .in_folder(work)
            .set("PATH", &path.to_string_lossy());
        for (name, below) in HOME_VARIABLES {
            let folder = Iterator::fold(below.iter(), home.clone(), |path, it| path.join(it));
            fs::create_dir_all(&folder).map_err(|error| error.to_string())?;
            command = command.set(name, &folder.to_string_lossy());
        }
        Ok(command)
    }
}

/// The server's home and its working folder, in the temporary folder.
const HOME: &str = "home";
const WORK: &str = "work";
const HOME_VARIABLES: &[(&str, &[&str])] = if cfg!(windows) {
    &[
        ("USERPROFILE", &[]),
        ("APPDATA", &["AppData", "Roaming"]),
        ("LOCALAPPDATA", &["AppData", "Local"]),
    ]
} else {
    &[("HOME", &[])]
};

impl Installation {
    pub(crate) fn home(&self) -> PathBuf {
        self.folder.join(HOME)
    }

    pub(crate) fn working_folder(&self) -> PathBuf {
        self.folder.join(WORK)
    }
}

/// The entries of a folder, in order. One that cannot be read has none.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// A manifest or a lock file. One that cannot be read is empty, and its own tool will say why.
fn read(path: &Path) -> String {
    let bytes = fs::read(path).unwrap_or_default();
    encoding_rs::UTF_8.decode(&bytes).0.into_owned()
}

fn read_json(path: &Path) -> serde_json::Value {
    serde_json::from_str(&read(path)).unwrap_or_default()
}

fn read_toml(path: &Path) -> serde_json::Value {
    toml::from_str(&read(path)).unwrap_or_default()
}
