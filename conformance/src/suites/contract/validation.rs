//! Invalid writes are refused and leave no trace.
//!
//! They are sent in batches, each followed by one valid write. Once that shows and they do not,
//! they go back into the run's budget.

use std::collections::VecDeque;
use std::rc::Rc;

use serde_json::Value;

use super::answers::Data;
use super::logs::each_write_alone;
use super::tools::{checked_schema, contract};
use crate::config::contract::{WriteTool, placeholders};
use crate::engine::Target;
use crate::model::{Exception, Outcome, Prerequisite, Stop, risk, worst};
use crate::schema::{Invalid, Schema, has_marker, pointer, replace_marker};
use crate::suites::checks::consequences::BAD_WRITE;
use crate::suites::checks::{Call, Log, RefusedWrite};

/// A server that stores every invalid write gets no more than this.
const FIRST_BATCH: usize = 6;
const MAX_BATCH: usize = 20;
/// An entity gets as many writes as so many write tools.
const SHARES_OF_AN_ENTITY: usize = 3;

const UNMARKED_ENTRY: Exception = Exception::new(
    "an entry appears after a refused write that had no room for a marker, but not each time",
    risk(
        &[],
        "A refused write may have been stored.",
        "Run again while nothing else writes to the server.",
    ),
)
.only_warns("Another writer would look the same.");

cases! {
    Appends:
    "contract/validation/refused" => each_write_alone(refused),
        must "V1": "A write whose arguments break the tool's schema is refused.",
        hurts(BAD_WRITE);
    "contract/validation/no-trace" => each_write_alone(no_trace),
        must "V2": "A write that is refused for its arguments leaves no trace.",
        hurts(BAD_WRITE),
        except(&[UNMARKED_ENTRY]);
}

async fn refused(target: &Target, _: &WriteTool, log: &Log) -> Outcome {
    trial(target, log).await?.refused.clone()
}

async fn no_trace(target: &Target, _: &WriteTool, log: &Log) -> Outcome {
    trial(target, log).await?.no_trace.clone()
}

/// What came of sending each invalid input once.
struct Trial {
    refused: Outcome,
    no_trace: Outcome,
}

async fn trial(target: &Target, log: &Log) -> Outcome<Rc<Trial>> {
    target
        .once_for(&log.write.tool, async |target| send_all(target, log).await)
        .await
}

async fn send_all(target: &Target, log: &Log) -> Outcome<Trial> {
    let (tool, marker) = (&log.write.tool, target.marker());
    let (sample, own_marker) = (log.entry(&marker), marker.clone());
    let input_schema = checked_schema(target, &sample).await?;
    let derive = move |schema: &Schema| schema.invalid(&sample.arguments, &[], &own_marker);
    let mut inputs = VecDeque::from(target.run.schemas.with(&input_schema, derive).await?);

    let share = share_of(target, tool)?;
    let floor = target.run.writes_left() - share;
    let nothing = |what| Err(Stop::skip(format!("{tool} has no input that it {what}")));
    let mut sender = Sender {
        log,
        marker,
        accepted: Vec::new(),
        trial: Trial {
            refused: nothing("must refuse"),
            no_trace: nothing("refuses"),
        },
    };
    let (mut size, mut untried) = (FIRST_BATCH, 0);
    while !inputs.is_empty() && target.run.writes_left() > floor.max(1) {
        let (mut batch, mut may_stay) = (Vec::new(), sender.accepted.len());
        while batch.len() < size.min(target.run.writes_left() / 2)
            && let Some(input) = inputs.pop_front()
        {
            match input.may_be_accepted {
                // A tool that drops one extra member drops them all.
                true if !input.is_text() && sender.accepted.contains(&input.keyword) => {}
                true if may_stay >= share.div_ceil(2) => untried += 1,
                _ => {
                    may_stay += usize::from(input.may_be_accepted);
                    batch.push(input);
                }
            }
        }
        // A fault may mean that writes are being stored, so the rest are not sent.
        if target
            .quietly(async |target| sender.send(target, &batch).await)
            .await
            .is_err()
        {
            return Ok(sender.trial);
        }
        size = MAX_BATCH;
    }
    if let count @ 1.. = untried + inputs.len() {
        let stop = target
            .run
            .leave_untried(format!("for {tool}, {count} of the invalid inputs"));
        if size == FIRST_BATCH {
            return Err(stop);
        }
    }
    Ok(sender.trial)
}

/// How many of the writes that are left this tool may use up.
fn share_of(target: &Target, tool: &str) -> Outcome<usize> {
    let contract = contract(target)?;
    let tools = contract
        .writes
        .keys()
        .filter(|it| it.as_str() >= tool)
        .count();
    let examples = contract.examples.iter().filter(|it| it.writes).count();
    let shares = tools + SHARES_OF_AN_ENTITY * contract.entities.len();
    Ok(target
        .run
        .writes_left()
        .saturating_sub(examples)
        .div_ceil(shares.max(1)))
}

