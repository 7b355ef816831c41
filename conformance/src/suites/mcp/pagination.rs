//! Cursors, on all four list methods.

use std::collections::HashSet;

use futures::future::join_all;
use serde_json::json;

use super::lists::{key_set, listing};
use super::probe::ask;
use crate::engine::Target;
use crate::mcp::codes::INVALID_PARAMS;
use crate::mcp::shape::{Field, NULL_MEMBER};
use crate::mcp::{Feature, Listing};
use crate::model::{
    Except, Exception, NOBODY, Outcome, Stop, breaks, risk, skip_unless, worst, worst_or_skip,
};

const LISTS: [Feature; 4] = [
    Feature::Tools,
    Feature::Resources,
    Feature::ResourceTemplates,
    Feature::Prompts,
];
pub(super) const ONE_PAGE: &str = "no list has a second page";

const VERY_LONG: Exception = Exception::new(
    "every page brings new items, but there are more than the harness reads",
    risk(
        &[],
        "A client that lists everything takes very long, or gives up.",
        "List fewer items, and offer a search for the rest.",
    ),
);

cases! { Reads:
    "mcp/pagination/cursor-is-string" => cursor_is_string,
        must "PAGE-01": "`nextCursor` is a string, or is left out.",
        hurts(breaks(
            "Clients refuse the list.",
            "Make `nextCursor` a string, and leave it out on the last page.")),
        except(&[NULL_MEMBER]);
    "mcp/pagination/ends" => ends,
        advice "FIELD-07": "Following the cursors leads to a last page.",
        hurts(breaks(
            "A client that follows the cursors never finishes listing.",
            "Leave `nextCursor` out on the last page.")),
        except(&[VERY_LONG]);
    "mcp/pagination/cursor-stable" => cursor_stable,
        should "PAGE-02": "A cursor works a second time.", hurts(NOBODY);
    "mcp/pagination/invalid-cursor" => invalid_cursor,
        should "PAGE-03": "A cursor that the server never issued gets -32602.", hurts(NOBODY);
}

/// Judges each list that the server has.
pub(super) async fn each_list(
    target: &Target,
    none: &str,
    check: impl AsyncFn(Feature, &Listing) -> Outcome,
) -> Outcome {
    let checks = LISTS.map(async |feature| check(feature, &*listing(target, feature).await?).await);
    worst_or_skip(join_all(checks).await, none)
}

async fn cursor_is_string(target: &Target) -> Outcome {
    each_list(target, ONE_PAGE, async |feature, listing| {
        skip_unless(
            listing
                .pages
                .iter()
                .any(|page| page.get("nextCursor").is_some()),
            ONE_PAGE,
        )?;
        let pages = listing
            .pages
            .iter()
            .map(|page| Field::new(feature.method(), page));
        worst(pages.map(|page| page.get("nextCursor").optional(Field::string)))
    })
    .await
}

async fn ends(target: &Target) -> Outcome {
    each_list(
        target,
        "the server has no list",
        async |feature, listing| match &listing.endless {
            Some(why) => Err(Stop::violation(feature.method(), "a last page", why))
                .under_if(makes_progress(listing), VERY_LONG),
            None => Ok(()),
        },
    )
    .await
}

fn makes_progress(listing: &Listing) -> bool {
    let cursors: HashSet<_> = listing
        .pages
        .iter()
        .map(|page| &page["nextCursor"])
        .collect();
    let (pages, items) = (listing.pages.len(), listing.items.len());
    cursors.len() == pages && items >= pages && key_set(listing).len() == items
}

async fn cursor_stable(target: &Target) -> Outcome {
    each_list(target, ONE_PAGE, async |feature, listing| {
        let [first, _, ..] = &listing.pages[..] else {
            return Err(Stop::skip(ONE_PAGE));
        };
        let reply = ask(
            target,
            feature.method(),
            json!({"cursor": first["nextCursor"]}),
        )
        .await?;
        reply.result().map(drop)
    })
    .await
}

async fn invalid_cursor(target: &Target) -> Outcome {
    each_list(target, "the server has no list", async |feature, _| {
        let params = json!({"cursor": "mcp-conform: not a cursor"});
        ask(target, feature.method(), params)
            .await?
            .expect_error(INVALID_PARAMS)
    })
    .await
}
