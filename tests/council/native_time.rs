//! How long things take, on a clock that the test controls.

use std::time::Duration;

use council_worker::Body;
use futures::{StreamExt, future};
use serde_json::json;
use tokio::time::{Instant, sleep};
use xtask::council::{Answer, CLERK, SEARCH};

use crate::client::{DEFAULT_FIVE, NEVER, OpenStream, Visitor, eventually};
use crate::native::{Native, serve};

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

#[tokio::test]
async fn a_visitor_who_leaves_half_way_stops_the_calls_and_keeps_the_turns() {
    let (question, native) = ("May I go?", Native::new(&[]));
    native.upstream.script(
        question,
        "The Lorekeeper",
        [Answer::error(500).after(NEVER)],
    );
    let visitor = Visitor::of(&serve(native.router()).await);
    let idle = native.holders();

    let mut live = OpenStream::new(visitor.ask(question).await);
    let slug = live.slug().await;
    let heard = [live.next().await.unwrap().1, live.next().await.unwrap().1];
    eventually("the third call", async || {
        native.upstream.calls(question).len() == 4
    })
    .await;
    drop(live);

    // Once nothing holds the platform, nothing is left that could make a call.
    eventually("the session is dropped", async || native.holders() == idle).await;
    let parts = [SEARCH, "Widow Morrow", "Widdershins", "The Lorekeeper"];
    assert_eq!(native.upstream.parts(question), parts);
    let page = visitor.share_page(&slug).await;
    assert!(
        heard
            .iter()
            .all(|turn| page.contains(turn["html"].as_str().unwrap()))
    );
    assert!(page.contains("unfinished: 2 of 5"));
}

