//! A write of a sequence, or several calls at once. None is ever sent twice.

use futures::future::join_all;

use super::Rule;
use super::arguments::{Fields, fill};
use super::breach::{Judgement, for_good};
use super::client::Seat;
use super::model::{Fate, Presence, Write};
use super::play::Player;
use super::step::{Action, Op, Slot};
use super::story::{self, name_of};
use super::view::View;
use crate::mcp::ToolAnswer;
use crate::model::{Outcome, Stop};
use crate::schema::Style;
use crate::suites::checks::Call;
use crate::suites::checks::crashes::{expect_no_crash, refuses_a_guess};
use crate::suites::contract::answers::Data;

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
    fate: Fate,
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
            .map(|at| self.take_in(&sent[at], &sent[..at]))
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
            || !self.client.target.run.connection.stops().is_empty();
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
        let (client, entity) = (self.client, self.client.entity);
        let without_values = |call: Option<Call>| {
            Ok(call.map(|call| Prepared {
                op,
                call,
                values: Fields::new(),
            }))
        };
        let Some(slot) = op.slot() else {
            return without_values(client.list_call(op.user));
        };
        self.thing(slot, op.user);
        if op.is_write() && !self.may_touch(op, slot).await? {
            return Ok(None);
        }
        let thing = &self.model.things[&slot];
        let (tool, template, input) = match (op.action, entity.update()) {
            (Action::Create(_, input), _) => {
                (&entity.create().tool, &entity.create().arguments, input)
            }
            (Action::Update(_, input), Some(update)) => (&update.tool, &update.arguments, input),
            (Action::Delete(_), _) => {
                return without_values(client.delete_call(op.user, &thing.keys));
            }
            _ => return without_values(client.get_call(op.user, &thing.keys)),
        };
        let current = |name: &str| Some(thing.fields.get(name)?.last()?.value.clone());
        let Some(values) = client
            .form(tool, template)
            .fields(input, &thing.keys, current)
            .await?
        else {
            return Ok(None);
        };
        let arguments = fill(
            template,
            &values
                .clone()
                .into_iter()
                .chain(thing.keys.clone())
                .collect(),
        );
        let call = Call {
            is_write: true,
            ..client.call(op.user, tool, arguments)
        };
        Ok(Some(Prepared { op, call, values }))
    }

    /// Ids are reused, and may count for each user apart, so one of ours may name another's thing.
    async fn may_touch(&self, op: Op, slot: Slot) -> Outcome<bool> {
        let thing = &self.model.things[&slot];
        if thing.presence == Presence::Live && thing.user == op.user {
            return Ok(true);
        }
        let is_a_bystander = thing
            .id()
            .is_some_and(|id| self.ledger.bystanders.contains(&(op.user, id)));
        if is_a_bystander || self.model.is_id_taken(op.user, slot) {
            return Ok(false);
        }
        let Some(call) = self
            .client
            .get_call(op.user, &thing.keys)
            .filter(|_| !thing.has_a_marked_key())
        else {
            return Ok(true);
        };
        let answer = self.client.send(op.user, &call, None).await?;
        let view = self.client.view(&answer);
        Ok(answer.is_refusal()
            || answer.reply.status == 403
            || (answer.success().is_ok() && view.is_empty())
            || thing.is_shown_in(&view))
    }

    async fn send(&mut self, calls: Vec<Prepared>) -> Vec<Sent> {
        let (client, is_at_once) = (self.client, calls.len() > 1);
        // Opening them together leaves a connection ready for each.
        let seats = calls.iter().enumerate().filter(|_| is_at_once);
        join_all(seats.map(|(number, it)| client.take_seat(it.op.user, number))).await;
        let request_id = client.target.run.next_number();
        let seat = |number| is_at_once.then_some(Seat { number, request_id });
        let answers = calls
            .iter()
            .enumerate()
            .map(|(number, it)| client.send(it.op.user, &it.call, seat(number)));
        let answers = join_all(answers).await;

        let mut sent = Vec::new();
        for (Prepared { op, call, values }, answer) in calls.into_iter().zip(answers) {
            let fate = match &answer {
                Ok(answer) if answer.success().is_ok() => Fate::Accepted,
                Ok(answer) if answer.is_refusal() || matches!(answer.reply.status, 401 | 403) => {
                    Fate::Refused
                }
                _ => Fate::Unknown,
            };
            let words = match &answer {
                Ok(answer) => story::outcome(client.target, answer, "ok"),
                Err(stop) => stop.reason(),
            };
            self.story
                .push(story::line(client.target, op, &call, is_at_once, &words));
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

    fn take_in(&mut self, sent: &Sent, earlier: &[Sent]) -> Judgement {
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
        let is_new = op.is_create() && fate == Fate::Accepted && !sent.is_on_a_live_thing;
        let id = self.client.id_in(&sent.view.data).filter(|_| is_new);
        let thing = self.thing(slot, op.user);
        id.into_iter().for_each(|id| thing.set_id(id));
        let lacks_an_id = is_new && thing.id().is_none() && self.client.entity.needs_an_id();
        if lacks_an_id {
            // It may be a refusal in words.
            fate = Fate::Unknown;
        }
        let is_a_rival = |other: &Sent| {
            other.op.slot() == Some(slot) && other.op.is_write() && other.fate != Fate::Refused
        };
        self.model.apply(&Write {
            op,
            slot,
            values,
            fate,
            has_a_rival: earlier.iter().any(is_a_rival),
        });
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
        ledger.unanswered_in_a_row = if sent.fate == Fate::Unknown {
            ledger.unanswered_in_a_row + 1
        } else {
            0
        };
        let is_valid = sent.op.input().is_none_or(|input| !input.is_invalid);
        let should_work = is_valid && sent.is_on_a_live_thing != sent.op.is_create();
        ledger.turned_away += usize::from(should_work && sent.fate != Fate::Accepted);
        ledger.tried.extend(match (sent.fate, sent.op.action) {
            (Fate::Refused, _) => Some(Rule::Refused),
            (Fate::Accepted, Action::Update(..)) if should_work => Some(Rule::Update),
            (Fate::Accepted, Action::Delete(_)) if should_work => Some(Rule::Delete),
            _ => None,
        });
    }

    fn no_id(&self, sent: &Sent) -> Stop {
        let tool = &sent.call.tool;
        Stop::inconclusive(match self.client.entity.id_path() {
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
        let (witness, actual) = match holder {
            Some((&other, _)) => (
                other,
                format!("that of {}, which is still there", name_of(other)),
            ),
            None if self.ledger.bystanders.contains(&(user, id)) => {
                (slot, "that of a thing which was there before".into())
            }
            None => return Ok(()),
        };
        let subject = format!("the id that {} gave {}", sent.call.tool, name_of(slot));
        for_good(
            Rule::UniqueIds,
            witness,
            Stop::violation(subject, "a new one", actual),
        )
    }

    /// An answer may hold many things, as long as the one that was asked about is among them.
    fn expect_own_answer(&self, one: &Sent, all: &[Sent]) -> Judgement {
        let is_about_one_thing = one.fate == Fate::Accepted && !one.op.is_delete();
        let Some(slot) = one
            .op
            .slot()
            .filter(|slot| is_about_one_thing && !self.model.things[slot].is_shown_in(&one.view))
        else {
            return Ok(());
        };
        let mut others = all.iter().filter_map(|other| other.op.slot());
        let Some(other) = others.find(|other| self.model.things[other].is_shown_in(&one.view))
        else {
            return Ok(());
        };
        let subject = format!("the answer of {} for {}", one.call.tool, name_of(slot));
        for_good(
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
            .is_none_or(|input| input.style == Style::Plain && !input.is_invalid);
        let (Fate::Refused, true, Ok(answer), Some(slot)) =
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
            Err(crash) => for_good(rule, slot, crash.about(subject)),
            // A delete takes only the id, which is no guess.
            Ok(()) if rule == Rule::Delete => {
                for_good(rule, slot, Stop::violation(subject, "a success", summary))
            }
            Ok(()) => Err(refuses_a_guess(answer).into()),
        }
    }
}
