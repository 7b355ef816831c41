//! What a push does, apart from doing it.

use std::collections::BTreeSet;

use kernel_worker::keys;

use crate::artifacts::{Artifacts, Pair};

/// One bulk operation. KV applies its keys in any order, and a failure may leave any part done.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Put(Vec<Pair>),
    Delete(Vec<String>),
}

impl Step {
    pub(crate) fn keys(&self) -> Vec<String> {
        match self {
            Self::Put(pairs) => pairs.iter().map(|pair| pair.key.clone()).collect(),
            Self::Delete(keys) => keys.clone(),
        }
    }
}

/// The steps that make a namespace with `existing_keys` serve exactly `artifacts`.
///
/// Each step must succeed before the next starts. New text goes in before old sections go, so
/// a renamed section is never absent. The meta is last, so it never announces a build that is
/// only partly there. Nothing depends on the stored values, so after an interruption a new plan
/// finishes the job. Only section keys are ever deleted.
pub fn plan(artifacts: &Artifacts, existing_keys: &[String]) -> Vec<Step> {
    let kept: BTreeSet<_> = artifacts.sections().iter().map(|it| &*it.name).collect();
    let is_stale = |key: &&String| keys::section_of_key(key).is_some_and(|it| !kept.contains(it));
    let stale: BTreeSet<_> = existing_keys.iter().filter(is_stale).cloned().collect();

    let mut steps = vec![Step::Put(artifacts.text_pairs())];
    if !stale.is_empty() {
        steps.push(Step::Delete(stale.into_iter().collect()));
    }
    steps.push(Step::Put(vec![artifacts.meta_pair()]));
    steps
}
