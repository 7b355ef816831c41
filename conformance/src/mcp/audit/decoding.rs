//! Replies that the official clients refuse to decode, for a reason that no narrower rule names.

use super::{OUTSIDE_ORDINARY_USE, Seen};
use crate::mcp::decoding::flaws_in;
use crate::model::{Outcome, Stop, breaks, expect, skip_unless};

rules! { Seen<'_>:
    "mcp/decoding/result" => result,
        must "SHAPE-01": "Every member of a result has the type that the schema gives it, and an optional one is left out and not null.",
        hurts(breaks(
            "Clients refuse the whole reply for this one member.",
            "Correct the member shown, or leave it out. Most serializers can be told to skip nulls.")),
        except(OUTSIDE_ORDINARY_USE),
        catch_all();
    "mcp/decoding/envelope-members" => envelope_members,
        advice "SHAPE-02": "A response has no member but `jsonrpc`, `id`, and `result` or `error`.",
        hurts(breaks(
            "TypeScript clients refuse the response.",
            "Move the member into `result._meta`.")),
        except(OUTSIDE_ORDINARY_USE);
}

fn result(seen: &Seen<'_>) -> Outcome {
    all_flaws(seen)?.into_iter().try_for_each(Err)
}

pub(super) fn all_flaws(seen: &Seen<'_>) -> Outcome<Vec<Stop>> {
    let revision = seen
        .request
        .revision
        .ok_or_else(|| Stop::skip("no result was seen"))?;
    flaws_in(seen.method(), revision, seen.result()?.value())
}

fn envelope_members(seen: &Seen<'_>) -> Outcome {
    skip_unless(seen.is_owed_a_response(), "no request was answered")?;
    let members = seen
        .reply
        .responses()
        .filter_map(|response| response.as_object());
    let mut names = members.flat_map(|members| members.keys());
    let extra = names.find(|name| !["jsonrpc", "id", "result", "error"].contains(&name.as_str()));
    expect(
        extra.is_none(),
        "the response",
        "no other member",
        format_args!("{:?}", extra.map_or("", String::as_str)),
    )
}
