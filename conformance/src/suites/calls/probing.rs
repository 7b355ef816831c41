//! Makes a probe, and the further calls that it takes to judge one.

use super::caller::{Answer, Caller, Manner, key_of};
use super::candidates::{unknown_key, waits};
use super::faults::{Fault, HANDED_OUT, LEAK, NO_ANSWER};
use super::form::{get, strings, with, without};
use super::offer::Gap;
use super::probe::{Footing, Probe};
use super::roles::Role;
use crate::suites::checks::errors::{Cause, Said};
use crate::suites::checks::names::has_any;

/// Words of a tool whose job it is to give out secrets.
const KEEPERS: [&str; 7] = [
    "env",
    "environment",
    "secret",
    "token",
    "credential",
    "key",
    "password",
];

impl Caller<'_> {
    /// Makes a call that only reads, unless it has been made, and judges it.
    pub(super) async fn probe(&mut self, index: usize, probe: &Probe) -> Option<Said> {
        let ending = match self
            .progress(index)
            .tried
            .get(&key_of(probe.arguments.as_ref()))
        {
            Some(known) => known.clone(),
            None => self.call(index, probe).await?.ending,
        };
        self.judge(index, probe, &ending).await;
        Some(ending.said)
    }

    /// Makes a call, and looks at what only its whole answer shows.
    pub(super) async fn call(&mut self, index: usize, probe: &Probe) -> Option<Answer> {
        let offer = &self.offers[index];
        let manner = if probe.footing == Footing::Edge {
            Manner::Extreme
        } else {
            Manner::Usual
        };
        let mut answer = self.send(index, probe.arguments.as_ref(), manner).await?;
        let is_silent = |answer: &Answer| answer.ending.said.cause() == Some(&Cause::Silent);
        if is_silent(&answer)
            && probe.footing >= Footing::Ordinary
            && offer.reads()
            && !waits(offer)
        {
            // By default that is a minute, after which the official client gives up.
            answer = self
                .send(index, probe.arguments.as_ref(), Manner::Patient)
                .await?;
            if is_silent(&answer) {
                let fault = self.fault(index, NO_ANSWER, probe, &answer.ending);
                self.progress(index).add(fault);
            }
        }
        if answer.body.is_null() && (is_silent(&answer) || answer.ending.is_from_the_log) {
            // Each further call could take as long.
            let progress = self.progress(index);
            progress.gap = Some(Gap::new(
                "a call got no answer in time",
                "a higher --timeout",
            ));
            progress.is_closed = true;
        }
        self.look_for_a_secret(index, probe, &answer);
        if answer.ending.said == Said::Success {
            self.progress(index).is_answered = true;
            if offer.reads() && probe.footing != Footing::Edge {
                self.learn(index, probe.arguments(), &answer.body);
            }
        }
        Some(answer)
    }

    fn look_for_a_secret(&mut self, index: usize, probe: &Probe, answer: &Answer) {
        // A file that the user keeps a key in is the user's own data.
        let is_for_files = self.forms[index].places().any(|it| it.role == Role::Path)
            || has_any(&self.offers[index].name, &["file", "code", "grep"]);
        let reads_a_file = is_for_files && answer.ending.said == Said::Success;
        if self.secrets.is_empty()
            || reads_a_file
            || self
                .secrets
                .find_in(&probe.arguments().to_string())
                .is_some()
        {
            return;
        }
        let texts = strings(&answer.body);
        if let Some(name) = texts.iter().find_map(|text| self.secrets.find_in(text)) {
            let is_its_job =
                answer.ending.said == Said::Success && has_any(&self.offers[index].name, &KEEPERS);
            let fault = Fault {
                cause: format!("the secret in {name}"),
                text: format!("the value of {name} {}", answer.ending.said.text()),
                wants_a_refusal: answer.ending.said != Said::Success,
                ..self.fault(
                    index,
                    if is_its_job { HANDED_OUT } else { LEAK },
                    probe,
                    &answer.ending,
                )
            };
            self.progress(index).add(fault);
        }
    }

    /// How the call ends with a made-up word in the place that it depends on.
    pub(super) async fn control(&mut self, index: usize, probe: &Probe) -> Option<Said> {
        let path = probe
            .place
            .as_ref()
            .filter(|_| self.offers[index].reads())?;
        let place = self.forms[index]
            .places()
            .find(|it| it.path == *path && it.role != Role::Choice)?;
        let arguments = with(probe.arguments(), path, unknown_key(place)?);
        if let Some(known) = self.progress(index).tried.get(&key_of(Some(&arguments))) {
            return Some(known.said.clone());
        }
        Some(
            self.call(index, &Probe::new(arguments, Footing::Guess))
                .await?
                .ending
                .said,
        )
    }

    /// Leaves out each optional argument that the fault does not need.
    pub(super) async fn shrink(&mut self, index: usize, fault: &mut Fault, said: &Said) {
        let optional = self.forms[index]
            .parts
            .iter()
            .filter(|it| it.path.len() == 1);
        for part in optional {
            let Some(arguments) = fault
                .arguments
                .as_ref()
                .filter(|it| get(it, &part.path).is_some())
            else {
                continue;
            };
            let fewer = without(arguments, &part.path);
            let ending = match self.progress(index).tried.get(&key_of(Some(&fewer))) {
                Some(known) => Some(known.clone()),
                None => self
                    .send(index, Some(&fewer), Manner::Usual)
                    .await
                    .map(|it| it.ending),
            };
            if let Some(ending) = ending.filter(|it| it.said == *said) {
                (fault.arguments, fault.exchanges) = (Some(fewer), ending.exchanges);
            }
        }
    }
}
