//! A command as a script, for another program to start.

use std::ffi::OsStr;
use std::{io, iter};

use super::command::Command;

impl Command {
    /// For `/bin/sh`, to be run with no environment. It holds the command's secrets.
    pub(crate) fn as_script(&self) -> io::Result<String> {
        let command = self.prepare()?;
        let is_a_name = |name: &str| {
            !name.starts_with(|it: char| it.is_ascii_digit())
                && name
                    .chars()
                    .all(|it| it.is_ascii_alphanumeric() || it == '_')
        };
        let quote = |word: &OsStr| format!("'{}'", word.to_string_lossy().replace('\'', r"'\''"));
        let exports = command.get_envs().filter_map(|(name, value)| {
            let name = name.to_str().filter(|name| is_a_name(name))?;
            Some(format!("export {name}={}\n", quote(value?)))
        });
        let folder = command.get_current_dir().map(|it| quote(it.as_os_str()));
        let words = iter::once(command.get_program()).chain(command.get_args());
        Ok(format!(
            "cd {} || exit\n{}exec {}\n",
            folder.unwrap_or_default(),
            String::from_iter(exports),
            Vec::from_iter(words.map(quote)).join(" ")
        ))
    }
}