#[tokio::test(start_paused = true)]
async fn every_wait_is_bounded() {
    let throttled = |seconds| Answer::error(429).header("retry-after", seconds);
    for (part, answer, seconds, calls) in [
        (SEARCH, Answer::canned(SEARCH).after(NEVER), 3, 7),
        ("Widdershins", Answer::error(500).after(NEVER), 60, 7),
        ("Widdershins", throttled("4"), 4, 8),
        ("Widdershins", throttled("86400"), 10, 8),
    ] {
        let (native, started) = (Native::new(&[]), Instant::now());
        native.upstream.script("When?", part, [answer]);
        assert!(
            native
                .ask("When?")
                .await
                .1
                .events()
                .ends_with("verdict done")
        );
        assert_eq!(started.elapsed(), Duration::from_secs(seconds));
        assert_eq!(native.upstream.calls("When?").len(), calls);
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_of_any_kind_costs_the_visitor_at_most_80_seconds() {
    let throttled = Answer::error(429).header("retry-after", "10");
    let kinds = [
        Answer::new(504, ""),
        Answer::new(200, "<html>"),
        Answer::error(401),
        throttled,
    ];
    for answer in kinds {
        for delay in [0, 7, 20, 30, 39, 59, 3600] {
            let (native, started) = (Native::new(&[]), Instant::now());
            for part in DEFAULT_FIVE[1..].iter().chain(&[CLERK]) {
                let slow = answer.clone().after(seconds(delay));
                native.upstream.script("Down?", part, vec![slow; 2]);
            }
            let (_, frames) = native.ask("Down?").await;
            let case = format!("{} after {delay} s", answer.status);
            assert!(started.elapsed() <= seconds(80), "{case}");
            let asked_clerk = native.upstream.parts("Down?").contains(&CLERK.into());
            assert!(
                !(frames.causes().contains("not_asked") && asked_clerk),
                "{case}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_model_that_hangs_is_given_up_on_after_80_seconds() {
    let (native, started) = (Native::new(&[]), Instant::now());
    for part in DEFAULT_FIVE {
        let hang = Answer::canned(part).after(NEVER);
        native.upstream.script("Hello?", part, [hang]);
    }
    let (_, frames) = native.ask("Hello?").await;
    assert_eq!(started.elapsed(), Duration::from_secs(80));
    assert_eq!(
        frames.causes(),
        "timeout timeout not_asked not_asked not_asked"
    );
    assert_eq!(native.upstream.parts("Hello?")[1..], DEFAULT_FIVE[..2]);
}

#[tokio::test(start_paused = true)]
async fn the_slowest_council_stays_within_the_free_plans_queries() {
    // With the pause between them, two such calls come just short of an outage.
    let (native, slow) = (Native::new(&[]), seconds(34));
    let others = [
        "Old Grund",
        "Likewise",
        "Nix",
        "Quibono",
        "Madame Thenwhat",
        CLERK,
    ];
    for part in DEFAULT_FIVE.into_iter().chain(others) {
        let throttled = Answer::error(429).header("retry-after", "10");
        let answers = [throttled, Answer::canned(part)].map(|it| it.after(slow));
        native.upstream.script("Slowly?", part, answers);
    }
    let ids = "nix likewise quibono thenwhat grund tally ozzimandias lorekeeper widdershins morrow";
    let body = json!({"question": "Slowly?", "wizardIds": ids.split(' ').collect::<Vec<_>>()});
    let started = Instant::now();
    native.post("/api/council", &body, NEVER).await;
    assert_eq!(started.elapsed(), seconds(11 * 78));
    let operations = native.state().operations.clone();
    assert!(operations.contains(&"keep_alive"));
    // A repeat also finds and reopens its council, and any may end in a refund and a stop.
    let queries = operations
        .iter()
        .filter(|it| !it.ends_with("counter"))
        .count()
        + 4;
    assert!(queries <= 50, "{queries}");
}

#[tokio::test(start_paused = true)]
async fn leaving_is_on_record_within_seconds_however_long_the_council_has_sat() {
    let (native, started) = (Native::new(&[]), Instant::now());
    for part in DEFAULT_FIVE {
        let slow = Answer::canned(part).after(seconds(50));
        native.upstream.script("Still there?", part, [slow]);
    }
    let body = json!({"question": "Still there?"});
    let (_, frames) = native.post("/api/council", &body, seconds(220)).await;
    let stored = native.json_at(&format!("/c/{}.json", frames.slug())).await;
    assert_eq!(stored["council"]["status"], "stopped");
    assert!(started.elapsed() <= seconds(221));
    assert_eq!(native.upstream.calls("Still there?").len(), 6);
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_is_open_but_unread_stops_and_a_dead_workers_lease_runs_out() {
    for (life, status_by) in [(NEVER, 4), (Duration::ZERO, 15)] {
        let (native, started) = (Native::new(&[]), Instant::now());
        let request = http::Request::post("/api/council").body(r#"{"question": "Hm?"}"#.into());
        let Body::Frames(session) = native.call(request.unwrap()).await.into_body() else {
            panic!("no council");
        };
        let (mut frames, work) = session.start();
        frames.next().await;
        let slug = native.state().councils.keys().next().unwrap().clone();
        let status =
            async || native.json_at(&format!("/c/{slug}.json")).await["council"]["status"].take();
        assert_eq!(status().await, "sitting");
        future::select(Box::pin(sleep(life)), Box::pin(work)).await;
        sleep(seconds(status_by) - started.elapsed()).await;
        assert_eq!(status().await, "stopped");
        assert!(native.upstream.calls("Hm?").len() <= 2);
    }
}

#[tokio::test(start_paused = true)]
async fn carrying_on_without_end_makes_a_bounded_number_of_calls() {
    let native = Native::new(&[]);
    let wasted = [Answer::error(500), Answer::error(500).after(NEVER)];
    let script = wasted.into_iter().cycle().take(100);
    native.upstream.script("Again?", "Widdershins", script);
    let body = json!({"question": "Again?", "key": "0123456789abcdef"});
    let mut statuses = Vec::new();
    for _ in 0..12 {
        statuses.push(native.post("/api/council", &body, seconds(5)).await.0);
    }
    assert_eq!(statuses, [&[200; 10][..], &[409; 2]].concat());
    assert_eq!(native.upstream.calls("Again?").len(), 2 + 2 * 10);
}
