//! Who may keep a listing. The fields that every result needs are audited with each reply.

use super::lists::key_set;
use super::pagination::{ONE_PAGE, each_list};
use crate::engine::Target;
use crate::mcp::Listing;
use crate::model::{NOBODY, Outcome, Stop, expect, risk, skip_unless};
use crate::secret::Token;

cases! { Reads:
    "mcp/caching/one-scope-per-list" => one_scope_per_list,
        must "C-03" on MODERN: "Every page of a listing has the same `cacheScope`.", hurts(NOBODY);
    "mcp/caching/private-if-personal" => private_if_personal,
        advice "C-04" on MODERN: "A listing that differs between tokens is `private`, or a shared cache may serve it to the wrong caller.", http(),
        hurts(risk(&[],
            "A shared cache may show one caller another's list.",
            "Set `\"cacheScope\": \"private\"`."));
}

fn has_scope(listing: &Listing, scope: &str) -> bool {
    listing.pages.iter().any(|page| page["cacheScope"] == scope)
}

async fn one_scope_per_list(target: &Target) -> Outcome {
    each_list(target, ONE_PAGE, async |feature, listing| {
        skip_unless(listing.pages.len() > 1, ONE_PAGE)?;
        let is_mixed = has_scope(listing, "public") && has_scope(listing, "private");
        expect(
            !is_mixed,
            format!("`cacheScope` of {}", feature.method()),
            "one scope",
            "both",
        )
    })
    .await
}

async fn private_if_personal(target: &Target) -> Outcome {
    const SAME: &str = "both tokens get the same lists";
    target.session_as(Token::Read).await?;
    let other = target.session_as(Token::Write).await?;
    each_list(target, SAME, async |feature, listing| {
        let theirs = other.list(feature).await.map_err(|_| Stop::skip(SAME))?;
        skip_unless(key_set(listing) != key_set(&theirs), SAME)?;
        let is_public = has_scope(listing, "public") || has_scope(&theirs, "public");
        expect(
            !is_public,
            format!("`cacheScope` of {}", feature.method()),
            "\"private\"",
            "\"public\"",
        )
    })
    .await
}
