//! The front matter by which notes apps and site generators keep a file from being published.

use std::sync::LazyLock;

use regex::Regex;

use crate::markdown::Lines;

/// YAML's or TOML's. One that is never closed ends at the first blank line.
static FRONT_MATTER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?msx) \A \s* (?: --- | \+\+\+ ) [\ \t]*$
        (?: .*? ^[\ \t]* (?: --- | \+\+\+ | \.\.\. ) [\ \t]*$ | .*? (?: \n\n | \z ) )";
    Regex::new(pattern).expect("the pattern is valid")
});

/// A pattern, and not a parser, so that a mistake on another line cannot publish the file.
static MARK: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?imx) (?: ^ | [{,] ) [\s&&[^\n]]* ["']?
        (?: private                                  ["']? \s*[:=][\s\["'-]* (?: true | yes | y | on | 1 )
          | (?: (?:dg-)?publish | published | public ) ["']? \s*[:=][\s\["'-]* (?: false | no | n | off | 0 )
          | visibility                               ["']? \s*[:=][\s\["'-]* private )
        [\s"'\]]*? (?: [\#,;}] | $ )"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// The number of the line that marks `text` as private.
pub(super) fn marked_line(text: &str) -> Option<usize> {
    if !text.trim_start().starts_with(['-', '+']) {
        return None;
    }
    let front_matter = FRONT_MATTER.find(text)?.as_str();
    Some(Lines::of(front_matter).number(MARK.find(front_matter)?.start()))
}
