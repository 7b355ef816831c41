//! Who gets a council today.
//!
//! The archive decides. The counters only turn callers away before they reach it, so they must
//! never run ahead of it: a caller's are written once a council can no longer be refunded.

use std::time::Duration;

use futures::future::{join_all, try_join3};
use jiff::Timestamp;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::model::Council;
use crate::platform::{Archive, Cap, Fault, Platform, Quota};
use crate::settings::Caps;
use crate::visitor::Visitor;

const DAY_SECONDS: i64 = 24 * 60 * 60;
const COUNTER_LIFETIME: Duration = Duration::from_secs(DAY_SECONDS.unsigned_abs());

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Blocked {
    KillSwitch,
    Global,
    Visitor,
    Ip,
}

impl Blocked {
    pub fn message(self) -> &'static str {
        match self {
            Self::KillSwitch => {
                "The tower is shut. A note on the door says \u{201c}Back soon, do not touch the orb.\u{201d}"
            }
            Self::Global => {
                "The council has burned its last candle for today. It sits again at midnight UTC."
            }
            Self::Visitor => {
                "You have had all your questions for today, and the wizards have begun to \
                 recognise your knock. Come back after midnight UTC."
            }
            Self::Ip => {
                "Your village has sent enough petitioners for one day. \
                 The road reopens at midnight UTC."
            }
        }
    }

    /// Seconds until asking again can help, if that is known.
    pub fn retry_after(self, now: Timestamp) -> Option<i64> {
        let until_midnight = DAY_SECONDS - now.as_second().rem_euclid(DAY_SECONDS);
        (!matches!(self, Self::KillSwitch)).then_some(until_midnight)
    }
}

impl From<Cap> for Blocked {
    fn from(cap: Cap) -> Self {
        match cap {
            Cap::Global => Self::Global,
            Cap::Visitor => Self::Visitor,
            Cap::Address => Self::Ip,
        }
    }
}

/// What an admitted council has cost its visitor and their address. Only the session holds it.
pub(crate) struct Charge {
    quota: Quota,
    unwritten_counters: Vec<String>,
}

impl Charge {
    pub async fn confirm(self, platform: &impl Platform) {
        add_one(platform, &self.unwritten_counters).await;
    }

    pub async fn refund(self, platform: &impl Platform) {
        if let Err(fault) = platform.refund(&self.quota).await {
            platform.log(&format!("a question was not refunded: {fault}"));
        }
    }
}

/// Stores `council` and counts it, or says which cap is in the way.
pub(crate) async fn admit<P: Platform>(
    platform: &P,
    caps: &Caps,
    visitor: &Visitor,
    council: &Council,
) -> Result<Result<Charge, Blocked>, Fault> {
    let day = council.day();
    // With the date in the hash, two days' keys for one caller do not match.
    let hash = |caller: &str| hex::encode(Sha256::digest(format!("{day} {caller}")));
    let quota = Quota {
        day: day.into(),
        visitor: hash(&visitor.id.to_string()),
        address: hash(&visitor.network),
        global_cap: caps.global,
        visitor_cap: caps.visitor,
        address_cap: caps.address,
    };
    let global_key = format!("v1:{day}:global");
    let visitor_key = format!("v1:{day}:visitor:{}", visitor.id);
    let address_key = format!("v1:{day}:ip:{}", quota.address);
    let (global, by_visitor, by_address) = try_join3(
        count(platform, &global_key),
        count(platform, &visitor_key),
        count(platform, &address_key),
    )
    .await?;
    if let Some(cap) = quota.first_reached(global, by_visitor, by_address) {
        return Ok(Err(cap.into()));
    }
    if let Err(cap) = platform.admit(council, &quota).await? {
        return Ok(Err(cap.into()));
    }

    // Refusals write nothing: a flood of them would use up the account's KV quota.
    let mut keys = vec![global_key, visitor_key, address_key];
    let later = if <P as Archive>::COUNTS_CALLERS { 1 } else { 3 };
    let unwritten_counters = keys.split_off(later);
    add_one(platform, &keys).await;
    Ok(Ok(Charge {
        quota,
        unwritten_counters,
    }))
}

async fn add_one(platform: &impl Platform, keys: &[String]) {
    let writes = keys.iter().map(|key| async move {
        let used = count(platform, key).await?.saturating_add(1);
        platform.set_counter(key, used, COUNTER_LIFETIME).await
    });
    for fault in join_all(writes).await.into_iter().filter_map(Result::err) {
        platform.log(&format!("a counter was not written: {fault}"));
    }
}

/// A counter that does not parse counts as full.
async fn count(platform: &impl Platform, key: &str) -> Result<u32, Fault> {
    let text = platform.counter(key).await?;
    Ok(text.map_or(0, |text| text.parse().unwrap_or(u32::MAX)))
}
