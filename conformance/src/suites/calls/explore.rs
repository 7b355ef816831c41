//! Makes the run's calls, once, for all the cases that judge them.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::{Value, json};

use super::caller::Caller;
use super::form::Form;
use super::gather;
use super::hosts::names_a_host;
use super::learnt::{Learnt, Progress};
use super::offer::{Consent, Gap, Offer, Rules, matcher};
use super::roles::Role;
use super::uri_template;
use super::writes::Writer;
use crate::engine::Target;
use crate::launch::Command;
use crate::mcp::{Feature, Listing, Session};
use crate::model::{Callable, Outcome, Prerequisite, Reach, Stop};
use crate::suites::checks::secrets::Secrets;

const MAX_RESOURCES: usize = 200;
const MAX_RESOURCES_READ: usize = 5;
const MAX_RESOURCE_BYTES: u64 = 1 << 20;
const MAX_FILES: usize = 50;
const MAX_COMPLETIONS: usize = 200;

pub(super) struct Explored {
    pub(super) offers: Rc<Vec<Offer>>,
    secrets: Rc<Secrets>,
    pub(super) learnt: Learnt,
}

/// What comes of the calls that only read.
pub(super) async fn reads(target: &Target) -> Outcome<Rc<Explored>> {
    target.once_for_good(read).await
}

async fn read(target: &Target) -> Outcome<Explored> {
    let (config, quiet) = (target.config(), target.unrecorded());
    let offers = target.quietly(offers).await?;
    let is_public = |text: &str| {
        offers
            .iter()
            .any(|it| it.description.contains(text) || it.schema.to_string().contains(text))
    };
    let secrets = Secrets::of(config, is_public);
    let forms = forms(target, &offers);
    let (readers, writers) = (
        offers.iter().filter(|it| it.reads()).count(),
        offers.iter().filter(|it| it.writes()).count(),
    );
    let max_calls = config.calls.max_calls;
    let for_writing = (max_calls.saturating_mul(writers) / (readers + writers).max(1))
        .max(writers.min(1) * max_calls / 2);
    let progress = vec![Progress::default(); offers.len()];
    let mut caller = Caller {
        target,
        offers: &offers,
        forms: &forms,
        secrets: &secrets,
        learnt: Learnt {
            progress,
            ..Learnt::default()
        },
        max_calls: max_calls - for_writing,
        has_written: false,
    };
    if readers > 0 {
        let session = quiet.session().await?;
        let uris = caller.learn_resources(&session).await;
        caller.learn_completions(&session).await;
        for folder in caller.named_folders() {
            caller.learnt.pool.add_root(&folder.to_string_lossy());
        }
        caller.search().await;
        if caller.has_open_readers()
            && (caller.read_resources(&session, &uris).await | caller.learn_files())
        {
            caller.search().await;
        }
        caller.try_to_escape().await;
        caller.vary().await;
        // A variation may have listed things that the first call did not.
        caller.search().await;
        caller.vary().await;
    }
    let learnt = caller.learnt;
    let explored = Explored {
        offers: Rc::new(offers),
        secrets: Rc::new(secrets),
        learnt,
    };
    explored.record(target);
    report_unused_flags(target, &explored.offers);
    Ok(explored)
}

/// The same, after the calls that may write and a second turn of those that only read.
pub(super) async fn writes(target: &Target) -> Outcome<Explored> {
    let before = reads(target).await?;
    let forms = forms(target, &before.offers);
    let mut caller = Caller {
        target,
        offers: &before.offers,
        forms: &forms,
        secrets: &before.secrets,
        learnt: before.learnt.clone(),
        max_calls: target.config().calls.max_calls,
        has_written: false,
    };
    caller.learnt.pool.start_writing();
    Writer::run(&mut caller).await;
    let explored = Explored {
        offers: Rc::clone(&before.offers),
        secrets: Rc::clone(&before.secrets),
        learnt: caller.learnt,
    };
    explored.record(target);
    Ok(explored)
}

fn forms<'o>(target: &Target, offers: &'o [Offer]) -> Vec<Form<'o>> {
    offers
        .iter()
        .map(|it| Form::new(it, &target.config().calls))
        .collect()
}

