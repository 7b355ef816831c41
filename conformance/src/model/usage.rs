//! Mistakes in how the harness was called.

/// A mistake in how the harness was called. The message names the cause and the cure.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub(crate) String);

/// The known name that a misspelt one most likely stands for.
pub(crate) fn nearest<'a>(
    wanted: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    known
        .into_iter()
        .min_by_key(|name| strsim::damerau_levenshtein(wanted, name))
}
