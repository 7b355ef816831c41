//! The real Wasm under `wrangler dev`. The checks are one test, so that they share one start.
//!
//! Set `CHECK` to a part of a name to run only some.

mod admission;
mod caps;
mod carrying_on;
mod degradation;
mod full_council;
mod outages;
mod program;
mod sharing;
mod upstreams;

use std::env;
use std::panic::AssertUnwindSafe;

use futures::future::LocalBoxFuture;
use futures::{FutureExt, StreamExt, stream};
use reqwest::Response;
use serde_json::Value;

use crate::deployed::Deployed;

type Check<'a> = (&'static str, LocalBoxFuture<'a, ()>);

macro_rules! checks {
    ($worker:expr; $($check:path,)*) => {{
        let wanted = env::var("CHECK").unwrap_or_default();
        let all = [$((stringify!($check), $check($worker).boxed_local())),*];
        all.into_iter().filter(move |(name, _)| name.contains(&wanted))
    }};
}

/// The check's name, if it failed.
async fn failure((name, check): Check<'_>) -> Option<&'static str> {
    let outcome = AssertUnwindSafe(check).catch_unwind().await;
    outcome.is_err().then_some(name)
}

#[tokio::test]
async fn the_real_worker_passes_every_check() {
    // Built now, since a build would hold up the checks.
    xtask::binary("council-conform").unwrap();
    let worker = Deployed::start().await;
    // These count every row or call, move the clock, flood the Worker, or need it to read an
    // error within its limit of a second.
    let alone = checks![&worker;
        admission::each_bad_request_gets_400_and_leaves_no_trace,
        admission::thirty_at_once_against_a_global_cap_of_five_admit_exactly_five,
        admission::the_kill_switch_stops_questions_and_nothing_else,
        outages::slow_failures_of_any_kind_end_the_calls_and_spare_the_clerk,
        outages::a_model_that_hangs_is_waited_for_twice_and_no_more,
        caps::forty_at_once_with_one_cookie_or_from_one_address_admit_exactly_the_cap,
        degradation::a_failing_wizard_is_excused_and_left_out_of_later_prompts,
        upstreams::the_key_and_the_model_are_checked_by_a_lookup_and_a_pass_is_remembered,
        upstreams::a_workspace_is_named_to_the_model_alone_and_its_lack_is_logged,
    ];
    let together = checks![&worker;
        admission::a_visitor_and_an_address_each_have_a_daily_cap,
        caps::an_outage_is_refunded_but_leaving_after_a_reply_and_a_refusal_are_not,
        carrying_on::the_asker_carries_on_from_the_next_wizard_at_no_further_charge,
        carrying_on::nobody_else_can_carry_a_council_on,
        carrying_on::ten_tabs_at_once_run_a_council_once,
        carrying_on::a_sitting_that_lost_its_lease_stops_and_writes_nothing,
        carrying_on::the_tenth_sitting_is_the_last,
        carrying_on::a_repeat_with_its_key_is_the_same_council_and_counts_once,
        carrying_on::giving_up_before_any_wizard_is_refunded_until_it_is_carried_on,
        carrying_on::an_address_is_forgiven_for_leaving_only_as_often_as_its_cap,
        degradation::a_model_that_is_down_is_given_up_on_and_the_clerk_is_not_called,
        degradation::failures_with_an_answer_between_them_are_no_outage,
        degradation::the_clerk_is_not_called_once_the_model_is_said_to_be_down,
        degradation::a_failed_search_is_told_before_any_wizard_has_answered,
        degradation::a_failing_verdict_gives_a_flagged_fallback,
        degradation::only_throttling_server_errors_and_malformed_replies_are_retried_and_only_once,
        degradation::a_slow_redirected_or_broken_search_means_no_sources_and_is_reported,
        full_council::a_full_council_is_streamed_and_stored,
        full_council::one_search_feeds_every_prompt_and_each_reply_feeds_the_later_ones,
        full_council::all_ten_can_sit_on_the_longest_question,
        full_council::invented_citations_and_dissenters_are_dropped,
        full_council::the_first_frame_arrives_before_any_upstream_has_answered,
        full_council::a_turn_is_stored_and_sent_while_the_next_wizard_thinks,
        full_council::a_visitor_who_leaves_half_way_pays_for_no_further_call,
        full_council::wrong_methods_and_odd_slugs_get_clear_answers,
        program::council_conform_passes,
        sharing::a_turn_that_failed_to_store_keeps_its_place,
        sharing::a_reply_keeps_its_text_and_links_only_to_sources,
        upstreams::the_model_reasons_before_it_takes_a_stance_and_has_room_to_think,
    ];
    let mut outcomes = Vec::new();
    for check in alone {
        worker.start_afresh().await;
        outcomes.push(failure(check).await);
    }
    // More at once would keep a busy machine from meeting the search's time limit.
    let together = stream::iter(together.map(failure)).buffer_unordered(5);
    outcomes.extend(together.collect::<Vec<_>>().await);
    assert!(!outcomes.is_empty(), "CHECK names no check");
    let failed: Vec<&str> = outcomes.into_iter().flatten().collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

async fn assert_blocked(response: Response, reason: &str) {
    assert_eq!(response.status(), 429);
    let cookie = response.headers()["set-cookie"].to_str().unwrap();
    assert!(cookie.starts_with("woo_vid="), "{cookie}");
    assert!(
        cookie.ends_with("; HttpOnly; Secure; SameSite=Lax"),
        "{cookie}"
    );
    assert_eq!(
        response.headers().contains_key("retry-after"),
        reason != "kill_switch"
    );
    let body: Value = response.json().await.unwrap();
    assert_eq!(body["reason"], reason);
    assert!(body["error"].as_str().unwrap().len() > 20);
}
