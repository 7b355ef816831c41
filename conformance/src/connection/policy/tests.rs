//! The machines against scripted servers, on virtual time.

use std::time::Duration;

use http::Method;
use proptest::prelude::*;

use super::Diagnosis::{NoControl, OnlyThisRequest, Recovered};
use super::*;
use crate::transport::{Awaited, Repeat, Request, Trouble};

const ERROR: Trouble = Trouble::ServerError { status: 500 };
const GATEWAY: Trouble = Trouble::Gateway { status: 502 };
const SILENCE: Trouble = Trouble::TimedOut(Awaited::Anything);
const SECOND: Duration = Duration::from_secs(1);

fn read() -> Request {
    Request::new(Method::POST)
}

/// How it ends, after how many attempts and how much waiting. Once `script` has run out, the
/// server answers with a refusal.
fn play(request: &Request, script: &[(Trouble, Diagnosis)]) -> (Next, usize, Duration) {
    let (mut recovery, mut waited) = (Recovery::new(request, false), Duration::ZERO);
    for attempt in 0.. {
        let step = script.get(attempt);
        let next = match (recovery.after_attempt(step.map(|it| &it.0), false), step) {
            (Next::Diagnose(trouble), Some((_, diagnosis))) => {
                recovery.after_diagnosis(&trouble, *diagnosis)
            }
            (next, _) => next,
        };
        match next {
            Next::SendAgainIn(pause) => waited += pause,
            end => return (end, attempt + 1, waited),
        }
    }
    unreachable!()
}

fn always(trouble: Trouble, diagnosis: Diagnosis) -> Vec<(Trouble, Diagnosis)> {
    vec![(trouble, diagnosis); 20]
}

fn any_script() -> impl Strategy<Value = Vec<(Trouble, Diagnosis)>> {
    let troubles = prop::sample::select(vec![
        ERROR,
        GATEWAY,
        SILENCE,
        Trouble::NoResponse,
        Trouble::SessionLost { status: 404 },
        Trouble::TokenRejected { status: 401 },
        Trouble::Reset {
            cause: "fake".into(),
        },
        Trouble::Exited {
            how: "ended".into(),
            output: Default::default(),
        },
    ]);
    let diagnoses = prop::sample::select(vec![NoControl, OnlyThisRequest, Recovered]);
    prop::collection::vec((troubles, diagnoses), 0..12)
}

proptest! {
    #[test]
    fn a_write_is_sent_once(script in any_script()) {
        prop_assert_eq!(play(&read().writes(), &script).1, 1);
    }

    #[test]
    fn a_read_ends_within_six_attempts_and_two_seconds(script in any_script()) {
        let (_, attempts, waited) = play(&read(), &script);
        prop_assert!(attempts <= 6 && waited < 2 * SECOND);
    }

    #[test]
    fn an_outage_is_never_the_answer(script in any_script()) {
        let script: Vec<_> = script.into_iter().map(|(trouble, _)| (trouble, Recovered)).collect();
        let (end, attempts, _) = play(&read(), &script);
        prop_assert_eq!(end == Next::Accept, attempts > script.len());
    }
}

#[test]
fn trouble_that_spares_the_control_each_time_is_the_answer() {
    let ends = |trouble| {
        let (end, attempts, _) = play(&read(), &always(trouble, OnlyThisRequest));
        (end, attempts)
    };
    assert_eq!(ends(ERROR), (Next::Accept, 3));
    assert_eq!(ends(GATEWAY), (Next::Accept, 3));
    assert_eq!(ends(SILENCE), (Next::Accept, 2));
}

#[test]
fn with_no_control_a_gateway_gets_a_second_and_is_no_answer() {
    assert_eq!(
        play(&read(), &always(GATEWAY, NoControl)),
        (Next::Fail(GATEWAY), 3, SECOND)
    );
}

#[test]
fn the_refusal_of_what_may_have_been_spent_says_nothing() {
    let request = Request {
        repeat: Repeat::UnlessSpent,
        ..read()
    };
    assert_eq!(
        play(&request, &[(GATEWAY, NoControl)]).0,
        Next::Fail(GATEWAY)
    );
    assert_eq!(play(&request, &[]).0, Next::Accept);
}

#[test]
fn a_429_is_waited_out_for_as_long_as_the_patience_lasts() {
    let throttled = |is_write| Trouble::RateLimited {
        retry_after: Some(2 * SECOND),
        is_write,
    };
    let (mut pacing, mut waits) = (Pacing::new(30 * SECOND), Vec::new());
    assert_eq!(
        pacing.after_attempt(Duration::ZERO, Some(&throttled(true)), 0),
        None
    );
    while let Some(wait) = pacing.after_attempt(
        waits.iter().sum(),
        Some(&throttled(false)),
        waits.len() as u32,
    ) {
        waits.push(wait);
    }
    assert_eq!(waits, [2, 2, 2, 4, 8, 8].map(Duration::from_secs));
    pacing.after_attempt(40 * SECOND, None, 0);
    assert!(
        pacing
            .after_attempt(41 * SECOND, Some(&throttled(false)), 0)
            .is_some()
    );
}

/// Asks a server that is down for so long, until the machine has decided.
fn wait_out(outages: &mut Outages, downtime: Duration) -> Wait {
    let mut now = Duration::ZERO;
    loop {
        match outages.after_control(now, now, (now < downtime).then(|| "refused".into())) {
            Wait::AskAgainIn(pause) => now += pause,
            end => return end,
        }
    }
}

#[test]
fn two_restarts_are_waited_for_and_a_third_or_a_long_one_is_not() {
    let mut outages = Outages::new(90 * SECOND);
    assert_eq!(
        wait_out(&mut outages, Duration::ZERO),
        Wait::Over { was_down: false }
    );
    for _ in 0..2 {
        assert_eq!(
            wait_out(&mut outages, 14 * SECOND),
            Wait::Over { was_down: true }
        );
    }
    assert!(matches!(wait_out(&mut outages, SECOND), Wait::GiveUp(_)));
    let last = "refused".into();
    assert_eq!(
        wait_out(&mut Outages::new(90 * SECOND), 16 * SECOND),
        Wait::GiveUp(Trouble::Down { last })
    );
}
