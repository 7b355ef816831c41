//! The fields that let a client keep a result. A strict client drops a result without them.

use super::{OUTSIDE_ORDINARY_USE, Seen};
use crate::mcp::shape::{Field, skip_unless_complete};
use crate::model::{Outcome, breaks, skip_unless};

const CACHEABLE: [&str; 6] = [
    "server/discover",
    "tools/list",
    "prompts/list",
    "resources/list",
    "resources/templates/list",
    "resources/read",
];

rules! { Seen<'_>:
    "mcp/caching/ttl" => ttl,
        must "C-02" on MODERN: "Discovery, listings and reads have a `ttlMs` that is a whole number, 0 or more.",
        hurts(breaks(
            "Clients on this revision refuse the result.",
            "Add `\"ttlMs\": 0` if the result is not to be kept.")),
        except(OUTSIDE_ORDINARY_USE);
    "mcp/caching/scope" => scope,
        must "C-02" on MODERN: "Discovery, listings and reads have a `cacheScope` of \"public\" or \"private\".",
        hurts(breaks(
            "Clients on this revision refuse the result.",
            "Add `\"cacheScope\": \"private\"`.")),
        except(OUTSIDE_ORDINARY_USE);
}

fn cacheable<'a>(seen: &Seen<'a>) -> Outcome<Field<'a>> {
    skip_unless(
        CACHEABLE.contains(&seen.method()),
        "no result could be cached",
    )?;
    let result = seen.result()?;
    skip_unless_complete(result.value())?;
    Ok(result)
}

fn ttl(seen: &Seen<'_>) -> Outcome {
    const EXPECTED: &str = "a whole number, 0 or more";
    let ttl = cacheable(seen)?.get("ttlMs");
    let number = ttl.value().as_f64().ok_or_else(|| ttl.is_not(EXPECTED))?;
    ttl.expect(number >= 0.0 && number.fract() == 0.0, EXPECTED, number)
}

fn scope(seen: &Seen<'_>) -> Outcome {
    cacheable(seen)?
        .get("cacheScope")
        .one_of(&["public", "private"])
}
