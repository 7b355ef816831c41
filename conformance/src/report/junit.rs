//! JUnit XML: a test case per id and revision. It is red exactly when the exit code is not 0.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::in_full;
use crate::model::{CaseResult, Report, Verdict, grouped};

impl Report {
    pub(crate) fn to_junit(&self, strict: bool) -> String {
        let mut junit = quick_junit::Report::new(&self.program);
        junit.set_time(Duration::from_millis(self.duration_ms));
        if let Some(error) = &self.error {
            // CI shows a file with no test in it as a success.
            let mut case = TestCase::new("the run starts", error_status("could not run", error));
            case.set_classname("run");
            junit.add_test_suite(self.suite("run", [case]));
        }
        for (family, results) in grouped(&self.cases, |result| result.family()) {
            let cases = results.into_iter().map(|result| self.case(result, strict));
            junit.add_test_suite(self.suite(family, cases));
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

    fn case(&self, result: &CaseResult, strict: bool) -> TestCase {
        let name = match result.revision {
            Some(revision) => format!("{} [{revision}]", result.id),
            None => result.id.to_owned(),
        };
        let mut case = TestCase::new(name, self.status(result, strict));
        case.set_classname(result.family());
        case.set_time(Duration::from_millis(result.duration_ms));
        if result.finding.is_some() {
            let details = in_full(&[result]);
            if matches!(case.status, TestCaseStatus::NonSuccess { .. }) {
                case.status.set_description(details);
            } else {
                case.set_system_out(details);
            }
        }
        case
    }

    fn status(&self, result: &CaseResult, strict: bool) -> TestCaseStatus {
        let stale = self.stale.iter().find(|entry| entry.concerns(result));
        let with_message = |mut status: TestCaseStatus, message: String| {
            status.set_message(message);
            status
        };
        match (result.outcome, &result.accepted, stale) {
            (Verdict::Fail, None, _) => {
                let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
                status.set_type(result.requirement.id);
                with_message(status, result.headline())
            }
            (_, _, Some(entry)) => error_status("stale baseline entry", &entry.to_string()),
            (outcome, Some(reason), _) => with_message(
                TestCaseStatus::skipped(),
                format!("the baseline accepts `{outcome}`: {reason}"),
            ),
            (Verdict::Inconclusive, ..) => error_status("inconclusive", &result.headline()),
            (Verdict::Warn, ..) if strict => {
                error_status("warning under --strict", &result.headline())
            }
            (Verdict::Skip, ..) => with_message(TestCaseStatus::skipped(), result.headline()),
            (Verdict::Pass | Verdict::Warn, ..) => TestCaseStatus::success(),
        }
    }
}

fn error_status(kind: &str, message: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status.set_type(kind).set_message(message);
    status
}
