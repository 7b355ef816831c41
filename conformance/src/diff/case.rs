//! `--snapshot`: the comparison as one more case, so that it is in every report and can be baselined.

use globset::{Glob, GlobSet};

use super::capture::listings;
use super::changes::{Change, Impact};
use super::compare::compare;
use super::snapshot::Snapshot;
use crate::engine::{Case, Effect, Runs, Suite, Target};
use crate::model::{Input, Outcome, Requirement, Stop, harm};

const MAX_CHANGES_SHOWN: usize = 12;

const COMPATIBLE: Case = Case {
    id: "snapshot/changes/compatible",
    requirement: Requirement::must("S1", "No change since the snapshot is breaking, or beyond classifying.").hurts(harm(
        "Clients, prompts and scripts that were written against the snapshot may stop working.",
        "Undo the change. If it is meant, take a new snapshot with `mcp-conform snapshot --output FILE`.",
    )),
    effect: Effect::Reads,
    run: |target| Box::pin(compatible(target)),
};

pub(crate) const SNAPSHOT: Suite =
    Suite::new("snapshot", Runs::OnNewestRevision, &[&[COMPATIBLE]], |_| {
        "your snapshot".into()
    })
    .needs(Input::Snapshot);

async fn compatible(target: &Target) -> Outcome {
    let config = target.config();
    let path = config
        .snapshot
        .as_ref()
        .ok_or_else(|| Stop::skip("needs --snapshot"))?;
    let old = match config
        .last_release
        .clone()
        .transpose()
        .map_err(Stop::Inconclusive)?
    {
        Some(json) => serde_json::from_str(&json).map_err(Stop::inconclusive)?,
        None => Snapshot::load(path).map_err(Stop::inconclusive)?,
    };
    // A server may list other things on another revision, so both are read on the same one.
    let same = target
        .spoken_revisions()
        .into_iter()
        .find(|it| it.as_str() == old.listed_on);
    let new = target
        .unrecorded()
        .on(same.unwrap_or(target.revision()), listings)
        .await?;
    let mut changes = compare(&old, &new);
    let globs: Result<Vec<_>, _> = config.ignore.iter().map(|glob| Glob::new(glob)).collect();
    changes.ignore(&globs.and_then(GlobSet::new).map_err(Stop::inconclusive)?);
    if changes.are_compatible() {
        return Ok(());
    }
    let stop = Stop::violation(
        format!("the changes since {}", path.display()),
        "only compatible ones",
        changes.tally(),
    );
    let line = |change: &Change| format!("{}: {}: {change}", change.impact.title(), change.subject);
    let mut lines = changes
        .list
        .iter()
        .filter(|change| change.impact != Impact::Compatible)
        .map(line);
    let stop = lines
        .by_ref()
        .take(MAX_CHANGES_SHOWN)
        .fold(stop, Stop::hint);
    Err(match lines.count() {
        0 => stop,
        more => stop.hint(format!("`diff` shows {more} more.")),
    })
}
