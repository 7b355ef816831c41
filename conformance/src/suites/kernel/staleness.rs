//! The hashes tell the truth, and the server serves what was published.
//!
//! KV keys lag independently, so a mismatch counts only if it outlasts `--settle`.

use std::collections::BTreeMap;
use std::time::Duration;

use super::calls::{GET_META, read, string};
use super::served::{Section, Served, changed, listed_hashes, once_settled};
use crate::config::Artifacts;
use crate::engine::Target;
use crate::launch::{Command, Process};
use crate::model::{Input, Outcome, Prerequisite, Stop, all, expect, expect_eq};
use crate::suites::checks::consequences::STALE;
use crate::suites::checks::expect_hash;

const REPUBLISH_LIMIT: Duration = Duration::from_secs(300);
const NOT_PUBLISHED: &str = "Likely cause: the publish failed or never ran, or it went only to local KV (no --remote) or to another namespace.";
const LEFT_BEHIND: &str = "Likely cause: a section's file was deleted, but a bulk put removes no key. `context-kernel push` does.";

cases! {
    Reads:
    "kernel/staleness/section-hash" => once_settled(section_hash),
        must "S1": "Each listed hash is the SHA-256 of that section's text.",
        hurts(STALE);
    "kernel/staleness/content-hash" => once_settled(content_hash),
        must "S1": "`content_hash` is the SHA-256 of the full context.",
        hurts(STALE);
    "kernel/staleness/sections-in-context" => once_settled(sections_in_context),
        must "S2": "The full context holds the text of each listed section.",
        hurts(STALE);
    "kernel/staleness/section-order" => once_settled(section_order),
        must "S2": "The full context has its sections in file-name order.",
        hurts(STALE);
    "kernel/staleness/stable-hashes" => stable_hashes,
        must "S3": "Hashes stay the same from one read to the next.",
        hurts(STALE);
    "kernel/staleness/expected-sections" => against_build(expected_sections),
        must "S4": "The served sections are those of the local build.",
        hurts(STALE),
        needs(Input::Build);
    "kernel/staleness/expected-content-hash" => against_build(expected_content_hash),
        must "S4": "`content_hash` is that of the local build.",
        hurts(STALE),
        needs(Input::Build);

    Publishes:
    "kernel/staleness/republish" => republish,
        must "S3": "A republish changes the edited section's hash and `content_hash`, and no other.",
        hurts(STALE);
}

fn section_hash(target: &Target, served: &Served) -> Outcome {
    let checks = served.sections().prerequisite()?.iter().map(|section| {
        let computed = section.text_hash.clone().prerequisite()?;
        expect_hash(
            target,
            &format!("the listed hash of {}", section.name),
            &section.listed_hash,
            &computed,
        )
    });
    all(checks).map(drop)
}

fn content_hash(target: &Target, served: &Served) -> Outcome {
    let (reported, full) = (
        served.content_hash().prerequisite()?,
        served.full().prerequisite()?,
    );
    let outcome = expect_hash(target, "`content_hash`", reported, &full.hash);
    outcome.map_err(|stop| stop.hint("Likely cause: a publish stopped half way. Run it again."))
}

fn sections_in_context(_: &Target, served: &Served) -> Outcome {
    let lacks = &served.full().prerequisite()?.lacks;
    let outcome = expect_eq(
        "listed sections that the full context lacks",
        lacks.as_slice(),
        [""; 0],
    );
    outcome.map_err(|stop| stop.hint(LEFT_BEHIND))?;
    text_hashes(served).prerequisite().map(drop)
}

fn section_order(_: &Target, served: &Served) -> Outcome {
    if let Some(name) = &served.full().prerequisite()?.misplaced {
        return Err(Stop::violation(
            format!("section {name}"),
            "after the sections whose file names come first",
            "before one of them",
        ));
    }
    text_hashes(served).prerequisite().map(drop)
}

async fn stable_hashes(target: &Target) -> Outcome {
    let hashes = async || {
        let (sections, meta) = futures::join!(listed_hashes(target), async {
            read(GET_META).send(target).await?.json()
        });
        let mut hashes = BTreeMap::from_iter(sections?);
        hashes.insert(
            "content_hash".into(),
            string(&meta?, "content_hash")?.to_owned(),
        );
        Ok(hashes)
    };
    once_settled(target, |_, served| {
        served
            .content_hash()
            .and(served.sections())
            .map(drop)
            .prerequisite()
    })
    .await?;
    let two_reads_agree = async |_| {
        let (first, second): (Outcome<_>, Outcome<_>) = (hashes().await, hashes().await);
        let changed = changed(&first.prerequisite()?, &second.prerequisite()?);
        expect_eq("hashes that changed between two reads", changed, [""; 0])
    };
    target.settle(two_reads_agree).await
}

