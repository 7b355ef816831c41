//! A write of a sequence, or several calls at once. None is ever sent twice.

use futures::future::join_all;

use super::breach::{Judgement, Rule, wrong_for_good};
use super::existing::name_ids;
use super::fields::Fields;
use super::form::Filled;
use super::model::{Presence, Thing, Write, WriteOutcome};
use super::player::Player;
use super::step::{Action, Op, Slot};
use super::store::OwnSession;
use super::story::{self, name_of};
use super::view::View;
use crate::mcp::ToolAnswer;
use crate::model::{Outcome, Stop};
use crate::schema::Style;
use crate::suites::checks::Call;
use crate::suites::checks::crashes::{expect_no_crash, refuses_a_guess};
use crate::suites::contract::answers::{Data, plain};

/// After so many, the server is not taking writes, and each further one may cost a `--timeout`.
const MAX_UNANSWERED_IN_A_ROW: usize = 6;

struct Prepared {
    op: Op,
    call: Call,
    values: Fields,
}

struct Sent {
    op: Op,
    call: Call,
    values: Fields,
    answer: Outcome<ToolAnswer>,
    view: View,
    fate: WriteOutcome,
    /// Its thing was live, and is its caller's.
    is_on_a_live_thing: bool,
}

impl Player<'_, '_> {
    pub(super) async fn call_at_once(&mut self, ops: &[Op]) -> Judgement {
        let mut calls = Vec::new();
        for op in ops {
            calls.extend(self.prepare(*op).await?);
        }
        let mut sent = self.send(calls).await;
        // A create may be given the id that a delete beside it has freed.
        sent.sort_by_key(|it| (it.op.is_create(), it.op.is_delete()));
        // The model takes in every write first, since the clean-up goes by it.
        let taken: Vec<_> = (0..sent.len())
            .map(|at| self.record(&sent[at], &sent[..at]))
            .collect();
        if sent.iter().filter(|it| it.op.is_write()).count() > 1 {
            self.model.suspect = Rule::Concurrent;
            self.ledger.tried.insert(Rule::Concurrent);
        }
        if sent.len() > 1 {
            self.ledger.tried.insert(Rule::OwnAnswers);
        }
        for one in &sent {
            self.judge(&one.call.tool)
                .secrecy(one.op.user, &one.call.arguments, &one.view)?;
            self.expect_own_answer(one, &sent)?;
        }
        taken.into_iter().collect::<Judgement>()?;
        let is_hopeless = self.ledger.unanswered_in_a_row >= MAX_UNANSWERED_IN_A_ROW
            || !self.store.target.run.connection.stops().is_empty();
        match (
            sent.iter().find_map(|it| it.answer.as_ref().err()),
            &sent[..],
        ) {
            (Some(trouble), _) if is_hopeless => Err(trouble.clone().into()),
            (_, [alone]) => self.expect_acceptance(alone),
            _ => Ok(()),
        }
    }

    /// There is no call if it could touch what is not ours, or has no way to be invalid.
    async fn prepare(&mut self, op: Op) -> Outcome<Option<Prepared>> {
        let (store, entity) = (self.store, self.store.entity);
        let without_values = |call: Option<Call>| {
            Ok(call.map(|call| Prepared {
                op,
                call,
                values: Fields::new(),
            }))
        };
        let Some(slot) = op.slot() else {
            return without_values(store.list_call(op.user));
        };
        if !self.plan(slot, op.user).await? || (op.is_write() && !self.may_touch(op, slot).await?) {
            return Ok(None);
        }
        let thing = &self.model.things[&slot];
        let (tool, template, input) = match (op.action, entity.update()) {
            (Action::Create(_, input), _) => {
                (&entity.create().tool, &entity.create().arguments, input)
            }
            (Action::Update(_, input), Some(update)) => (&update.tool, &update.arguments, input),
            (Action::Delete(_), _) => {
                return without_values(store.delete_call(op.user, &thing.keys));
            }
            _ => return without_values(store.get_call(op.user, &thing.keys)),
        };
        let Filled {
            fields: values,
            arguments,
            mark_of_another,
        } = match self
            .form(tool, template, slot, false)
            .fields(input, thing)
            .await?
        {
            Ok(made) => made,
            Err(lack) => return self.leave_out(slot, lack).map(|()| None),
        };
        let sent = values
            .iter()
            .map(|(name, it)| (name.clone(), it.value.clone()));
        self.model.things.entry(slot).and_modify(|it| {
            it.sent.extend(sent);
            it.marks.extend(mark_of_another);
        });
        let call = Call {
            is_write: true,
            ..store.call(op.user, tool, arguments)
        };
        Ok(Some(Prepared { op, call, values }))
    }

