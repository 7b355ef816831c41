//! A model that fails slowly, on the hurried clock of `entry.js`.

use std::time::Duration;

use http::Method;
use xtask::council::{Answer, CLERK};

use crate::client::{DEFAULT_FIVE, Frames, OpenStream};
use crate::deployed::Deployed;

fn takes(seconds: u32, answer: Answer) -> Answer {
    answer.header("x-takes-seconds", &seconds.to_string())
}

/// Every call after the first wizard's gets `answer`.
async fn council_that_meets(worker: &Deployed, question: &str, answer: Answer) -> Frames {
    for part in DEFAULT_FIVE[1..].iter().chain(&[CLERK]) {
        worker
            .upstream
            .script(question, part, vec![answer.clone(); 2]);
    }
    worker.control(Method::POST, "hurry", "").await;
    let frames = worker.visitor().council(question).await;
    worker.control(Method::DELETE, "hurry", "").await;
    frames
}

pub async fn slow_failures_of_any_kind_end_the_calls_and_spare_the_clerk(worker: &Deployed) {
    for (question, answer, cause) in [
        ("A gateway?", Answer::new(504, "Timed out"), "unavailable"),
        ("A login page?", Answer::new(200, "<html>"), "malformed"),
    ] {
        let frames = council_that_meets(worker, question, takes(30, answer)).await;
        assert_eq!(
            frames.causes(),
            format!("{cause} timeout not_asked not_asked")
        );
        let called = ["Widdershins", "Widdershins", "The Lorekeeper"];
        assert_eq!(worker.upstream.parts(question)[2..], called);
        assert_eq!(frames.one("verdict")["fallback"], true);
    }
}

pub async fn a_model_that_hangs_is_waited_for_twice_and_no_more(worker: &Deployed) {
    let (question, visitor) = ("What if the model hangs?", worker.visitor());
    let hang = takes(3600, Answer::error(500));
    worker
        .upstream
        .script(question, DEFAULT_FIVE[0], [hang.clone()]);
    // A real moment, in which to look at the council.
    let later = hang.after(Duration::from_secs(1));
    worker.upstream.script(question, DEFAULT_FIVE[1], [later]);
    worker.control(Method::POST, "hurry", "").await;
    let mut live = OpenStream::new(visitor.ask(question).await);
    let slug = live.slug().await;
    // A minute on, the council is still known to sit.
    assert_eq!(live.next().await.unwrap().1["cause"], "timeout");
    assert_ne!(visitor.stored(&slug).await["council"]["status"], "stopped");
    let rest = live.rest().await;
    worker.control(Method::DELETE, "hurry", "").await;
    assert_eq!(rest.causes(), "timeout not_asked not_asked not_asked");
    assert_eq!(worker.upstream.parts(question)[1..], DEFAULT_FIVE[..2]);
}
