//! Which of the server's tools a run has seen work.

use std::cell::RefCell;
use std::collections::HashMap;

use crate::model::{Callable, Coverage, Reach};
use crate::secret::Scrubber;

#[derive(Default)]
pub(crate) struct Reached(RefCell<Tally>);

#[derive(Default)]
struct Tally {
    /// `None` until the tools have been listed.
    listed: Option<Vec<String>>,
    /// For each tool, the calls of a contract or a suite that knows it, and whether one succeeded.
    known: HashMap<String, (usize, bool)>,
    /// What the `calls` suite made of each tool, prompt and template, in the server's order.
    explored: Vec<Reach>,
    /// A sentence on each of its flags that named nothing.
    unmet: Vec<String>,
}

impl Reached {
    /// A token may be shown only some of the tools.
    pub(crate) fn list<'n>(&self, names: impl Iterator<Item = &'n str>) {
        let mut tally = self.0.borrow_mut();
        let listed = tally.listed.get_or_insert_default();
        let mut seen: std::collections::HashSet<_> = listed.iter().cloned().collect();
        listed.extend(
            names
                .map(str::to_owned)
                .filter(|name| seen.insert(name.clone())),
        );
    }

    pub(crate) fn call(&self, tool: &str, has_succeeded: bool) {
        let mut tally = self.0.borrow_mut();
        let (calls, answered) = tally.known.entry(tool.to_owned()).or_default();
        (*calls, *answered) = (*calls + 1, *answered || has_succeeded);
    }

    pub(crate) fn explore(&self, items: Vec<Reach>) {
        self.0.borrow_mut().explored = items;
    }

    pub(crate) fn leave_unmet(&self, sentence: String) {
        self.0.borrow_mut().unmet.push(sentence);
    }

    pub(crate) fn unmet(&self, scrubber: &Scrubber) -> Vec<String> {
        self.0
            .borrow()
            .unmet
            .iter()
            .map(|it| scrubber.line(it))
            .collect()
    }

    /// Safe to print. `None` if the run has no idea what there is to call.
    pub(crate) fn coverage(&self, asked: bool, scrubber: &Scrubber) -> Option<Coverage> {
        let tally = self.0.borrow();
        let unasked = |name: &String| Reach {
            reason: Some("not called".into()),
            flag: (!asked).then(|| "--call-tools".into()),
            ..Reach::new(Callable::Tool, name)
        };
        let mut items = match (&tally.explored[..], &tally.listed) {
            ([], None) if !asked => return None,
            ([], listed) => listed.iter().flatten().map(unasked).collect(),
            (explored, _) => explored.to_vec(),
        };
        for item in &mut items {
            if let Some((calls, answered)) = tally
                .known
                .get(&item.name)
                .filter(|_| item.kind == Callable::Tool)
            {
                if item.calls == 0 || (*answered && !item.answered) {
                    (item.reason, item.flag) =
                        ((!answered).then(|| "no call succeeded".into()), None);
                }
                (item.calls, item.answered) = (item.calls + calls, item.answered || *answered);
            }
            for text in [&mut item.name]
                .into_iter()
                .chain(&mut item.reason)
                .chain(&mut item.flag)
            {
                *text = scrubber.line(text);
            }
        }
        Some(Coverage::new(asked, items))
    }
}
