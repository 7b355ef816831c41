//! JUnit XML: a test case per id and revision. It is red exactly when the exit code is not 0.

use std::collections::HashMap;
use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::detail::in_full;
use super::verdict;
use crate::model::{CaseResult, Coverage, Report, Verdict, grouped};

impl Report {
    pub(crate) fn to_junit(&self) -> String {
        let mut junit = quick_junit::Report::new(&self.program);
        junit.set_time(Duration::from_millis(self.duration_ms));
        // CI shows a file with no test in it as a success.
        let unmet = self.unmet.iter().filter(|_| self.policy.is_check());
        let is_in_vain = self.coverage.as_ref().is_some_and(Coverage::is_in_vain);
        let reach = verdict::reach(self);
        let in_vain = reach.iter().filter(|_| is_in_vain);
        let errors = (self
            .error
            .iter()
            .map(|why| ("the run starts", "could not run", why)))
        .chain(
            self.interruption
                .iter()
                .map(|why| ("the run ends", "cut short", why)),
        )
        .chain(unmet.map(|why| ("what was asked for ran", "did not run", why)))
        .chain(in_vain.map(|why| ("a call succeeds", "no call succeeded", why)));
        let errors: Vec<_> = errors
            .map(|(name, kind, why)| {
                let mut case = TestCase::new(name, error_status(kind, why));
                case.set_classname("run");
                case
            })
            .collect();
        if !errors.is_empty() {
            junit.add_test_suite(self.suite("run", errors));
        }
        let mut names = HashMap::new();
        for (family, results) in grouped(&self.cases, |result| result.family()) {
            let cases = results
                .into_iter()
                .map(|result| self.case(result, &mut names));
            junit.add_test_suite(self.suite(family, cases));
        }
        let lines = reach
            .iter()
            .map(|it| format!("{} {it}", verdict::sentence(self)));
        let lines = Vec::from_iter(
            lines
                .chain(verdict::gaps(self, true))
                .chain(self.notes.clone()),
        );
        if let Some(suite) = junit.test_suites.first_mut().filter(|_| !lines.is_empty()) {
            suite.add_properties(reach.as_deref().map(|reach| ("coverage", reach)));
            suite.set_system_out(lines.join("\n"));
        }
        // Only the writer can fail, and this one is a `Vec`.
        junit.to_string().unwrap_or_default()
    }

    fn suite(&self, name: &str, cases: impl IntoIterator<Item = TestCase>) -> TestSuite {
        let mut suite = TestSuite::new(name);
        suite.add_property(("target", self.target.as_str()));
        suite.add_test_cases(cases);
        suite
    }

    /// `names` counts the names so far, since CI shows only one test of each.
    fn case(&self, result: &CaseResult, names: &mut HashMap<String, usize>) -> TestCase {
        let mut name = result.id.to_owned();
        name.extend(result.revision.map(|revision| format!(" [{revision}]")));
        let count = *names
            .entry(name.clone())
            .and_modify(|it| *it += 1)
            .or_insert(1);
        if count > 1 {
            name += &format!(" #{count}");
        }
        let mut case = TestCase::new(name, self.status(result));
        case.set_classname(result.family());
        case.set_time(Duration::from_millis(result.duration_ms));
        if result.finding.is_some() {
            let details = in_full(self, &[result]);
            if matches!(case.status, TestCaseStatus::NonSuccess { .. }) {
                case.status.set_description(details);
            } else {
                case.set_system_out(details);
            }
        }
        case
    }

    fn status(&self, result: &CaseResult) -> TestCaseStatus {
        let stale = self.stale.iter().find(|entry| entry.concerns(result));
        let with_message = |mut status: TestCaseStatus, message: String| {
            status.set_message(message);
            status
        };
        match (result.outcome, &result.accepted, stale) {
            (outcome, ..)
                if result.blocks && (outcome == Verdict::Fail || self.policy.is_check()) =>
            {
                let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
                status.set_type(result.requirement.id);
                with_message(status, result.headline())
            }
            (_, _, Some(entry)) => error_status("stale baseline entry", &entry.to_string()),
            (outcome, Some(reason), _) => with_message(
                TestCaseStatus::skipped(),
                format!("the baseline accepts `{outcome}`: {reason}"),
            ),
            _ if self.policy.is_in_doubt(result) => {
                error_status("inconclusive", &result.headline())
            }
            _ if result.blocks => error_status("warning under --strict", &result.headline()),
            (Verdict::Skip | Verdict::Inconclusive, ..) => {
                with_message(TestCaseStatus::skipped(), result.headline())
            }
            (Verdict::Pass | Verdict::Warn | Verdict::Fail, ..) => TestCaseStatus::success(),
        }
    }
}

fn error_status(kind: &str, message: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status.set_type(kind).set_message(message);
    status
}
