//! Where the reports of a run go.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{self, Path, PathBuf};

use clap::ValueEnum;

use super::output::{cannot_write, create, print};
use crate::model::{Report, UsageError};

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Junit,
    #[value(alias = "md")]
    Markdown,
}

#[derive(clap::Args)]
pub(super) struct ReportOptions {
    /// Format of the report on standard output
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Also write a report to a file, as in junit=report.xml (repeatable)
    #[arg(long, value_name = "FORMAT=PATH", value_parser = report_file)]
    report: Vec<(Format, PathBuf)>,
    /// Let every risk block `check`, and every warning block `run`
    #[arg(long)]
    pub(super) strict: bool,
    /// Show every finding and every case
    #[arg(long, short)]
    verbose: bool,
    /// Show the server's content, in place of its length and hash
    #[arg(long)]
    pub(super) show_content: bool,
}

impl ReportOptions {
    pub(super) fn print(&self, report: &Report) {
        print(&self.render(report, self.format));
    }

    /// Opens every file now, so that a bad path does not cost a run.
    pub(super) fn open<'a>(
        &self,
        inputs: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<ReportFiles<'_>, UsageError> {
        let mut taken: Vec<_> = inputs.map(|path| identity(path)).collect();
        for (_, path) in &self.report {
            if taken.contains(&identity(path)) {
                return Err(cannot_write(
                    path,
                    "another option names that file. Give each report its own",
                ));
            }
            taken.push(identity(path));
        }
        let files = self
            .report
            .iter()
            .map(|(_, path)| create(path).map_err(|error| cannot_write(path, error)));
        Ok(ReportFiles {
            options: self,
            files: files.collect::<Result<_, _>>()?,
        })
    }

    fn render(&self, report: &Report, format: Format) -> String {
        match format {
            Format::Text => report.to_styled_text(self.verbose),
            Format::Json => report.to_json(),
            Format::Junit => report.to_junit(),
            Format::Markdown => report.to_markdown(),
        }
    }
}

/// The open files of `--report`, in the same order.
pub(super) struct ReportFiles<'o> {
    options: &'o ReportOptions,
    files: Vec<File>,
}

impl ReportFiles<'_> {
    /// Writes a stand-in to the files that can take it back, which a pipe cannot.
    pub(super) fn hold(&mut self, report: &Report) -> Result<(), UsageError> {
        self.write_where(report, is_regular)
    }

    pub(super) fn write(&mut self, report: &Report) -> Result<(), UsageError> {
        self.write_where(report, |_| true)
    }

    fn write_where(
        &mut self,
        report: &Report,
        is_chosen: fn(&File) -> bool,
    ) -> Result<(), UsageError> {
        for (file, (format, path)) in self.files.iter_mut().zip(&self.options.report) {
            if is_chosen(file) {
                let styled = self.options.render(report, *format);
                let plain = anstream::adapter::strip_str(&styled).to_string();
                overwrite(file, &plain).map_err(|error| cannot_write(path, error))?;
            }
        }
        Ok(())
    }
}

fn overwrite(file: &mut File, text: &str) -> io::Result<()> {
    if is_regular(file) {
        file.set_len(0)?;
        file.rewind()?;
    }
    file.write_all(text.as_bytes())
}

fn is_regular(file: &File) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.is_file())
}

fn identity(path: &Path) -> PathBuf {
    let resolved = fs::canonicalize(path).or_else(|_| path::absolute(path));
    resolved.unwrap_or_else(|_| path.to_owned())
}

fn report_file(text: &str) -> Result<(Format, PathBuf), String> {
    let parsed = text.split_once('=').and_then(|(format, path)| {
        let format = Format::from_str(format, true).ok()?;
        (!path.is_empty()).then(|| (format, path.into()))
    });
    parsed.ok_or_else(|| {
        "give text, json, junit or markdown and a path, as in junit=report.xml".into()
    })
}
