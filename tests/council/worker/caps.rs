//! The visitor's and the address's caps are exact and fair.

use futures::future::join_all;
use serde_json::json;
use xtask::council::{Answer, canned};

use super::assert_blocked;
use crate::client::{DEFAULT_FIVE, NEVER, OpenStream, Visitor, eventually};
use crate::deployed::Deployed;

/// Returns how many of forty questions at once were admitted.
async fn burst(worker: &Deployed, reason: &str, visitor: impl Fn() -> Visitor) -> usize {
    let question = format!("Does the {reason} cap hold?");
    let ask = async |_| {
        let response = visitor().ask(&question).await;
        if response.status() != 200 {
            assert_blocked(response, reason).await;
            return 0;
        }
        OpenStream::new(response).rest().await;
        1
    };
    let admitted = join_all((0..40).map(ask)).await.into_iter().sum();
    let rows = worker
        .questions()
        .await
        .into_iter()
        .filter(|it| *it == question);
    assert_eq!(rows.count(), admitted);
    assert_eq!(worker.upstream.calls(&question).len(), admitted * 7);
    admitted
}

pub async fn forty_at_once_with_one_cookie_or_from_one_address_admit_exactly_the_cap(
    worker: &Deployed,
) {
    let one = worker.visitor().returning();
    let with_the_cookie = || Visitor {
        cookie: one.cookie.clone(),
        ..worker.visitor()
    };
    assert_eq!(burst(worker, "visitor", with_the_cookie).await, 2);
    let neighbour = worker.visitor();
    assert_eq!(burst(worker, "ip", || neighbour.clone()).await, 3);

    let counts = json!(worker.sql("SELECT * FROM daily_counts").await);
    let mut columns: Vec<&String> = counts[0].as_object().unwrap().keys().collect();
    columns.sort();
    assert_eq!(columns, ["caller", "day", "forgiven", "used"]);
    let stored = format!(
        "{counts}{}",
        json!(worker.sql("SELECT * FROM councils").await)
    );
    assert!(!stored.contains(&one.cookie["woo_vid=".len()..]));
}

pub async fn an_outage_is_refunded_but_leaving_after_a_reply_and_a_refusal_are_not(
    worker: &Deployed,
) {
    let (outage, visitor) = ("Is an outage my fault?", worker.visitor().returning());
    for name in DEFAULT_FIVE {
        worker
            .upstream
            .script(outage, name, vec![Answer::error(401); 4]);
    }
    // That is more than either cap.
    for _ in 0..4 {
        assert_eq!(visitor.council(outage).await.all("error").len(), 5);
    }

    let left = "Does leaving count?";
    let hang = Answer::error(500).after(NEVER);
    worker.upstream.script(left, DEFAULT_FIVE[1], [hang]);
    let mut live = OpenStream::new(visitor.ask(left).await);
    let slug = live.slug().await;
    assert_eq!(live.next().await.unwrap().0, "wizard");
    drop(live);
    let has_stopped = async || visitor.stored(&slug).await["council"]["status"] == "stopped";
    eventually("the council stops", has_stopped).await;

    let refused = "Does a refusal count?";
    for name in DEFAULT_FIVE {
        let refusal = Answer::message(canned(name), "refusal");
        worker.upstream.script(refused, name, [refusal]);
    }
    assert_eq!(
        visitor.council(refused).await.causes(),
        ["refused"; 5].join(" ")
    );
    assert_blocked(visitor.ask("And a third?").await, "visitor").await;
}