async fn offers(target: &Target) -> Outcome<Vec<Offer>> {
    let calls = &target.config().calls;
    let (rules, session) = (Rules::new(calls), target.session().await.prerequisite()?);
    let tools = match session.list(Feature::Tools).await {
        Err(Stop::Skip(_)) => Rc::default(),
        listing => listing.prerequisite()?,
    };
    let mut listings = vec![(Callable::Tool, tools)];
    if !calls.write_tools.is_empty() {
        // A server may show its write tools only to the token that can call them.
        let writer = super::caller::session(target, true).await.prerequisite()?;
        listings.extend(
            writer
                .list(Feature::Tools)
                .await
                .map(|it| (Callable::Tool, it)),
        );
    }
    for (kind, feature) in [
        (Callable::Prompt, Feature::Prompts),
        (Callable::Template, Feature::ResourceTemplates),
    ] {
        if calls.trust_hints() {
            listings.extend(session.list(feature).await.map(|it| (kind, it)));
        }
    }
    let mut seen = std::collections::HashSet::new();
    let all = listings
        .iter()
        .flat_map(|(kind, listing): &(_, Rc<Listing>)| {
            listing.items.iter().filter_map(|it| rules.offer(*kind, it))
        });
    Ok(all
        .filter(|it| seen.insert((it.kind, it.name.clone())))
        .collect())
}

/// A typo must not pass for a run that tried all that it was asked to.
fn report_unused_flags(target: &Target, offers: &[Offer]) {
    let calls = &target.config().calls;
    for (flag, globs) in calls.globs() {
        let is_unused = |glob: &&String| {
            matcher(glob).is_some_and(|glob| !offers.iter().any(|it| glob.is_match(&it.name)))
        };
        for glob in globs.iter().filter(is_unused) {
            let nearest = crate::model::nearest(glob, offers.iter().map(|it| it.name.as_str()));
            let advice = nearest
                .map(|it| format!(" The nearest is {it}."))
                .unwrap_or_default();
            let sentence = format!("{flag} {glob} matches no tool.{advice}");
            match flag {
                "--skip-tool" => target.run.note(sentence),
                _ => target.run.reached.leave_unmet(sentence),
            }
        }
    }
    let forms = forms(target, offers);
    let takes = |key: &str| {
        let mut all = offers.iter().zip(&forms);
        all.any(|(offer, form)| {
            form.places().any(|it| {
                (key == it.name && offer.reads()) || key == format!("{}.{}", offer.name, it.name)
            })
        })
    };
    for (key, _) in calls.values.iter().filter(|(key, _)| !takes(key)) {
        target.run.note(format!(
            "--value {key} was not used, since no tool that may get it has such an argument."
        ));
    }
}

impl Explored {
    pub(super) fn knows_a_secret(&self) -> bool {
        !self.secrets.is_empty()
    }

    /// Has the report say how far each tool was reached.
    fn record(&self, target: &Target) {
        let all = self.offers.iter().zip(&self.learnt.progress);
        let items = all.map(|(offer, progress)| {
            let gap = match &offer.consent {
                Consent::Withheld(gap) => Some(gap.clone()),
                _ if progress.is_answered => progress
                    .gap
                    .clone()
                    .filter(|gap| progress.is_closed || gap.is_a_limit()),
                _ if progress.gap.is_some() => progress.gap.clone(),
                _ if self.learnt.calls >= target.config().calls.max_calls => {
                    Some(Gap::new("not tried in full", "a higher --max-calls"))
                }
                _ => Some(Gap::new("not called", "")),
            };
            Reach {
                answered: progress.is_answered,
                calls: progress.calls,
                reason: gap.as_ref().map(|it| it.reason.clone()),
                flag: gap.and_then(|it| it.flag),
                ..Reach::new(offer.kind, &offer.name)
            }
        });
        target.run.reached.explore(items.collect());
    }
}

