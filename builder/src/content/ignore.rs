//! `.contextignore`: the files that are not to be published, in gitignore's syntax.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use unicode_normalization::UnicodeNormalization;

use super::read_text;

const FILE: &str = ".contextignore";

/// The rules of a content folder, and then those of the folder that holds it.
pub(super) struct Ignored(Vec<Rules>);

struct Rules {
    file: PathBuf,
    text: String,
    /// The way from the file's folder to the content.
    route: PathBuf,
    matcher: Gitignore,
}

impl Ignored {
    pub(super) fn of(content: &Path) -> Result<Self> {
        let mut all = Vec::from_iter(Rules::read(content, PathBuf::new())?);
        if let (Some(parent), Some(name)) = (content.parent(), content.file_name()) {
            all.extend(Rules::read(parent, name.into())?);
        }
        Ok(Self(all))
    }

    pub(super) fn has(&self, path: &Path) -> bool {
        let mut verdicts = self.0.iter().map(|it| it.judge(&it.matcher, path));
        verdicts.find_map(|it| it).unwrap_or(false)
    }

    /// A line that names one file and matches none has probably let that file through.
    pub(super) fn idle_lines(&self, paths: &[PathBuf]) -> Vec<String> {
        let mut warnings = Vec::new();
        for rules in &self.0 {
            for (line, number) in rules.text.lines().zip(1..) {
                let is_name = !line.trim().is_empty()
                    && !line.starts_with(['#', '!'])
                    && !line.contains(['*', '?']);
                let is_used = || {
                    let Ok(alone) = matcher(line) else {
                        return true;
                    };
                    paths.iter().any(|it| rules.judge(&alone, it).is_some())
                };
                if is_name && !is_used() {
                    warnings.push(format!(
                        "{}, line {number}: \"{line}\" matches no file, so it leaves nothing out",
                        rules.file.display()
                    ));
                }
            }
        }
        warnings
    }
}

impl Rules {
    fn read(folder: &Path, route: PathBuf) -> Result<Option<Self>> {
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
        let text: String = read_text(&file)?.nfc().collect();
        let matcher = matcher(&text).with_context(|| format!("mend {}", file.display()))?;
        Ok(Some(Self {
            file,
            text,
            route,
            matcher,
        }))
    }

    /// Whether `path` is left out, if `matcher` has a line for it.
    fn judge(&self, matcher: &Gitignore, path: &Path) -> Option<bool> {
        let relative = self.route.join(path.file_name()?);
        let relative: String = relative.to_string_lossy().nfc().collect();
        let verdict = matcher.matched(relative, path.is_dir());
        (!verdict.is_none()).then(|| verdict.is_ignore())
    }
}

/// Case is ignored, so that a folder publishes the same files on every system.
fn matcher(text: &str) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    builder.case_insensitive(true)?.allow_unclosed_class(false);
    for (line, number) in text.lines().zip(1..) {
        let added = builder.add_line(None, line);
        added.with_context(|| format!("line {number}"))?;
    }
    Ok(builder.build()?)
}
