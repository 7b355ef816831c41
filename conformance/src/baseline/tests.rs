use super::update::Edit;
use super::*;
use crate::engine::{Run, Runs, Target};
use crate::history::Asker;
use crate::model::{Policy, Requirement, Stop};
use crate::runner::{case_result, empty_report};

use Verdict::{Fail, Inconclusive, Pass, Skip, Warn};

const fn case(id: &'static str, effect: Effect) -> Case {
    Case {
        id,
        requirement: Requirement::must("R1", "A rule.").on(&[OLD, NEW]),
        effect,
        run: |_| Box::pin(async { Ok(()) }),
    }
}

const OLD: Revision = Revision::V2025_03_26;
const NEW: Revision = Revision::V2025_06_18;
const CASES: &[Case] = &[
    case("s/f/one", Effect::Reads),
    case("s/f/two", Effect::Reads),
    case("s/f/audit", Effect::Observes),
];
const SUITES: &[Suite] = &[Suite::new("s", Runs::OnEachRevision, &[CASES], |_| {
    "A spec".into()
})];
const ONE: &str = "version = 1\n[[accept]]\ncase = 's/f/one'\nreason = 'why'\n";

fn config() -> Config {
    Config::new("http://127.0.0.1/mcp").unwrap()
}

fn parse(text: &str) -> Result<Baseline<'static>, UsageError> {
    Baseline::parse(UserFile::decode("b.toml", text.as_bytes())?, SUITES)
}

/// A row per case, in the order of `CASES`, with its verdict on each revision.
fn report(rows: &[&[Verdict]]) -> Report {
    let run = Run::new(&config()).unwrap();
    let mut results = Vec::new();
    for (case, row) in CASES.iter().zip(rows) {
        for (revision, verdict) in [OLD, NEW].into_iter().zip(*row) {
            let outcome = match verdict {
                Pass => Ok(()),
                Fail => Err(Stop::violation("status", 202, 200)),
                Warn => Err(Stop::violation("status", 202, 200).only_warn()),
                Inconclusive => Err(Stop::inconclusive("silence")),
                Skip => Err(Stop::skip("no token")),
            };
            let target = Target::new(&run, Asker::Run, Some(revision));
            results.push(case_result(&SUITES[0], case, &target, outcome, 0));
        }
    }
    let mut report = empty_report(&config());
    report.policy = Policy::Run { strict: true };
    report.set_cases(results);
    report
}

/// The exit code under `--strict`, and how many entries are stale.
fn judge(text: &str, rows: &[&[Verdict]], config: &Config) -> (u8, usize) {
    let mut report = report(rows);
    parse(text).unwrap().apply(&mut report, config);
    let junit = report.to_junit();
    let is_red = junit.contains("<failure") || junit.contains("<error");
    assert_eq!(is_red, report.exit_code(true) != 0, "{junit}");
    (report.exit_code(true), report.stale.len())
}

#[test]
fn an_entry_accepts_one_outcome_and_is_stale_only_when_disproved() {
    let table: &[(&str, &[Verdict], (u8, usize))] = &[
        ("", &[Fail, Fail], (0, 0)),
        ("", &[Fail, Pass], (0, 0)),
        ("", &[Pass, Pass], (1, 1)),
        ("", &[Pass, Skip], (1, 1)),
        ("", &[Warn, Pass], (1, 1)),
        ("", &[Pass, Inconclusive], (3, 0)),
        ("", &[Skip, Skip], (0, 0)),
        ("", &[], (0, 0)),
        ("revisions = ['2025-03-26']", &[Fail, Pass], (0, 0)),
        ("revisions = [2025-03-26]", &[Fail, Fail], (1, 0)),
        ("revisions = ['2025-06-18']", &[Pass], (0, 0)),
        (
            "revisions = ['2025-03-26', '2025-06-18']",
            &[Fail, Pass],
            (1, 1),
        ),
        ("outcome = 'warn'", &[Warn, Warn], (0, 0)),
        ("outcome = 'warn'", &[Warn, Fail], (1, 0)),
        ("outcome = 'inconclusive'", &[Inconclusive, Pass], (0, 0)),
        ("outcome = 'inconclusive'", &[Pass, Pass], (1, 1)),
    ];
    for (extra, row, expected) in table {
        assert_eq!(
            judge(&format!("{ONE}{extra}"), &[row], &config()),
            *expected,
            "{extra} {row:?}"
        );
    }
    assert_eq!(judge(ONE, &[&[Fail], &[Fail]], &config()), (1, 0));
}

