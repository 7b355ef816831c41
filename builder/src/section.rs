//! A section, and the full context that sections make.

use kernel_worker::keys;

/// The start of a line that every example section has.
const PLACEHOLDER: &str = "> Placeholder: this describes a made-up person.";

/// The published text of one file, under its name less the extension.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Section {
    pub name: String,
    pub text: String,
}

impl Section {
    /// Whether this is still one of the examples.
    pub fn is_placeholder(&self) -> bool {
        self.text.lines().any(|line| line.starts_with(PLACEHOLDER))
    }
}

pub(crate) fn full_context(sections: &[Section]) -> String {
    let texts: Vec<_> = sections.iter().map(|it| it.text.as_str()).collect();
    texts.join(keys::SECTION_SEPARATOR)
}
