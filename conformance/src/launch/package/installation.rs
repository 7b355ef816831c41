//! From what `--package` names to a command that starts it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::obstacle::{Fault, Obstacle};
use super::source::Source;
use super::{Package, Project, Registry, Release, Workshop, npm, python};
use crate::launch::Command;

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

impl Installation {
    pub(crate) fn home(&self) -> PathBuf {
        self.folder.join(HOME)
    }

    pub(crate) fn working_folder(&self) -> PathBuf {
        self.folder.join(WORK)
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
            let folder = below.iter().fold(home.clone(), |path, it| path.join(it));
            fs::create_dir_all(&folder).map_err(|error| error.to_string())?;
            command = command.set(name, &folder.to_string_lossy());
        }
        Ok(command)
    }
}
