//! The files that are not to be published, by whichever name or link they are reached.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use unicode_normalization::UnicodeNormalization;

use super::copies;
use super::decode::read_text;
use super::names::{self, Kind};
use super::page::Page;

const FILE: &str = ".contextignore";
/// Linux follows no more.
const MAX_LINKS: usize = 40;

/// Every `.contextignore` above the files that were asked about. Each has gitignore's syntax.
#[derive(Default)]
pub(crate) struct Ignored {
    by_folder: BTreeMap<PathBuf, Option<Rules>>,
    judged: BTreeSet<PathBuf>,
}

struct Rules {
    lines: Vec<String>,
    matcher: Gitignore,
}

impl Ignored {
    /// Why `path` must stay unread, if it or a file that it links to is hidden in any way.
    pub(crate) fn reason(&mut self, path: &Path) -> Result<Option<String>> {
        let is_let_through = self.verdict(path)? == Some(false);
        for (at, hop) in hops(path).iter().enumerate() {
            let mut what = self.describe(hop)?;
            // The rules of the link's folder hold for its target's name too, wherever that is.
            let namesake = path.with_file_name(hop.file_name().unwrap_or_default());
            if what.is_none() && at > 0 && !is_let_through && self.has(&namesake)? {
                what = Some(format!("named in a {FILE}"));
            }
            match what {
                Some(what) if at == 0 => return Ok(Some(format!("it is {what}"))),
                Some(what) => {
                    let target = hop.display();
                    return Ok(Some(format!("it links to {target}, which is {what}")));
                }
                None => {}
            }
        }
        Ok(None)
    }

    /// Whether a line leaves out this very name.
    pub(super) fn has(&mut self, path: &Path) -> Result<bool> {
        Ok(self.verdict(path)? == Some(true))
    }

    fn describe(&mut self, path: &Path) -> Result<Option<String>> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if matches!(names::classify(&name), Kind::Clutter) {
            return Ok(Some("a hidden file or a backup".to_owned()));
        }
        if copies::is_conflict_copy(&name) {
            return Ok(Some("a sync tool's conflict copy".to_owned()));
        }
        if let Some(is_ignored) = self.verdict(path)? {
            return Ok(is_ignored.then(|| format!("named in a {FILE}")));
        }
        let Some(original) = copies::original(&name) else {
            return Ok(None);
        };
        let original_path = path.with_file_name(&original);
        let is_private = Page::read(&original_path).is_ok_and(|it| it.private_mark().is_some());
        let what = format!("named like a copy of {original}, and that is not published");
        Ok((is_private || self.has(&original_path)?).then_some(what))
    }

    /// Whether `path` is left out, if there is a line for it. On each route to it the nearest
    /// file with such a line decides, and one route is enough to leave it out.
    fn verdict(&mut self, path: &Path) -> Result<Option<bool>> {
        let mut verdict = None;
        for route in routes(path) {
            for folder in route.ancestors().skip(1) {
                if !self.by_folder.contains_key(folder) {
                    self.by_folder.insert(folder.into(), Rules::read(folder)?);
                }
                let rules = self.by_folder[folder].as_ref();
                if let Some(found) = rules.and_then(|it| judge(&it.matcher, folder, &route)) {
                    verdict = verdict.max(Some(found));
                    break;
                }
            }
            self.judged.insert(route);
        }
        Ok(verdict)
    }

    /// A line that names one file and matches none has probably let that file through. Only the
    /// files in `content` and beside it are judged, since one further up serves other folders too.
    pub(super) fn idle_lines(&self, content: &Path) -> Vec<String> {
        let routes = routes(&content.join(FILE));
        let near = routes.iter().flat_map(|it| it.ancestors().skip(1).take(2));
        let mut warnings = Vec::new();
        for folder in BTreeSet::from_iter(near) {
            let rules = self.by_folder.get(folder).and_then(Option::as_ref);
            for (line, number) in rules.iter().flat_map(|it| &it.lines).zip(1..) {
                let is_name =
                    !line.is_empty() && !line.starts_with(['#', '!']) && !line.contains(['*', '?']);
                let is_used = |alone: Gitignore| {
                    folder.join(line.trim_start_matches('/')).exists()
                        || (self.judged.iter()).any(|it| judge(&alone, folder, it).is_some())
                };
                if is_name && !matcher(std::slice::from_ref(line)).is_ok_and(is_used) {
                    warnings.push(format!(
                        "{}, line {number}: \"{line}\" matches no file, so it leaves nothing out",
                        folder.join(FILE).display()
                    ));
                }
            }
        }
        warnings
    }
}

impl Rules {
    fn read(folder: &Path) -> Result<Option<Self>> {
        let file = folder.join(FILE);
        if file.symlink_metadata().is_err() {
            let misnamed = file.with_added_extension("txt");
            ensure!(
                !misnamed.exists(),
                "{} would leave nothing out; rename it to {FILE}",
                misnamed.display()
            );
            return Ok(None);
        }
        // In git, a line that is indented or starts with `./` matches nothing.
        let tidy = |line: &str| match line.trim().strip_prefix("./") {
            Some(rest) => format!("/{rest}").nfc().collect(),
            None => line.trim().nfc().collect(),
        };
        let lines: Vec<String> = read_text(&file)?.lines().map(tidy).collect();
        let matcher = matcher(&lines).with_context(|| format!("mend {}", file.display()))?;
        Ok(Some(Self { lines, matcher }))
    }
}

/// Case is ignored, so that a folder publishes the same files on every system.
fn matcher(lines: &[String]) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    builder.case_insensitive(true)?.allow_unclosed_class(false);
    for (line, number) in lines.iter().zip(1..) {
        let added = builder.add_line(None, line);
        added.with_context(|| format!("line {number}"))?;
    }
    Ok(builder.build()?)
}

/// Whether `path` is left out, if the rules of `folder` have a line for it or a folder above it.
fn judge(matcher: &Gitignore, folder: &Path, path: &Path) -> Option<bool> {
    let relative = path.strip_prefix(folder).ok()?;
    let relative: String = relative.to_string_lossy().nfc().collect();
    let verdict = matcher.matched_path_or_any_parents(relative, path.is_dir());
    (!verdict.is_none()).then(|| verdict.is_ignore())
}

/// `path` in its folder's real place, and in the place of the link to that folder.
fn routes(path: &Path) -> BTreeSet<PathBuf> {
    let path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolve = |kept: usize| {
        let above = path.ancestors().nth(kept)?;
        let below = path.strip_prefix(above).ok()?;
        let route = above.canonicalize().ok()?.join(below);
        (!below.starts_with("..")).then_some(route)
    };
    [1, 2].into_iter().filter_map(resolve).collect()
}

/// `path`, and then the target of each link on the way to the file.
fn hops(path: &Path) -> Vec<PathBuf> {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let all = std::iter::successors(Some(path.to_owned()), next);
    all.take(MAX_LINKS).collect()
}