async fn republish(target: &Target) -> Outcome {
    let before = target.quietly(Served::read).await?;
    let (old_texts, old_content_hash) = (
        text_hashes(&before).prerequisite()?,
        before.content_hash().prerequisite()?,
    );
    run_command(
        target,
        target.config().republish.as_deref().unwrap_or_default(),
    )
    .await?;
    let shows_the_edit = async |_| {
        let after = Served::read(target).await?;
        let edited = changed(&old_texts, &text_hashes(&after)?);
        expect(!edited.is_empty(), "sections with new text", "one", "none")
            .map_err(|stop| stop.hint(NOT_PUBLISHED))?;
        expect_eq(
            "sections with a new hash",
            changed(&listed(&before)?, &listed(&after)?),
            edited,
        )?;
        expect(
            after.content_hash()? != old_content_hash,
            "`content_hash`",
            "a new one",
            "the old one",
        )
    };
    target.settle(shows_the_edit).await
}

async fn run_command(target: &Target, command: &str) -> Outcome {
    // Its output may hold content, so none of it is shown.
    let failed = |ending: String| {
        Stop::inconclusive(format!(
            "the --republish command {ending}. Run it by hand to see why"
        ))
    };
    let mut process = Process::start(&Command::shell(command), &target.run.scrubber)
        .map_err(|error| failed(format!("did not start: {error}")))?;
    let Ok(status) = tokio::time::timeout(REPUBLISH_LIMIT, process.exited()).await else {
        process.stop().await;
        return Err(failed(format!("took more than {REPUBLISH_LIMIT:?}")));
    };
    process.release();
    if status.success() {
        Ok(())
    } else {
        Err(failed(format!("ended with {status}")))
    }
}

async fn against_build(
    target: &Target,
    check: fn(&Target, &Served, &Artifacts) -> Outcome,
) -> Outcome {
    let build = target
        .config()
        .expect
        .as_ref()
        .ok_or_else(|| Stop::skip("needs --expect"))?;
    once_settled(target, |target, served| check(target, served, build)).await
}

fn expected_sections(_: &Target, served: &Served, build: &Artifacts) -> Outcome {
    let sections = match served.sections() {
        Err(Stop::Violation(_)) => &[],
        sections => sections?,
    };
    let mut hashes = BTreeMap::new();
    for Section {
        name, text_hash, ..
    } in sections
    {
        match text_hash {
            Err(stop @ Stop::Inconclusive(_)) => return Err(stop.clone()),
            hash => hashes.insert(name.clone(), hash.clone().unwrap_or_default()),
        };
    }
    let (mut differing, mut missing, mut extra) = (Vec::new(), Vec::new(), Vec::new());
    for name in changed(&build.sections, &hashes) {
        match (
            build.sections.contains_key(&name),
            hashes.contains_key(&name),
        ) {
            (true, true) => differing.push(name),
            (true, false) => missing.push(name),
            (false, _) => extra.push(name),
        }
    }
    let groups = [
        ("other text", &differing),
        ("not served", &missing),
        ("served but not in the build", &extra),
    ];
    let groups = groups.iter().filter(|(_, names)| !names.is_empty());
    let differences: Vec<_> = groups
        .map(|(how, names)| format!("{how}: {}", names.join(", ")))
        .collect();
    let hints = [
        (!differing.is_empty() || !missing.is_empty()).then_some(NOT_PUBLISHED),
        (!extra.is_empty()).then_some(LEFT_BEHIND),
    ];
    expect(
        differences.is_empty(),
        "sections that differ from the build",
        "none",
        differences.join("; "),
    )
    .map_err(|stop| hints.into_iter().flatten().fold(stop, Stop::hint))
}

fn expected_content_hash(target: &Target, served: &Served, build: &Artifacts) -> Outcome {
    let outcome = served
        .content_hash()
        .and_then(|reported| expect_hash(target, "`content_hash`", reported, &build.content_hash));
    outcome.map_err(|stop| stop.hint(NOT_PUBLISHED))
}

fn text_hashes(served: &Served) -> Outcome<BTreeMap<String, String>> {
    served
        .sections()?
        .iter()
        .map(|section| Ok((section.name.clone(), section.text_hash.clone()?)))
        .collect()
}

fn listed(served: &Served) -> Outcome<BTreeMap<String, String>> {
    Ok(served
        .sections()?
        .iter()
        .map(|section| (section.name.clone(), section.listed_hash.clone()))
        .collect())
}
