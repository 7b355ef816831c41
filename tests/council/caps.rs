//! The visitor's and the address's caps are exact and fair, under the real Worker.

use futures::future::join_all;
use serde_json::json;
use xtask::council::{Answer, canned};

use crate::admission::assert_blocked;
use crate::client::{DEFAULT_FIVE, NEVER, OpenStream, Visitor};
use crate::deployed::SHARED;

fn returning_visitor() -> Visitor {
    let number = rand::random::<u32>();
    Visitor {
        cookie: format!("woo_vid={number:08x}-0000-4000-8000-000000000000"),
        ..SHARED.visitor()
    }
}

/// Returns how many of forty questions at once were admitted.
async fn burst(reason: &str, visitor: impl Fn() -> Visitor) -> usize {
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
    let rows = SHARED.questions().into_iter().filter(|it| *it == question);
    assert_eq!(rows.count(), admitted);
    assert_eq!(SHARED.upstream.calls(&question).len(), admitted * 7);
    admitted
}

#[tokio::test]
async fn forty_at_once_with_one_cookie_or_from_one_address_admit_exactly_the_cap() {
    let one = returning_visitor();
    let with_the_cookie = || Visitor {
        cookie: one.cookie.clone(),
        ..SHARED.visitor()
    };
    assert_eq!(burst("visitor", with_the_cookie).await, 2);
    let neighbour = SHARED.visitor();
    assert_eq!(burst("ip", || neighbour.clone()).await, 3);

    let counts = json!(SHARED.sql("SELECT * FROM daily_counts"));
    let columns: Vec<&String> = counts[0].as_object().unwrap().keys().collect();
    assert_eq!(columns.len(), 3, "{columns:?}");
    let stored = format!("{counts}{}", json!(SHARED.sql("SELECT * FROM councils")));
    assert!(!stored.contains(&one.cookie["woo_vid=".len()..]));
}

#[tokio::test]
async fn an_outage_is_refunded_but_leaving_and_a_refusal_are_not() {
    let (outage, visitor) = ("Is an outage my fault?", returning_visitor());
    for name in DEFAULT_FIVE {
        SHARED
            .upstream
            .script(outage, name, vec![Answer::error(401); 4]);
    }
    // That is more than either cap.
    for _ in 0..4 {
        assert_eq!(visitor.council(outage).await.all("error").len(), 5);
    }

    let left = "Does leaving count?";
    let hang = Answer::error(500).after(NEVER);
    SHARED.upstream.script(left, DEFAULT_FIVE[0], [hang]);
    OpenStream::new(visitor.ask(left).await).slug().await;

    let refused = "Does a refusal count?";
    for name in DEFAULT_FIVE {
        let refusal = Answer::message(canned(name), "refusal");
        SHARED.upstream.script(refused, name, [refusal]);
    }
    assert_eq!(
        visitor.council(refused).await.causes(),
        ["refused"; 5].join(" ")
    );
    assert_blocked(visitor.ask("And a third?").await, "visitor").await;
}