struct Sender<'s> {
    log: &'s Log,
    /// The inputs have it, and each gets one of its own in its place when it is sent.
    marker: String,
    /// The keyword of each input that the server was free to accept, and did.
    accepted: Vec<String>,
    trial: Trial,
}

impl Sender<'_> {
    /// It fails if either rule does.
    async fn send(&mut self, target: &Target, batch: &[Invalid]) -> Outcome {
        let before = match batch.iter().any(|it| self.lacks_a_marker(it)) {
            true => Some(self.strays(target).await.map(|(count, _)| count)),
            false => None,
        };
        let (mut attempts, mut suspects, mut stored) = (Vec::new(), Vec::new(), Vec::new());
        for input in batch {
            let marker = target.marker();
            let answer = self.call(input, &marker).send(target).await;
            let is_accepted = answer.as_ref().is_ok_and(|it| it.success().is_ok());
            if is_accepted {
                self.accepted.push(input.keyword.clone());
                stored.push(marker);
            } else if answer.is_ok() {
                let what = input.description.clone();
                attempts.push(RefusedWrite { what, marker });
                suspects.extend(self.lacks_a_marker(input).then_some(input));
            }
            if !input.may_be_accepted || answer.is_err() {
                let subject = format!("{} with {}", self.log.write.tool, input.description);
                let refusal = answer.and_then(|it| it.expect_refusal());
                self.trial.refused = worst([
                    self.trial.refused.clone(),
                    refusal.map_err(|it| it.about(subject)),
                ]);
            }
        }
        let no_trace = async {
            self.log.leaves_no_trace(target, &attempts).await?;
            let Some(before) = before.filter(|_| !suspects.is_empty()) else {
                return Ok(());
            };
            let (after, listing) = self.strays(target).await?;
            let explained = stored.iter().filter(|it| !has_marker(&listing, it)).count();
            match after > before? + explained {
                true => Err(self.blame(target, &suspects, after).await),
                false => Ok(()),
            }
        };
        self.trial.no_trace = worst([self.trial.no_trace.clone(), no_trace.await]);
        let outcomes = [&self.trial.refused, &self.trial.no_trace];
        worst(outcomes.into_iter().cloned().chain([Ok(())]))
    }

    fn call(&self, input: &Invalid, marker: &str) -> Call {
        Call {
            arguments: replace_marker(&input.value, &self.marker, marker),
            ..self.log.write.clone()
        }
    }

    /// Whether it has lost one of the contract's markers, which may be the only one that is listed.
    fn lacks_a_marker(&self, input: &Invalid) -> bool {
        placeholders(&self.log.write.arguments).iter().any(|place| {
            let value = input.value.pointer(&pointer(&place.steps));
            place.name == "marker"
                && !value.is_some_and(|it| has_marker(&it.to_string(), &self.marker))
        })
    }

    /// An entry with no marker is the doing of `suspects` if none comes with a valid write alone,
    /// and another comes with more of their kind.
    async fn blame(&self, target: &Target, suspects: &[&Invalid], strays: usize) -> Stop {
        let count_after = async |inputs: &[&Invalid]| {
            for input in inputs {
                self.call(input, &target.marker())
                    .send(target)
                    .await?
                    .expect_refusal()?;
            }
            self.log.write_and_await(target).await?;
            Ok::<_, Stop>(self.strays(target).await?.0)
        };
        let is_proven = count_after(&[]).await == Ok(strays)
            && count_after(suspects)
                .await
                .is_ok_and(|count| count > strays);
        let subject = format!("new entries without a marker in {}", self.log.read.tool);
        let names = Vec::from_iter(suspects.iter().map(|it| it.description.as_str())).join(", ");
        let stop = Stop::violation(subject, "none", "some").hint(format!(
            "These refused writes had no room for a marker: {names}."
        ));
        match is_proven {
            true => stop.hint("More appeared when they were sent again, and none without them."),
            false => stop.under(UNMARKED_ENTRY),
        }
    }

    /// How many entries of the read tool's answer are not from this run, and all its text.
    async fn strays(&self, target: &Target) -> Outcome<(usize, String)> {
        let answer = self.log.read.send(target).await?;
        answer.success().prerequisite()?;
        let data = Data::of(&answer);
        let is_a_stray =
            |entry: &&Value| !entry.to_string().to_lowercase().contains(&target.run.name);
        let count = data
            .entries()
            .into_iter()
            .flatten()
            .filter(is_a_stray)
            .count();
        Ok((count, data.text))
    }
}
