//! The cookie, and being turned away.

use conformance::{Case, Effect, Outcome, Prerequisite, Requirement, Stop, Target, expect};

use crate::session::{cookie, first, first_reply, second, visitor_id};

pub(crate) const CASES: &[Case] = &[
    Case {
        id: "council/visitor/cookie-attributes",
        requirement: Requirement::must("Visitors", "woo_vid is HttpOnly, Secure and SameSite=Lax."),
        effect: Effect::Appends,
        run: |target| Box::pin(attributes(target)),
    },
    Case {
        id: "council/visitor/malformed-cookie",
        requirement: Requirement::must("Visitors", "A malformed woo_vid is replaced by a UUID."),
        effect: Effect::Appends,
        run: |target| Box::pin(malformed_cookie(target)),
    },
    Case {
        id: "council/visitor/returning",
        requirement: Requirement::must("Visitors", "A returning visitor keeps their woo_vid."),
        effect: Effect::Appends,
        run: |target| Box::pin(returning(target)),
    },
    Case {
        id: "council/visitor/turned-away",
        requirement: Requirement::must("Visitors", "A 429 has an error, a reason and the cookie."),
        effect: Effect::Appends,
        run: |target| Box::pin(turned_away(target)),
    },
];

async fn attributes(target: &Target) -> Outcome {
    let session = first(target).await.prerequisite()?;
    let found: Vec<&str> = cookie(&session.reply)?
        .split(';')
        .skip(1)
        .map(str::trim)
        .collect();
    for wanted in ["HttpOnly", "Secure", "SameSite=Lax"] {
        let has = found.iter().any(|found| found.eq_ignore_ascii_case(wanted));
        expect(has, "the cookie's attributes", wanted, found.join("; "))?;
    }
    Ok(())
}

async fn malformed_cookie(target: &Target) -> Outcome {
    let session = first(target).await.prerequisite()?;
    let id = visitor_id(&session.reply).prerequisite()?;
    let is_uuid = id.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && id.chars().all(|c| c == '-' || c.is_ascii_hexdigit());
    expect(is_uuid, "woo_vid", "a UUID", target.conceal(id))
}

async fn returning(target: &Target) -> Outcome {
    let before = first(target).await.prerequisite()?;
    let (after, _) = second(target).await.prerequisite()?;
    let (before, after) = (visitor_id(&before.reply)?, visitor_id(&after.reply)?);
    expect(
        before == after,
        "woo_vid",
        target.conceal(before),
        target.conceal(after),
    )
}

/// Provoking a 429 would use up a day's questions, so this judges one only if it comes.
async fn turned_away(target: &Target) -> Outcome {
    let reply = first_reply(target).await?;
    if reply.status != 429 {
        return Err(Stop::skip("needs a closed council, as with KILL_SWITCH=on"));
    }
    for field in ["error", "reason"] {
        let has = reply.json()[field].is_string();
        expect(
            has,
            "the body",
            format!("JSON with `{field}`"),
            reply.summary(),
        )?;
    }
    cookie(&reply).map(drop)
}