    /// Ids are reused, and may count for each user apart, so one of ours may name another's thing.
    async fn may_touch(&self, op: Op, slot: Slot) -> Outcome<bool> {
        let thing = &self.model.things[&slot];
        if thing.presence == Presence::Live && thing.user == op.user {
            return Ok(true);
        }
        let is_taken = self.ledger.existing.has_id(op.user, thing.id())
            || self.model.is_id_taken(op.user, slot);
        Ok(!is_taken && self.is_free_or_ours(op.user, thing).await?)
    }

    async fn send(&mut self, calls: Vec<Prepared>) -> Vec<Sent> {
        let (store, is_at_once) = (self.store, calls.len() > 1);
        // Opening them together leaves a connection ready for each.
        let sessions = calls.iter().enumerate().filter(|_| is_at_once);
        join_all(sessions.map(|(number, it)| store.open_session(it.op.user, number))).await;
        let request_id = store.target.run.next_number();
        let own_session = |number| is_at_once.then_some(OwnSession { number, request_id });
        let answers = calls
            .iter()
            .enumerate()
            .map(|(number, it)| store.send(it.op.user, &it.call, own_session(number)));
        let answers = join_all(answers).await;

        let mut sent = Vec::new();
        for (Prepared { op, call, values }, answer) in calls.into_iter().zip(answers) {
            let fate = match &answer {
                Ok(answer) if answer.success().is_ok() => WriteOutcome::Accepted,
                Ok(answer) if answer.is_refusal() || matches!(answer.reply.status, 401 | 403) => {
                    WriteOutcome::Refused
                }
                _ => WriteOutcome::Unknown,
            };
            let words = match &answer {
                Ok(answer) => story::outcome(store.target, answer, "ok"),
                Err(stop) => stop.reason(),
            };
            self.story
                .push(story::line(store.target, op, &call, is_at_once, &words));
            let thing = op.slot().and_then(|slot| self.model.things.get(&slot));
            let is_on_a_live_thing =
                thing.is_some_and(|it| it.presence == Presence::Live && it.user == op.user);
            let view = View::bare(answer.as_ref().map(Data::of).unwrap_or_default());
            sent.push(Sent {
                op,
                call,
                values,
                answer,
                view,
                fate,
                is_on_a_live_thing,
            });
        }
        sent
    }

    fn record(&mut self, sent: &Sent, earlier: &[Sent]) -> Judgement {
        let Sent {
            op,
            ref values,
            mut fate,
            ..
        } = *sent;
        let Some(slot) = op.slot().filter(|_| op.is_write()) else {
            return Ok(());
        };
        self.keep_count(sent);
        let is_new = op.is_create() && fate == WriteOutcome::Accepted && !sent.is_on_a_live_thing;
        let id = self.store.id_in(&sent.view.data).filter(|_| is_new);
        let Some(thing) = self.model.things.get_mut(&slot) else {
            return Ok(());
        };
        id.into_iter().for_each(|id| thing.set_id(id));
        let lacks_an_id = is_new && thing.id().is_none() && self.store.entity.needs_an_id();
        if lacks_an_id {
            // It may be a refusal in words.
            fate = WriteOutcome::Unknown;
        }
        let is_a_rival = |other: &Sent| {
            other.op.slot() == Some(slot)
                && other.op.is_write()
                && other.fate != WriteOutcome::Refused
        };
        self.model.apply(&Write {
            op,
            slot,
            values,
            fate,
            has_a_rival: earlier.iter().any(is_a_rival),
        });
        if fate != WriteOutcome::Refused && self.model.things[&slot].user == op.user {
            self.model
                .find_twins(slot, values, &self.ledger.existing.repeatable);
        }
        match (is_new, lacks_an_id) {
            (_, true) if !self.ledger.tried.contains(&Rule::ReadBack) => {
                Err(self.no_id(sent).into())
            }
            (true, false) => self.expect_new_id(sent, slot),
            _ => Ok(()),
        }
    }

    fn keep_count(&mut self, sent: &Sent) {
        let ledger = &mut *self.ledger;
        ledger.unanswered_in_a_row = if sent.fate == WriteOutcome::Unknown {
            ledger.unanswered_in_a_row + 1
        } else {
            0
        };
        let is_valid = !sent.op.is_invalid();
        let should_work = is_valid && sent.is_on_a_live_thing != sent.op.is_create();
        ledger.refused_valid += usize::from(should_work && sent.fate != WriteOutcome::Accepted);
        ledger.tried.extend(match (sent.fate, sent.op.action) {
            (WriteOutcome::Refused, _) => Some(Rule::Refused),
            (WriteOutcome::Accepted, Action::Update(..)) if should_work => Some(Rule::Update),
            (WriteOutcome::Accepted, Action::Delete(_)) if should_work => Some(Rule::Delete),
            _ => None,
        });
    }

