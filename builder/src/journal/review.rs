//! Stepping through notes in a terminal.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, anyhow, bail};
use console::{Key, Term};
use kernel_worker::keys::ListedEntry;

use super::marks::Marks;
use super::render::render;
use crate::content::Listing;
use crate::terminal::{self, BOLD, count, one_line};
use crate::{output, process};

const KEYS: &str = "[r]eviewed [s]kip [e]dit a section [b]ack [u]nmark [a]ll the rest [q]uit";

pub(crate) fn review(notes: &[ListedEntry], marks: &mut Marks, content: &Path) -> Result<()> {
    let mut edited = false;
    let mut at = 0;
    while let Some(note) = notes.get(at) {
        say!("{}", render(note, (at + 1, notes.len()), marks));
        match choose(KEYS, "rsebuaq")? {
            'r' => {
                marks.set([note.id.as_str()], true)?;
                at += 1;
            }
            's' => at += 1,
            'b' => at = at.saturating_sub(1),
            'u' => marks.set([note.id.as_str()], false)?,
            'e' => match edit_section(content) {
                Ok(opened) => edited |= opened,
                Err(error) => terminal::report(&error),
            },
            'a' => {
                let rest = &notes[at..];
                let question =
                    format!("Mark {} as reviewed? [y]es [n]o", count(rest.len(), "note"));
                if choose(&question, "yn")? == 'y' {
                    marks.set(rest.iter().map(|note| note.id.as_str()), true)?;
                    break;
                }
            }
            _ => break,
        }
    }
    let left = notes.iter().filter(|note| !marks.has(&note.id)).count();
    say!("\n{} reviewed, {left} left.", notes.len() - left);
    if edited {
        say!("To publish your edits, run `context-kernel push --remote`.");
    }
    Ok(())
}

/// Waits for one of `letters`. Ctrl-D picks the last, which is the way out.
fn choose(prompt: &str, letters: &str) -> Result<char> {
    output::print(format_args!("{BOLD}{prompt}{BOLD:#} "));
    loop {
        let letter = match Term::stdout().read_key()? {
            Key::Char('\u{4}') => letters.chars().last(),
            Key::Char(letter) => Some(letter.to_ascii_lowercase()),
            _ => None,
        };
        if let Some(letter) = letter.filter(|it| letters.contains(*it)) {
            say!("{letter}");
            return Ok(letter);
        }
    }
}

/// Opens an existing file and hands the editor nothing else: the owner writes the words.
fn edit_section(content: &Path) -> Result<bool> {
    let files = Listing::of(content)?.files;
    for ((name, _), number) in files.iter().zip(1..) {
        say!("{number:>4}  {}", one_line(name));
    }
    output::print(format_args!(
        "{BOLD}Which section? Its number or name, or Enter for none:{BOLD:#} "
    ));
    let answer = Term::stdout().read_line()?;
    let answer = answer.trim();
    if answer.is_empty() {
        return Ok(false);
    }
    let by_number = || files.get(answer.parse::<usize>().ok()?.checked_sub(1)?);
    let Some((_, path)) = by_number().or_else(|| files.iter().find(|it| it.0 == answer)) else {
        bail!("there is no section {answer}");
    };

    let chosen = ["VISUAL", "EDITOR"].map(|name| env::var(name).unwrap_or_default());
    let editor = chosen
        .iter()
        .find(|it| !it.trim().is_empty())
        .map_or("vi", String::as_str);
    // As in git, the setting is a shell command, such as `code --wait`.
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{editor} \"$1\""), "editor"]);
    shell
        .arg(std::path::absolute(path)?)
        .stdin(Stdio::inherit());
    shell.stdout(Stdio::inherit()).stderr(Stdio::inherit());
    process::run(editor, &mut shell)
        .map_err(|error| anyhow!("{error:#}; choose an editor with EDITOR"))?;
    Ok(true)
}
