//! Which cases `--suite` and `--case` ask for.

use globset::Glob;

use crate::engine::{Case, Suite};
use crate::model::{UsageError, nearest};

pub(crate) type Selected<'s> = Vec<(&'s Suite, &'static Case)>;

/// Every name and glob must match something, so that a typo cannot pass for a green run.
pub(crate) fn select<'s>(
    suites: &'s [Suite],
    names: &[String],
    globs: &[String],
) -> Result<Selected<'s>, UsageError> {
    let known = || suites.iter().map(|suite| suite.name);
    if let Some(name) = names
        .iter()
        .find(|name| !known().any(|known| known == *name))
    {
        let known: Vec<_> = known().collect();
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
    if globs.is_empty() {
        return Ok(cases);
    }

    let mut matchers = Vec::new();
    for glob in globs {
        // `kernel/auth` stands for the family.
        let pattern = format!("{{{0},{0}/*}}", glob.trim_end_matches('/'));
        let matcher = Glob::new(&pattern)
            .map_err(|error| UsageError(format!("{glob:?} is not a glob: {}", error.kind())))?;
        let matcher = matcher.compile_matcher();
        if !cases.iter().any(|(_, case)| matcher.is_match(case.id)) {
            return Err(no_such_case(glob, cases.iter().map(|(_, case)| case.id)));
        }
        matchers.push(matcher);
    }
    cases.retain(|(_, case)| matchers.iter().any(|matcher| matcher.is_match(case.id)));
    Ok(cases)
}

pub(crate) fn no_such_case<'a>(wanted: &str, ids: impl Iterator<Item = &'a str>) -> UsageError {
    let advice = nearest(wanted, ids).map(|id| format!(" The nearest is {id}."));
    UsageError(format!(
        "no case matches {wanted:?}.{} `list` shows them all",
        advice.unwrap_or_default()
    ))
}