impl Caller<'_> {
    fn has_open_readers(&self) -> bool {
        let mut all = self.offers.iter().zip(&self.learnt.progress);
        all.any(|(offer, progress)| offer.reads() && !progress.is_answered)
    }

    /// Returns the URIs of those that are fit to be read.
    async fn learn_resources(&mut self, session: &Session<'_>) -> Vec<String> {
        let listing = session.list(Feature::Resources).await.unwrap_or_default();
        let resources = listing
            .items
            .iter()
            .take(MAX_RESOURCES)
            .filter_map(|it| Some((it["uri"].as_str()?, it)));
        let resources =
            Vec::from_iter(resources.filter(|(uri, _)| !self.target.run.scrubber.is_in(uri)));
        let (pool, uris) = (
            &mut self.learnt.pool,
            Vec::from_iter(resources.iter().map(|(uri, _)| *uri)),
        );
        for template in self
            .offers
            .iter()
            .filter(|it| it.kind == Callable::Template && it.reads())
        {
            for (variable, value) in uri_template::values_in(&template.name, &uris) {
                pool.learn_for(template, variable, value.into());
            }
        }
        for (uri, resource) in &resources {
            pool.learn_resource(uri, resource["name"].as_str().unwrap_or_default());
        }
        let is_small = |resource: &Value| {
            resource["size"]
                .as_u64()
                .is_none_or(|size| size <= MAX_RESOURCE_BYTES)
        };
        let readable = resources
            .iter()
            .filter(|(uri, it)| is_small(it) && !names_a_host(uri));
        readable
            .take(MAX_RESOURCES_READ)
            .map(|(uri, _)| (*uri).to_owned())
            .collect()
    }

    /// A resource may be the index that no tool is. Says whether any was read.
    async fn read_resources(&mut self, session: &Session<'_>, uris: &[String]) -> bool {
        for uri in uris {
            let result = session
                .call("resources/read", json!({"uri": uri}))
                .await
                .unwrap_or_default();
            let mut found = gather::in_result(&json!({"content": result["contents"]}));
            found.retain(|it| {
                it.value
                    .as_str()
                    .is_none_or(|text| !self.target.run.scrubber.is_in(text))
            });
            self.learnt
                .pool
                .learn(&Offer::of_a_resource(uri), found, None);
        }
        !uris.is_empty()
    }

    async fn learn_completions(&mut self, session: &Session<'_>) {
        let offers = self.offers.iter().zip(self.forms);
        let offers = offers.filter(|(it, _)| {
            it.kind != Callable::Tool && it.reads() && session.declares("completions")
        });
        let arguments =
            offers.flat_map(|(offer, form)| form.places().map(move |it| (offer, &it.name)));
        for (offer, name) in arguments.take(MAX_COMPLETIONS) {
            let reference = match offer.kind {
                Callable::Template => json!({"type": "ref/resource", "uri": offer.name}),
                _ => json!({"type": "ref/prompt", "name": offer.name}),
            };
            let params = json!({"ref": reference, "argument": {"name": name, "value": ""}});
            let result = session
                .call("completion/complete", params)
                .await
                .unwrap_or_default();
            for value in result["completion"]["values"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|it| it.is_string())
            {
                self.learnt.pool.learn_for(offer, name, value.clone());
            }
        }
    }

    /// A folder in the server's command line or in a `--value` is most likely the one that it serves.
    fn named_folders(&self) -> Vec<PathBuf> {
        let config = self.target.config();
        let words = Vec::from_iter(config.stdio.iter().flat_map(Command::words));
        let values = config.calls.values.iter().map(|(_, value)| value.as_str());
        let paths = words
            .iter()
            .map(|it| it.rsplit('=').next().unwrap_or(it))
            .chain(values);
        let folders = paths.filter(|it| *it != "/" && self.is_local() && Path::new(it).is_dir());
        folders
            .filter_map(|it| std::path::absolute(it).ok())
            .collect()
    }

    /// For a server that has no tool to list them, the first files in those folders, or else in
    /// the working folder, where it was started. Says whether a reader may want one.
    fn learn_files(&mut self) -> bool {
        let mut all = self
            .offers
            .iter()
            .zip(self.forms)
            .zip(&self.learnt.progress);
        let wants_one = all.any(|((offer, form), progress)| {
            offer.reads() && !progress.is_answered && form.places().any(|it| it.role == Role::Path)
        });
        let mut folders = self.named_folders();
        folders.extend(
            std::env::current_dir()
                .ok()
                .filter(|_| folders.is_empty() && self.target.is_over_stdio()),
        );
        for folder in folders.iter().filter(|_| wants_one) {
            let entries = folder
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .take(MAX_FILES);
            let is_small = |it: &DirEntry| {
                it.metadata()
                    .is_ok_and(|it| it.is_file() && it.len() <= MAX_RESOURCE_BYTES)
            };
            let mut names = Vec::from_iter(
                entries
                    .filter(is_small)
                    .map(|it| PathBuf::from(it.file_name())),
            );
            names.sort();
            let whole = names.iter().map(|name| folder.join(name));
            self.add_paths(
                [folder.clone()]
                    .into_iter()
                    .chain(whole)
                    .chain(names.clone()),
            );
        }
        wants_one
    }

    fn add_paths(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        let paths = paths
            .into_iter()
            .filter_map(|it| it.into_os_string().into_string().ok());
        self.learnt.pool.add_paths(paths);
    }
}