    fn no_id(&self, sent: &Sent) -> Stop {
        let tool = &sent.call.tool;
        Stop::inconclusive(match self.store.entity.id_path() {
            Some(path) => format!(
                "the contract's path {path} leads to no id in the answer of {tool}. {}",
                sent.view.data.advice_on(path)
            ),
            None => format!(
                "the answer of {tool} has no member `id`. Give `create` the path to the id, as in id = \"note.key\""
            ),
        })
    }

    fn expect_new_id(&mut self, sent: &Sent, slot: Slot) -> Judgement {
        self.ledger
            .tried
            .extend([Rule::ReadBack, Rule::StillReadable]);
        let (user, Some(id)) = (sent.op.user, self.model.things[&slot].id()) else {
            return Ok(());
        };
        self.ledger.tried.insert(Rule::UniqueIds);
        let holder = self
            .model
            .holders(user, slot)
            .find(|(_, other)| other.presence == Presence::Live);
        let subject = format!("the id that {} gave {}", sent.call.tool, name_of(slot));
        let breach = |witness, actual: &str| {
            wrong_for_good(
                Rule::UniqueIds,
                witness,
                Stop::violation(&subject, "a new one", actual),
            )
        };
        if let Some((&other, _)) = holder {
            return breach(
                other,
                &format!("that of {}, which is still there", name_of(other)),
            );
        }
        let mut rows = self.ledger.existing.rows.iter();
        let Some(row) =
            rows.find(|it| it.user == user && it.id.as_ref().map(plain).as_ref() == Some(&id))
        else {
            return Ok(());
        };
        let shared = sent
            .values
            .iter()
            .find(|(name, it)| !it.value.is_boolean() && row.has(name, &it.value));
        if row.is_ours && shared.is_some() {
            self.model.things.entry(slot).and_modify(Thing::lose_track);
            return Ok(());
        }
        let sentence = format!(
            "{} answered with the id of a thing that was there before, and may have overwritten it: {}. Nothing more was created",
            sent.call.tool,
            name_ids(self.store, &[row])
        );
        self.ledger.overwritten = Some(format!("{sentence}."));
        match shared {
            Some((name, _)) => Err(Stop::inconclusive(format!(
                "{sentence}. Both have the same {{{name}}}, which seems to be a key"
            ))
            .into()),
            None => breach(slot, "that of a thing which was there before"),
        }
    }

    /// An answer may hold many things, as long as the one that was asked about is among them.
    fn expect_own_answer(&self, one: &Sent, all: &[Sent]) -> Judgement {
        let is_about_one_thing = one.fate == WriteOutcome::Accepted && !one.op.is_delete();
        let Some(slot) = one
            .op
            .slot()
            .filter(|slot| is_about_one_thing && !self.model.things[slot].is_shown_in(&one.view))
        else {
            return Ok(());
        };
        let is_a_twin = |other| {
            self.model
                .twins
                .iter()
                .any(|(pair, _)| pair.contains(&slot) && pair.contains(&other))
        };
        let mut others = all
            .iter()
            .filter_map(|other| other.op.slot())
            .filter(|other| !is_a_twin(*other));
        let Some(other) = others.find(|other| self.model.things[other].is_shown_in(&one.view))
        else {
            return Ok(());
        };
        let subject = format!("the answer of {} for {}", one.call.tool, name_of(slot));
        wrong_for_good(
            Rule::OwnAnswers,
            slot,
            Stop::violation(
                subject,
                "its own",
                format!("the one for {}", name_of(other)),
            ),
        )
    }

    /// A tool may refuse unusual values, or some calls. One that refuses plain ones from the start cannot be used.
    fn expect_acceptance(&self, sent: &Sent) -> Judgement {
        let is_plain = sent
            .op
            .input()
            .is_none_or(|input| input.style == Style::Plain && input.invalid.is_none());
        let (WriteOutcome::Refused, true, Ok(answer), Some(slot)) =
            (sent.fate, is_plain, &sent.answer, sent.op.slot())
        else {
            return Ok(());
        };
        let (tool, summary) = (&sent.call.tool, answer.reply.summary());
        let rule = match sent.op.action {
            Action::Create(..) if !self.ledger.tried.contains(&Rule::ReadBack) => Rule::ReadBack,
            Action::Update(..)
                if sent.is_on_a_live_thing && !self.ledger.tried.contains(&Rule::Update) =>
            {
                Rule::Update
            }
            Action::Delete(_) if sent.is_on_a_live_thing => Rule::Delete,
            _ => return Ok(()),
        };
        let subject = format!("{tool} of {}", name_of(slot));
        match expect_no_crash(answer) {
            Err(crash) => wrong_for_good(rule, slot, crash.about(subject)),
            // A delete takes only the id, which is no guess.
            Ok(()) if rule == Rule::Delete => {
                wrong_for_good(rule, slot, Stop::violation(subject, "a success", summary))
            }
            Ok(()) => Err(refuses_a_guess(answer).into()),
        }
    }
}
