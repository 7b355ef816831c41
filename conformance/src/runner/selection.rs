//! Which cases `--suite`, `--case` and `--exclude` ask for.

use globset::{Glob, GlobMatcher};

use crate::config::Config;
use crate::engine::{Case, Suite};
use crate::model::{UsageError, nearest};

type Selected<'s> = Vec<(&'s Suite, &'static Case)>;

/// Every name and glob must match something, so that a typo cannot pass for a green run.
pub(crate) struct Selection<'s> {
    pub(super) cases: Selected<'s>,
    /// One for each `--case`, in order.
    pub(super) globs: Vec<GlobMatcher>,
    excluded: Vec<GlobMatcher>,
}

impl<'s> Selection<'s> {
    pub(crate) fn new(suites: &'s [Suite], config: &Config) -> Result<Self, UsageError> {
        let (every_case, cases) = (
            select(suites, &[], &[])?,
            select(suites, &config.suites, &config.cases)?,
        );
        let selection = Self {
            globs: matchers(&config.cases, &cases)?,
            excluded: matchers(&config.exclude, &every_case)?,
            cases,
        };
        if selection
            .cases
            .iter()
            .all(|(_, case)| selection.excludes(case))
        {
            return Err(UsageError("--exclude leaves no case to run".into()));
        }
        Ok(selection)
    }

    pub(super) fn includes(&self, case: &Case) -> bool {
        self.cases.iter().any(|(_, chosen)| chosen.id == case.id)
    }

    pub(super) fn excludes(&self, case: &Case) -> bool {
        self.excluded.iter().any(|glob| glob.is_match(case.id))
    }
}

pub(crate) fn select<'s>(
    suites: &'s [Suite],
    names: &[String],
    globs: &[String],
) -> Result<Selected<'s>, UsageError> {
    let known: Vec<_> = suites.iter().map(|suite| suite.name).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(UsageError(format!(
            "there is no suite {name:?}. The suites are {}",
            known.join(", ")
        )));
    }
    let named = suites
        .iter()
        .filter(|suite| names.is_empty() || names.iter().any(|name| name == suite.name));
    let mut cases: Selected<'s> = named
        .flat_map(|suite| suite.cases().map(move |case| (suite, case)))
        .collect();
    let matchers = matchers(globs, &cases)?;
    cases
        .retain(|(_, case)| globs.is_empty() || matchers.iter().any(|glob| glob.is_match(case.id)));
    Ok(cases)
}

fn matchers(globs: &[String], cases: &Selected<'_>) -> Result<Vec<GlobMatcher>, UsageError> {
    let compile = |glob: &String| {
        // `kernel/auth` stands for the family.
        let pattern = format!("{{{0},{0}/*}}", glob.trim_end_matches('/'));
        let matcher = Glob::new(&pattern)
            .map_err(|error| UsageError(format!("{glob:?} is not a glob: {}", error.kind())))?
            .compile_matcher();
        if !cases.iter().any(|(_, case)| matcher.is_match(case.id)) {
            return Err(no_such_case(glob, cases.iter().map(|(_, case)| case.id)));
        }
        Ok(matcher)
    };
    globs.iter().map(compile).collect()
}

pub(crate) fn no_such_case<'a>(wanted: &str, ids: impl Iterator<Item = &'a str>) -> UsageError {
    let advice = nearest(wanted, ids).map(|id| format!(" The nearest is {id}."));
    UsageError(format!(
        "no case matches {wanted:?}.{} `list` shows them all",
        advice.unwrap_or_default()
    ))
}
