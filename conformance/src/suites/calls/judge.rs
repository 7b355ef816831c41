//! Decides whose fault a failed call is. Our own guess is never the server's.

use serde_json::{Value, json};

use super::caller::{Caller, Manner, key_of};
use super::candidates::NO_SUCH_KEY;
use super::faults::*;
use super::form::{get, strings, with};
use super::learnt::Ending;
use super::probe::{Footing, Probe};
use super::roles::{IDENTIFIERS, Role, WORD};
use crate::model::{Callable, Exception};
use crate::suites::checks::errors::{Cause, Checker, Said, Sign, crash_in, lacks_a_service};
use crate::suites::checks::names::{has_any, words};

const KINDS_OF_FILE: [&str; 16] = [
    "media",
    "image",
    "audio",
    "video",
    "binary",
    "pdf",
    "docx",
    "excel",
    "spreadsheet",
    "workbook",
    "csv",
    "json",
    "xml",
    "yaml",
    "zip",
    "archive",
];
/// Words of a tool whose results are about errors.
const REPORTS: [&str; 7] = [
    "error",
    "exception",
    "crash",
    "bug",
    "issue",
    "log",
    "incident",
];
impl Caller<'_> {
    pub(super) async fn judge(&mut self, index: usize, probe: &Probe, ending: &Ending) {
        let fault = match &ending.said {
            Said::Success | Said::NotFound(_) => None,
            _ if probe.arguments.is_none() => {
                let tried = &self.learnt.progress[index].tried;
                let empty = tried.get(&key_of(Some(&json!({}))));
                let differs = empty.is_some_and(|it| it.said == Said::Success)
                    && lacks_a_service(ending.said.text()).is_none();
                differs.then(|| self.fault(index, NEEDS_ARGUMENTS, probe, ending))
            }
            Said::Disguised(text) => self.judge_a_disguise(index, probe, ending, text).await,
            Said::Error(_, cause) => self.judge_an_error(index, probe, ending, cause).await,
        };
        if let Some(mut fault) = fault {
            if fault.is_ordinary && fault.sign.is_some() && self.offers[index].reads() {
                self.shrink(index, &mut fault, &ending.said).await;
            }
            self.progress(index).add(fault);
        }
    }

    /// Such a text may be a record of an error, so it is a crash only where our text surely caused it.
    async fn judge_a_disguise(
        &mut self,
        index: usize,
        probe: &Probe,
        ending: &Ending,
        text: &str,
    ) -> Option<Fault> {
        if let Some((Sign::Query, words)) = crash_in(text)
            && probe.footing == Footing::Likely
            && self.control(index, probe).await == Some(Said::Success)
        {
            return self
                .judge_a_crash(index, probe, ending, Sign::Query, words)
                .await;
        }
        let is_asked_for = has_any(&self.offers[index].name, &REPORTS)
            || strings(probe.arguments()).contains(&"error");
        let fault = Fault {
            wants_a_refusal: true,
            // The least odd call is the one to show.
            is_ordinary: ![Footing::Edge, Footing::Likely].contains(&probe.footing),
            ..self.fault(index, DISGUISED, probe, ending)
        };
        (!is_asked_for || probe.footing == Footing::Guess).then_some(fault)
    }

    async fn judge_an_error(
        &mut self,
        index: usize,
        probe: &Probe,
        ending: &Ending,
        cause: &Cause,
    ) -> Option<Fault> {
        let is_a_tool = self.offers[index].kind == Callable::Tool;
        let fault = |kind| self.fault(index, kind, probe, ending);
        match cause {
            Cause::Crash(sign, words) => {
                self.judge_a_crash(index, probe, ending, *sign, words).await
            }
            // The tool took the value and ran to its end.
            Cause::BadOutput => Some(Fault {
                is_ordinary: probe.footing >= Footing::Likely
                    && !self.has_a_stray_file(index, probe)
                    && !self.is_about_an_unsure_value(index, probe, ending.said.text()),
                ..fault(BAD_OUTPUT)
            }),
            Cause::NoHandler => {
                let fault = Fault {
                    is_ordinary: true,
                    wants_a_refusal: false,
                    ..fault(NO_HANDLER)
                };
                let progress = self.progress(index);
                progress.is_closed = !progress.is_answered;
                Some(fault)
            }
            Cause::Missing { name, by } => {
                self.judge_a_demand(index, probe, ending, name, *by).await
            }
            _ if probe.footing < Footing::Ordinary => None,
            Cause::Masked if is_a_tool && probe.footing < Footing::Offered => {
                Some(fault(UNEXPLAINED))
            }
            Cause::Masked => Some(fault(CRASH)),
            Cause::Internal if !is_a_tool && !self.quotes_us(index, probe, ending.said.text()) => {
                Some(fault(CRASH))
            }
            Cause::Internal | Cause::Refusal | Cause::Silent => None,
        }
    }

    async fn judge_a_crash(
        &mut self,
        index: usize,
        probe: &Probe,
        ending: &Ending,
        sign: Sign,
        words: &str,
    ) -> Option<Fault> {
        let control = match probe.footing == Footing::Likely || sign == Sign::Query {
            true => self.control(index, probe).await,
            false => None,
        };
        let has_a_grammar = self.sent(index, probe, |role| matches!(role, Role::Language(_)));
        let a_word_works = control
            .as_ref()
            .is_some_and(|it| !it.is_a_crash() && it.cause() != Some(&Cause::Masked));
        // A tool that runs our text fails on it as a database or an interpreter does.
        let is_our_mistake = match sign {
            Sign::Unguarded => false,
            _ if has_a_grammar => sign == Sign::Query || self.quotes_us(index, probe, words),
            Sign::Query if a_word_works => false,
            Sign::Query
                if control
                    .as_ref()
                    .is_some_and(|it| it.text().contains(NO_SUCH_KEY)) =>
            {
                true
            }
            Sign::Query | Sign::Broken => self.quotes_us(index, probe, words),
        };
        if is_our_mistake {
            return None;
        }
        let is_text_in_a_query =
            sign == Sign::Query && a_word_works && probe.footing <= Footing::Likely;
        let mut cause = match is_text_in_a_query {
            true => "text in a query".into(),
            false => words.replace(|it: char| it.is_ascii_digit(), ""),
        };
        for own in self
            .own_strings(index, probe)
            .into_iter()
            .filter(|it| it.len() > 1)
        {
            cause = cause.replace(&own.replace(|it: char| it.is_ascii_digit(), ""), "");
        }
        // No guess of ours explains a name or a column that the code lacks.
        let names_a_column = sign == Sign::Query && !is_text_in_a_query && words.contains("column");
        let is_ordinary = match probe.footing {
            Footing::Ordinary | Footing::Offered => true,
            Footing::Edge => false,
            _ if sign == Sign::Broken || names_a_column => true,
            Footing::Likely => a_word_works && (sign != Sign::Query || is_prose(probe)),
            Footing::Guess => false,
        };
        Some(Fault {
            cause,
            sign: Some(sign),
            wants_a_refusal: probe.footing == Footing::Guess && !is_ordinary,
            is_ordinary: is_ordinary && !self.has_a_stray_file(index, probe),
            ..self.fault(
                index,
                if is_text_in_a_query {
                    BROKEN_QUERY
                } else {
                    CRASH
                },
                probe,
                ending,
            )
        })
    }

    /// The server says that the argument `name` is missing from a call that its schema allows.
    async fn judge_a_demand(
        &mut self,
        index: usize,
        probe: &Probe,
        ending: &Ending,
        name: &str,
        by: Checker,
    ) -> Option<Fault> {
        let (offer, form) = (&self.offers[index], &self.forms[index]);
        let (wanted, arguments) = (words(name), probe.arguments());
        let is_alike = |other: &str| {
            words(other).iter().all(|it| wanted.contains(it))
                || wanted.iter().all(|it| words(other).contains(it))
        };
        let fault = Fault {
            is_ordinary: true,
            wants_a_refusal: false,
            ..self.fault(index, HIDDEN_ARGUMENT, probe, ending)
        };
        if offer.kind == Callable::Template || arguments.get(name).is_some() {
            return None;
        }
        if offer.schema["properties"].get(name).is_some() {
            let is_optional = form.parts.iter().any(|it| it.path == [name]);
            // This one stands though other calls succeed.
            return (by == Checker::Sdk && is_optional).then_some(Fault {
                sign: Some(Sign::Broken),
                ..fault
            });
        }
        let mut listed = form
            .parts
            .iter()
            .map(|it| it.name())
            .chain(form.places().map(|it| it.name.as_str()));
        if listed.any(|it| !it.is_empty() && is_alike(it)) && by != Checker::Sdk {
            return None;
        }
        if by > Checker::Prose {
            return Some(fault);
        }
        // It is an argument if the tool notices that it is given.
        let is_safe = offer.reads()
            && Role::of(name, &crate::schema::Node::new(&Value::Null), offer) != Role::Unsafe;
        let added = Some(with(arguments, &[name.to_owned()], WORD.into())).filter(|_| is_safe)?;
        let answer = self.send(index, Some(&added), Manner::Usual).await?;
        let is_noticed = answer.ending.said.text() != ending.said.text()
            && !answer.ending.said.text().contains(name);
        is_noticed.then_some(fault)
    }

    pub(super) fn fault(
        &self,
        index: usize,
        kind: Exception,
        probe: &Probe,
        ending: &Ending,
    ) -> Fault {
        let text = ending.said.text();
        Fault {
            offer: index,
            kind,
            cause: kind.when.into(),
            sign: None,
            is_ordinary: probe.footing >= Footing::Ordinary,
            arguments: probe.arguments.clone(),
            remark: probe.remark.clone(),
            text: match ending.is_from_the_log {
                true => format!("{text} (from the server's log)"),
                false => text.to_owned(),
            },
            wants_a_refusal: probe.footing == Footing::Guess,
            exchanges: ending.exchanges.clone(),
            follows_a_write: self.has_written,
        }
    }

    /// Whether a tool for one kind of file was given a file that it does not say it takes.
    fn has_a_stray_file(&self, index: usize, probe: &Probe) -> bool {
        let offer = &self.offers[index];
        let places = self.forms[index]
            .places()
            .filter(|it| it.role == Role::Path);
        let mut paths = places.filter_map(|it| get(probe.arguments(), &it.path)?.as_str());
        let is_its_kind = |path: &str| {
            let extension = path.rsplit_once('.').map_or("", |(_, it)| it);
            has_any(
                &format!("{} {}", offer.name, offer.description),
                &[extension],
            )
        };
        has_any(&offer.name, &KINDS_OF_FILE) && paths.any(|path| !is_its_kind(path))
    }

    /// Whether the error names an argument whose value we only took to be of the right kind.
    fn is_about_an_unsure_value(&self, index: usize, probe: &Probe, text: &str) -> bool {
        let text = text.replace(&self.offers[index].name, "");
        let mut places = self.forms[index].places();
        probe.footing == Footing::Likely
            && places.any(|it| {
                it.role == Role::Other
                    && get(probe.arguments(), &it.path).is_some()
                    && text
                        .split(|it: char| !it.is_alphanumeric() && it != '_')
                        .any(|word| word == it.name)
            })
    }

    /// Whether the call has a value in a place of such a role.
    fn sent(&self, index: usize, probe: &Probe, is_wanted: impl Fn(Role) -> bool) -> bool {
        let mut places = self.forms[index].places();
        places.any(|it| is_wanted(it.role) && get(probe.arguments(), &it.path).is_some())
    }

    /// Those of the call that are not the schema's.
    fn own_strings<'p>(&self, index: usize, probe: &'p Probe) -> Vec<&'p str> {
        let mut own = strings(probe.arguments());
        own.retain(|it| !self.forms[index].own_words.contains(it));
        own
    }

    /// Whether `text` has a word of ours.
    fn quotes_us(&self, index: usize, probe: &Probe, text: &str) -> bool {
        let split = |text: &str| {
            Vec::from_iter(
                text.split(|it: char| !it.is_alphanumeric() && it != '_')
                    .filter(|it| !it.is_empty())
                    .map(str::to_lowercase),
            )
        };
        let quoted = split(text);
        let mut own = self.own_strings(index, probe).into_iter().flat_map(split);
        own.any(|word| quoted.contains(&word))
    }
}

/// Whether the probe's own value is text as people write it, in a place that is for such text.
fn is_prose(probe: &Probe) -> bool {
    let Some(path) = &probe.place else {
        return false;
    };
    let text = get(probe.arguments(), path).and_then(Value::as_str);
    let is_plain = |it: char| !it.is_ascii_punctuation() || "-'._".contains(it);
    text.is_some_and(|text| text.chars().all(is_plain))
        && !path.iter().any(|it| has_any(it, &IDENTIFIERS))
}
