//! Compares regular expressions by the strings that they match.

use std::collections::{HashSet, VecDeque};

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};

const MAX_STATES: usize = 5_000;
const MAX_AUTOMATON_BYTES: usize = 1 << 20;
/// It keeps the search among strings that are UTF-8.
const ANY_TEXT: &str = r"^[\s\S]*$";

/// None if the pattern is beyond an automaton, as look-around and back-references are.
pub(super) fn matches(pattern: &str, text: &str) -> Option<bool> {
    let mut machine = Machine::new(pattern)?;
    let start = machine.start()?;
    let end = text
        .bytes()
        .try_fold(start, |state, byte| machine.step(state, byte))?;
    machine.accepts(end)
}

/// A shortest string that matches all of `wide` but not `narrow`. The outer None is "unknown".
pub(super) fn counterexample(wide: &[String], narrow: &str) -> Option<Option<String>> {
    let patterns = [narrow, ANY_TEXT]
        .into_iter()
        .chain(wide.iter().map(String::as_str));
    let mut machines: Vec<_> = patterns.map(Machine::new).collect::<Option<_>>()?;
    let start: Vec<_> = machines
        .iter_mut()
        .map(Machine::start)
        .collect::<Option<_>>()?;
    let alphabet = alphabet(&machines);
    let mut seen = HashSet::from([start.clone()]);
    let mut queue = VecDeque::from([(start, Vec::new())]);

    while let Some((states, text)) = queue.pop_front() {
        let verdicts = machines
            .iter_mut()
            .zip(&states)
            .map(|(machine, state)| machine.accepts(*state));
        let verdicts: Vec<_> = verdicts.collect::<Option<_>>()?;
        if !verdicts[0] && !verdicts[1..].contains(&false) {
            return String::from_utf8(text).ok().map(Some);
        }
        for &byte in &alphabet {
            let next = machines
                .iter_mut()
                .zip(&states)
                .map(|(machine, state)| machine.step(*state, byte));
            let next: Vec<_> = next.collect::<Option<_>>()?;
            let is_hopeless = next[0] == State::Matched || next[1..].contains(&State::Failed);
            if !is_hopeless && seen.insert(next.clone()) {
                queue.push_back((next, [&text[..], &[byte]].concat()));
            }
        }
        if seen.len() > MAX_STATES {
            return None;
        }
    }
    Some(None)
}

/// One byte of each class that the machines tell apart, the most readable first.
fn alphabet(machines: &[Machine]) -> Vec<u8> {
    let readable = (b'a'..=b'z')
        .chain(b'0'..=b'9')
        .chain(b'A'..=b'Z')
        .chain(b' '..=b'~');
    let mut seen = HashSet::new();
    let classes = |byte| {
        machines
            .iter()
            .map(|machine| machine.dfa.byte_classes().get(byte))
            .collect::<Vec<_>>()
    };
    readable
        .chain(0..=u8::MAX)
        .filter(|byte| seen.insert(classes(*byte)))
        .collect()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum State {
    /// A schema's pattern may match anywhere, so nothing that follows can undo this.
    Matched,
    Failed,
    Reading(LazyStateID),
}

struct Machine {
    dfa: DFA,
    cache: Cache,
}

impl Machine {
    fn new(pattern: &str) -> Option<Self> {
        // Clearing the cache would void the states that the search holds, so that is an error.
        let config = DFA::config()
            .match_kind(MatchKind::All)
            .minimum_cache_clear_count(Some(0));
        let limit = thompson::Config::new().nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
        let dfa = DFA::builder()
            .configure(config)
            .thompson(limit)
            .build(&from_ecmascript(pattern))
            .ok()?;
        Some(Self {
            cache: dfa.create_cache(),
            dfa,
        })
    }

    fn start(&mut self) -> Option<State> {
        let anywhere = start::Config::new().anchored(Anchored::No);
        self.dfa
            .start_state(&mut self.cache, &anywhere)
            .ok()
            .map(State::Reading)
    }

    fn step(&mut self, state: State, byte: u8) -> Option<State> {
        let State::Reading(id) = state else {
            return Some(state);
        };
        Some(match self.dfa.next_state(&mut self.cache, id, byte).ok()? {
            id if id.is_match() => State::Matched,
            id if id.is_dead() => State::Failed,
            id => State::Reading(id),
        })
    }

    fn accepts(&mut self, state: State) -> Option<bool> {
        match state {
            State::Reading(id) => Some(
                self.dfa
                    .next_eoi_state(&mut self.cache, id)
                    .ok()?
                    .is_match(),
            ),
            other => Some(other == State::Matched),
        }
    }
}

/// In a schema's dialect `\d` and `\w` are ASCII, and `[` and `&&` in a class are plain characters.
fn from_ecmascript(pattern: &str) -> String {
    let (mut rust, mut in_class) = (String::new(), false);
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                Some('d') => rust += "[0-9]",
                Some('D') => rust += "[^0-9]",
                Some('w') => rust += "[0-9A-Za-z_]",
                Some('W') => rust += "[^0-9A-Za-z_]",
                Some(bracket @ ('<' | '>')) => rust.push(bracket),
                escaped => rust.extend(['\\'].into_iter().chain(escaped)),
            },
            '[' | '&' | '~' if in_class => rust.extend(['\\', character]),
            _ => {
                in_class = character == '[' || (in_class && character != ']');
                rust.push(character);
            }
        }
    }
    rust
}
