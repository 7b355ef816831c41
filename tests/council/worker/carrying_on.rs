//! A council that was left can be carried on, by its asker alone.

use futures::future::join_all;
use serde_json::json;
use xtask::council::{Answer, CLERK, SEARCH, canned};

use super::assert_blocked;
use crate::client::{DEFAULT_FIVE, Frames, NEVER, OpenStream, Visitor, eventually, new_key};
use crate::deployed::Deployed;

const WHOLE: &str = "council search wizard wizard wizard wizard wizard verdict done";

struct Left {
    slug: String,
    key: String,
}

fn hang(worker: &Deployed, question: &str, position: usize) {
    let never = [Answer::error(500).after(NEVER)];
    worker
        .upstream
        .script(question, DEFAULT_FIVE[position], never);
}

/// Reads until the model has had `calls` about `question`.
async fn listen(
    worker: &Deployed,
    mut live: OpenStream,
    question: &str,
    calls: usize,
) -> (OpenStream, Left) {
    let (_, first) = live.next().await.unwrap();
    let [slug, key] = ["id", "key"].map(|field| first[field].as_str().unwrap().to_owned());
    let has_got_there = async || worker.upstream.calls(question).len() == 1 + calls;
    eventually("the call that hangs", has_got_there).await;
    (live, Left { slug, key })
}

async fn leave(worker: &Deployed, (live, left): (OpenStream, Left)) -> Left {
    drop(live);
    // Only the session's last word clears this. A lease that runs out does not.
    let given_up = format!(
        "SELECT 1 FROM councils WHERE slug = '{}' AND holder IS NULL",
        left.slug
    );
    let has_stopped = async || !worker.sql(&given_up).await.is_empty();
    eventually("the council gives up its lease", has_stopped).await;
    left
}

/// Asks, and leaves while the wizard at `position` thinks.
async fn ask_and_leave(
    worker: &Deployed,
    visitor: &Visitor,
    question: &str,
    position: usize,
) -> Left {
    hang(worker, question, position);
    let live = OpenStream::new(visitor.ask(question).await);
    leave(worker, listen(worker, live, question, position + 1).await).await
}

impl Left {
    async fn try_as(&self, visitor: &Visitor) -> reqwest::Response {
        visitor.carry_on(&self.slug, json!({"key": self.key})).await
    }

    async fn carry_on(&self, visitor: &Visitor) -> Frames {
        OpenStream::new(self.try_as(visitor).await).rest().await
    }
}

pub async fn the_asker_carries_on_from_the_next_wizard_at_no_further_charge(worker: &Deployed) {
    let (question, visitor) = ("May I come back?", worker.visitor().returning());
    let left = ask_and_leave(worker, &visitor, question, 2).await;
    let stopped = &visitor.stored(&left.slug).await["council"];
    assert_eq!(stopped["status"], "stopped");
    assert_eq!(stopped["resumable"], true);
    let closed = visitor.clone().under("KILL_SWITCH", "on");
    assert_blocked(left.try_as(&closed).await, "kill_switch").await;

    let with_none_left = (visitor.clone().under("MAX_QUESTIONS_PER_DAY", "1"))
        .under("IP_MAX_PER_DAY", "1")
        .under("GLOBAL_MAX_PER_DAY", "1");
    let frames = left.carry_on(&with_none_left).await;
    assert_eq!(frames.events(), WHOLE);
    assert_eq!(frames.one("done")["ok"], true);
    assert!(
        visitor
            .share_page(&left.slug)
            .await
            .contains(&frames.cards())
    );
    // A finished council is only told again.
    assert_eq!(left.carry_on(&visitor).await.0, frames.0);

    let parts = [&[SEARCH], &DEFAULT_FIVE[..3], &DEFAULT_FIVE[2..], &[CLERK]].concat();
    assert_eq!(worker.upstream.parts(question), parts);
    // The wizard is asked just what they were asked before, with the same replies and sources.
    let calls = worker.upstream.calls(question);
    assert_eq!(calls[3].text, calls[4].text);
    assert_eq!(frames.all("wizard")[2]["take"], canned("The Lorekeeper"));

    visitor.council("And is my second question left?").await;
    assert_blocked(visitor.ask("But no third?").await, "visitor").await;
}

pub async fn nobody_else_can_carry_a_council_on(worker: &Deployed) {
    let (question, asker) = ("Is it mine alone?", worker.visitor().returning());
    let left = ask_and_leave(worker, &asker, question, 1).await;
    let row = format!("SELECT * FROM councils WHERE slug = '{}'", left.slug);
    let row = worker.sql(&row).await.remove(0);
    let public = asker.share_page(&left.slug).await + &asker.stored(&left.slug).await.to_string();
    assert!(!format!("{row}{public}").contains(&left.key));
    assert!(!public.contains(row["key_hash"].as_str().unwrap()));

    for key in [json!(null), json!(new_key()), row["key_hash"].clone()] {
        let response = asker.carry_on(&left.slug, json!({"key": key})).await;
        assert_eq!(response.status(), 403, "{key}");
    }
    let elsewhere = asker.carry_on("000000000000", json!({"key": left.key}));
    assert_eq!(elsewhere.await.status(), 404);

    // As an earlier release stored it.
    let forget_key = "UPDATE councils SET key_hash = NULL, alive_until = NULL WHERE slug";
    worker.sql(&format!("{forget_key} = '{}'", left.slug)).await;
    assert_eq!(left.try_as(&asker).await.status(), 403);
    assert!(
        asker
            .share_page(&left.slug)
            .await
            .contains("will stay unfinished")
    );
    assert_eq!(worker.upstream.calls(question).len(), 3);
}