#[test]
fn a_narrowed_run_says_nothing_of_what_it_left_out() {
    let mut one_revision = config();
    one_revision.revisions = vec![OLD];
    assert_eq!(judge(ONE, &[&[Pass]], &one_revision), (0, 0));
    assert_eq!(
        judge(
            &format!("{ONE}revisions = ['2025-03-26']"),
            &[&[Pass]],
            &one_revision
        ),
        (1, 1)
    );

    let mut some_cases = config();
    some_cases.cases = vec!["s/f/audit".into()];
    let (audit, rows): (_, &[&[_]]) = (ONE.replace("one", "audit"), &[&[], &[], &[Pass, Pass]]);
    assert_eq!(judge(&audit, rows, &some_cases), (0, 0));
    assert_eq!(judge(&audit, rows, &config()), (1, 1));
}

#[test]
fn mistakes_name_the_line_and_the_cure() {
    let mistakes = [
        ONE.replace("reason", "raeson"),
        ONE.replace("accept", "accepted"),
        ONE.replace("[[accept]]", "[accept]"),
        ONE.replace("one", "on"),
        ONE.replace("why", " "),
        ONE.replace("reason = 'why'", ""),
        ONE.replace("'why'", "why"),
        ONE.replace("version = 1", ""),
        ONE.replace("version = 1", "version = 2\nnew_key = 1"),
        format!("{ONE}revision = '2025-03-26'"),
        format!("{ONE}revisions = ['2026-07-28']"),
        format!("{ONE}revisions = []"),
        format!("{ONE}outcome = 'failed'"),
        ONE.to_owned() + &ONE.replace("version = 1", "") + "revisions = ['2025-03-26']",
    ];
    let messages = mistakes.map(|text| parse(&text).err().unwrap().to_string());
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn an_update_keeps_reasons_comments_and_what_did_not_run() {
    let mut baseline = parse(
        "# Ours.
version = 1

# Goes with its entry.
[[accept]]
case = 's/f/two'
reason = 'fixed'

# See the tracker.
[[accept]]
case   = 's/f/one' # odd spacing
revisions = ['2025-03-26', '2025-06-18'] # both
reason = 'the SDK does this'

[[accept]]
case = 's/f/audit'
reason = 'did not run'
# The end.
",
    )
    .unwrap();
    let mut run = report(&[&[Fail, Inconclusive], &[Warn, Warn]]);
    run.policy = Policy::Run { strict: false };
    assert_eq!(
        baseline.update(&run, &config(), None).unwrap(),
        Edit {
            added: 1,
            removed: 1
        }
    );

    let rows: &[&[_]] = &[&[Fail, Pass], &[Warn, Warn]];
    assert_eq!(
        baseline
            .update(&report(rows), &config(), Some("a \"new\" one"))
            .unwrap(),
        Edit {
            added: 1,
            removed: 2
        }
    );
    insta::assert_snapshot!(baseline.text());
    assert_eq!(judge(baseline.text(), rows, &config()), (0, 0));
}

#[test]
fn whatever_the_file_held_an_update_makes_the_run_pass() {
    let verdicts = [Pass, Fail, Warn, Inconclusive, Skip];
    let rows: Vec<_> = verdicts
        .iter()
        .flat_map(|old| verdicts.map(|new| [*old, new]))
        .collect();
    let reports: Vec<_> = rows.iter().map(|row| report(&[row])).collect();
    let inline = "version = 1\naccept = [{ case = 's/f/one', reason = 'why' }]";
    for (start, stride) in [("", 1), ("version = 1\naccept = []", 13), (inline, 13)] {
        for (before, after) in reports
            .iter()
            .flat_map(|before| reports.iter().map(move |after| (before, after)))
            .step_by(stride)
        {
            let mut baseline = parse(start).unwrap();
            baseline.update(before, &config(), None).unwrap();
            baseline.update(after, &config(), None).unwrap();
            let mut judged = after.clone();
            baseline.apply(&mut judged, &config());
            assert_eq!(judged.exit_code(true), 0, "{}", baseline.text());
        }
    }
}

#[test]
fn every_format_shows_what_is_accepted_and_what_is_stale() {
    let text = format!("{ONE}[[accept]]\ncase = 's/f/two'\nreason = 'fixed'");
    let mut report = report(&[&[Fail, Inconclusive], &[Pass, Skip], &[Fail, Warn]]);
    report.policy = Policy::Run { strict: false };
    parse(&text).unwrap().apply(&mut report, &config());
    report.program = "harness 1.0".into();
    insta::assert_snapshot!("text", report.to_text());
    insta::assert_snapshot!("junit", report.to_junit());
    insta::assert_snapshot!("markdown", report.to_markdown());
    let json: serde_json::Value = serde_json::from_str(&report.to_json()).unwrap();
    assert_eq!(json["cases"][0]["outcome"], "fail");
    assert_eq!(json["cases"][0]["accepted"], "why");
    assert_eq!(json["stale"][0]["line"], 6);
}

#[test]
fn an_entry_with_an_impact_does_not_accept_a_worse_finding() {
    assert_eq!(
        judge(&format!("{ONE}impact = 'harm'"), &[&[Fail]], &config()),
        (0, 0)
    );
    assert_eq!(
        judge(&format!("{ONE}impact = 'risk'"), &[&[Fail]], &config()),
        (1, 0)
    );
}

/// The first case, judged for each subject that is given with whether it fails.
fn report_on_subjects(subjects: &[(&str, bool)]) -> Report {
    let target = Target::new(&Run::new(&config()).unwrap(), Asker::Run, Some(NEW));
    let outcomes = subjects.iter().map(|&(subject, fails)| {
        let work = async |_: &_| crate::model::expect(!fails, subject, 1, 2);
        futures::FutureExt::now_or_never(target.about(subject, work)).unwrap()
    });
    let outcome = crate::model::worst(outcomes);
    let mut report = empty_report(&config());
    report.set_cases(vec![case_result(
        &SUITES[0], &CASES[0], &target, outcome, 0,
    )]);
    report
}

#[test]
fn an_entry_with_a_subject_accepts_no_other() {
    let judge = |line: &str, subjects: &[(&str, bool)]| {
        let mut report = report_on_subjects(subjects);
        parse(&format!("{ONE}{line}"))
            .unwrap()
            .apply(&mut report, &config());
        (
            report.exit_code(false),
            report.stale.len(),
            report.notes.concat(),
        )
    };
    let add = "subject = 'add'";
    assert_eq!(
        judge(add, &[("get", false), ("add", true)]),
        (0, 0, "".into())
    );
    assert_eq!(
        judge(add, &[("add", false), ("add", true)]),
        (0, 0, "".into())
    );
    assert_eq!(
        judge(add, &[("add", true), ("get", true)]),
        (1, 0, "".into())
    );
    assert_eq!(
        judge(add, &[("add", false), ("get", true)]),
        (1, 1, "".into())
    );
    assert_eq!(
        judge("", &[("add", true), ("get", true)]),
        (0, 0, "".into())
    );
    let (code, _, note) = judge("subject = 'ad'", &[("add", true)]);
    assert!(
        code == 1 && note.ends_with("judged no `ad`. The nearest is `add`."),
        "{note}"
    );
}

#[test]
fn a_subject_is_also_one_of_the_tools_that_a_finding_names() {
    for (tools, code) in [
        (vec!["add".into()], 0),
        (vec!["add".into(), "get".into()], 1),
    ] {
        let mut report = report(&[&[Fail]]);
        report.cases[0].finding.as_mut().unwrap().tools = tools;
        parse(&format!("{ONE}subject = 'add'"))
            .unwrap()
            .apply(&mut report, &config());
        assert_eq!(report.exit_code(false), code);
    }
}

#[test]
fn an_update_names_each_subject_that_fails() {
    let mut baseline = parse("").unwrap();
    let mut update = |subjects: &[(&str, bool)]| {
        baseline
            .update(&report_on_subjects(subjects), &config(), None)
            .unwrap();
        let subjects = baseline
            .entries
            .iter()
            .map(|entry| entry.subject.clone().unwrap());
        subjects.collect::<Vec<_>>()
    };
    assert_eq!(
        update(&[("add", true), ("get", false), ("put", true)]),
        ["add", "put"]
    );
    assert_eq!(
        update(&[("add", false), ("get", false), ("put", true)]),
        ["put"]
    );
}
