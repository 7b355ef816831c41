use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::options::Source;
use crate::artifacts::Artifacts;
use crate::content::estimate_tokens;
use crate::section::Section;
use crate::terminal::{BOLD, count, one_line, pad};
use crate::{files, process};

#[derive(clap::Args)]
pub(crate) struct Build {
    #[command(flatten)]
    pub(super) source: Source,
    /// Where kv-bulk.json and meta.json go
    #[arg(long, value_name = "DIR", default_value = "artifacts")]
    out: PathBuf,
}

impl Build {
    pub(crate) fn run(&self) -> Result<()> {
        self.save(&self.compile()?)
    }

    pub(super) fn compile(&self) -> Result<Artifacts> {
        let folder = self.source.folder();
        files::ensure_outside(&self.out, folder)?;
        let sections = self.source.read()?.sections;
        Ok(Artifacts::new(sections, build_time()?, &revision(folder)))
    }

    pub(super) fn save(&self, artifacts: &Artifacts) -> Result<()> {
        let last = Artifacts::read(&self.out).ok();
        artifacts.write(&self.out)?;
        let before = last.as_ref().map_or(&[][..], Artifacts::sections);
        say!("{}", table(artifacts.sections(), before));
        say!(
            "Built {} into {}, content hash {:.12}.",
            count(artifacts.sections().len(), "section"),
            one_line(self.out.display()),
            artifacts.meta().content_hash
        );
        Ok(())
    }
}

fn table(sections: &[Section], before: &[Section]) -> String {
    let names = sections.iter().chain(before).map(|it| one_line(&it.name));
    let width = names.map(|name| console::measure_text_width(&name));
    let width = width.fold("section".len(), usize::max);
    let row = |name: &str, bytes: &dyn ToString, tokens: &dyn ToString, change: &str| {
        let (bytes, tokens) = (bytes.to_string(), tokens.to_string());
        let name = pad(&one_line(name), width);
        let row = format!("{name}  {bytes:>8}  {tokens:>8}  {change}");
        row.trim_end().to_owned()
    };

    let header = row("section", &"bytes", &"~tokens", "since the last build");
    let mut rows = vec![format!("{BOLD}{header}{BOLD:#}")];
    let mut before: BTreeMap<_, _> = before.iter().map(|it| (&it.name, &it.text)).collect();
    let (mut all_bytes, mut all_tokens) = (0, 0);
    for Section { name, text } in sections {
        let change = match before.remove(name) {
            None => "new",
            Some(old) if old == text => "unchanged",
            Some(_) => "changed",
        };
        let tokens = estimate_tokens(text);
        rows.push(row(name, &text.len(), &tokens, change));
        all_bytes += text.len();
        all_tokens += tokens;
    }
    rows.extend(before.keys().map(|name| row(name, &"-", &"-", "removed")));
    let total = row("total", &all_bytes, &all_tokens, "");
    rows.push(format!("{BOLD}{total}{BOLD:#}"));
    rows.join("\n")
}

fn build_time() -> Result<Timestamp> {
    let Some(epoch) = env::var_os("SOURCE_DATE_EPOCH").filter(|it| !it.is_empty()) else {
        return Ok(Timestamp::now());
    };
    let seconds = epoch.to_str().and_then(|it| it.parse::<u64>().ok());
    let time = seconds.and_then(|it| Timestamp::from_second(it.try_into().ok()?).ok());
    time.with_context(|| {
        format!("SOURCE_DATE_EPOCH is {epoch:?}; give whole seconds since 1970, such as 1767225600")
    })
}

/// The commit of the content's own repository, or else of the one around it.
fn revision(folder: &Path) -> String {
    let mut git = Command::new("git");
    git.args(["rev-parse", "--verify", "HEAD"])
        .current_dir(folder);
    match process::run("git", &mut git) {
        Ok(commit) => String::from_utf8_lossy(&commit).trim().to_owned(),
        Err(_) => "unknown".to_owned(),
    }
}