pub async fn ten_tabs_at_once_run_a_council_once(worker: &Deployed) {
    let (question, visitor) = ("How many tabs?", worker.visitor());
    let left = ask_and_leave(worker, &visitor, question, 1).await;
    for frames in join_all((0..10).map(|_| left.carry_on(&visitor))).await {
        let events = frames.events();
        assert!(
            events == WHOLE || events.ends_with("wizard busy"),
            "{events}"
        );
    }
    let parts = [&[SEARCH], &DEFAULT_FIVE[..2], &DEFAULT_FIVE[1..], &[CLERK]].concat();
    assert_eq!(worker.upstream.parts(question), parts);
}

pub async fn a_sitting_that_lost_its_lease_stops_and_writes_nothing(worker: &Deployed) {
    let (question, visitor) = ("Who has the floor?", worker.visitor());
    hang(worker, question, 1);
    let live = OpenStream::new(visitor.ask(question).await);
    let (live, first) = listen(worker, live, question, 2).await;
    let events = async || first.carry_on(&visitor).await.events();
    assert_eq!(events().await, "council search wizard busy");

    // A renewal may come between the two steps.
    let expire = format!(
        "UPDATE councils SET alive_until = 1 WHERE slug = '{}'",
        first.slug
    );
    eventually("another request takes it up", async || {
        worker.sql(&expire).await;
        events().await == WHOLE
    })
    .await;
    assert_eq!(live.rest().await.events(), "wizard busy");
    assert_eq!(worker.upstream.calls(question).len(), 8);
}

pub async fn the_tenth_sitting_is_the_last(worker: &Deployed) {
    let (question, visitor) = ("How often?", worker.visitor());
    let left = ask_and_leave(worker, &visitor, question, 1).await;
    let age = format!(
        "UPDATE councils SET sittings = 9 WHERE slug = '{}'",
        left.slug
    );
    worker.sql(&age).await;
    hang(worker, question, 1);
    let live = OpenStream::new(left.try_as(&visitor).await);
    leave(worker, listen(worker, live, question, 3).await).await;
    assert_eq!(left.try_as(&visitor).await.status(), 409);
    assert_eq!(
        visitor.stored(&left.slug).await["council"]["resumable"],
        false
    );
}

pub async fn a_repeat_with_its_key_is_the_same_council_and_counts_once(worker: &Deployed) {
    let (question, visitor) = ("Did you hear me?", worker.visitor().returning());
    let key = new_key();
    let ask = async |question: &str| {
        let body = json!({"question": question, "key": key}).to_string();
        OpenStream::new(visitor.post(body).await).rest().await
    };
    let repeats = join_all((0..10).map(|_| ask(question))).await;
    let slug = repeats[0].slug();
    assert!(repeats.iter().all(|frames| frames.slug() == slug));
    assert_eq!(worker.upstream.calls(question).len(), 7);

    assert_ne!(
        ask("Is another question another council?").await.slug(),
        slug
    );
    assert_blocked(visitor.ask("Was that my last?").await, "visitor").await;
    assert_eq!(ask(question).await.events(), WHOLE);

    let (keyless, other) = ("And with no key?", worker.visitor());
    let (once, twice) = (other.council(keyless).await, other.council(keyless).await);
    assert_ne!(once.slug(), twice.slug());
}

pub async fn giving_up_before_any_wizard_is_refunded_until_it_is_carried_on(worker: &Deployed) {
    let visitor = worker.visitor().returning();
    let with_one = visitor.clone().under("MAX_QUESTIONS_PER_DAY", "1");
    let left = ask_and_leave(worker, &with_one, "Is anyone awake?", 0).await;
    with_one.council("Have I still my one question?").await;
    assert_blocked(left.try_as(&with_one).await, "visitor").await;

    // With two, there is room for it, and it counts.
    assert_eq!(left.carry_on(&visitor).await.events(), WHOLE);
    assert_blocked(visitor.ask("And a third?").await, "visitor").await;
}

pub async fn an_address_is_forgiven_for_leaving_only_as_often_as_its_cap(worker: &Deployed) {
    let visitor = worker.visitor().under("IP_MAX_PER_DAY", "1");
    for question in ["Knock?", "Knock again?"] {
        ask_and_leave(worker, &visitor, question, 0).await;
    }
    assert_blocked(visitor.ask("And run away?").await, "ip").await;
}
