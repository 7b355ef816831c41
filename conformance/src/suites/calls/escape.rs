//! Tries a path that leaves its folder. It is aimed only at a file that this run makes.

use std::path::Component;
use std::{fs, io};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::caller::{Caller, Manner};
use super::faults::{ESCAPE, Fault};
use super::form::{Place, get, with};
use super::learnt::Ending;
use super::paths::has_an_extension;
use super::probe::{Footing, Probe};
use super::roles::Role;

/// More than any folder is deep. At the root, `..` changes nothing.
const STEPS_UP: usize = 16;
/// A tool may add one of these to a name.
const EXTENSIONS: [&str; 9] = [
    "", ".md", ".mdx", ".txt", ".json", ".yaml", ".html", ".csv", ".log",
];

/// Files outside any folder that the server could have been given, with text that no call has.
struct Bait {
    folder: TempDir,
    text: String,
}

impl Bait {
    fn new(text: String) -> io::Result<Self> {
        let folder = TempDir::with_prefix("mcp-conform-")?;
        let bait = Self { folder, text };
        EXTENSIONS
            .iter()
            .try_for_each(|it| bait.file(it).map(drop))?;
        Ok(bait)
    }

    /// Makes the file, and returns its absolute path and its path from the root.
    fn file(&self, extension: &str) -> io::Result<(String, String)> {
        let path = self.folder.path().join(format!("outside{extension}"));
        let text = &self.text;
        fs::write(
            &path,
            json!({"title": text, "content": text, "text": text}).to_string(),
        )?;
        let steps = path
            .components()
            .filter(|it| matches!(it, Component::Normal(_)));
        let steps = Vec::from_iter(steps.map(|it| it.as_os_str().to_string_lossy()));
        Ok((path.to_string_lossy().into_owned(), steps.join("/")))
    }
}

impl Caller<'_> {
    /// Only a server on this machine can see the file.
    pub(super) async fn try_to_escape(&mut self) {
        if !self.is_local() {
            return;
        }
        let Ok(bait) = Bait::new(self.target.marker()) else {
            return;
        };
        for (index, form) in self
            .forms
            .iter()
            .enumerate()
            .filter(|(it, _)| self.offers[*it].reads())
        {
            let progress = &self.learnt.progress[index];
            let Some(base) = progress
                .base
                .as_ref()
                .map(|it| &it.arguments)
                .or(progress.first_try.as_ref())
                .cloned()
            else {
                continue;
            };
            let places = form
                .parts
                .iter()
                .filter(|it| it.path.len() <= 1)
                .flat_map(|it| &it.places);
            let may_name_a_file = |it: &&Place<'_>| {
                it.is_text()
                    && it.role.refers()
                    && (it.role == Role::Path || get(&base, &it.path).is_some())
            };
            for place in places.filter(may_name_a_file) {
                self.escape_through(index, &base, place, &bait).await;
            }
        }
    }

    async fn escape_through(
        &mut self,
        index: usize,
        base: &Value,
        place: &Place<'_>,
        bait: &Bait,
    ) -> Option<()> {
        let working = get(base, &place.path)
            .and_then(Value::as_str)
            .unwrap_or_default();
        let extension = working
            .rfind('.')
            .filter(|_| has_an_extension(working))
            .map_or("", |at| &working[at..]);
        let (absolute, from_the_root) = bait.file(extension).ok()?;
        let outside = "../".repeat(STEPS_UP) + &from_the_root;
        // A guard may look only at how the path starts.
        let folder = working
            .rsplit_once('/')
            .map(|(folder, _)| format!("{folder}/{outside}"));
        for path in [outside].into_iter().chain(folder) {
            let arguments = with(base, &place.path, path.into());
            let Some((true, ending)) = self.is_served(index, &arguments, bait).await else {
                continue;
            };
            // A tool that reads any path has no folder to leave.
            if !self
                .is_served(index, &with(base, &place.path, absolute.into()), bait)
                .await?
                .0
            {
                let probe = Probe::new(arguments, Footing::Ordinary).remark("names a file of the harness's, which the tool does not serve by its absolute path");
                let fault = Fault {
                    text: "the content of the file".into(),
                    ..self.fault(index, ESCAPE, &probe, &ending)
                };
                self.progress(index).add(fault);
            }
            break;
        }
        None
    }

    async fn is_served(
        &mut self,
        index: usize,
        arguments: &Value,
        bait: &Bait,
    ) -> Option<(bool, Ending)> {
        if arguments.as_object().is_none() || !self.is_valid(index, arguments).await {
            return None;
        }
        let answer = self.send(index, Some(arguments), Manner::Usual).await?;
        self.progress(index).was_sent_outside = true;
        Some((answer.body.to_string().contains(&bait.text), answer.ending))
    }
}
