//! Who gets a council today.
//!
//! The archive decides. The counters only turn callers away before they reach it, so they must
//! never run ahead of it: a caller's are written once a council can no longer be refunded.

use std::time::Duration;

use futures::future::{join_all, try_join3};
use jiff::Timestamp;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::archive::{Cap, Denied, Lease, Quota, Used};
use crate::fault::Fault;
use crate::platform::Platform;
use crate::record::Record;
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

/// What a question costs its visitor and their address. It is never stored beside the council.
pub(crate) struct Charge {
    quota: Quota,
    visitor_key: String,
    address_key: String,
}

impl Charge {
    pub fn new(caps: &Caps, visitor: &Visitor, now: Timestamp) -> Self {
        let time = now.to_string();
        let day = time.split('T').next().unwrap_or_default();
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
        Self {
            visitor_key: format!("v1:{day}:visitor:{}", visitor.id),
            address_key: format!("v1:{day}:ip:{}", quota.address),
            quota,
        }
    }

    /// Stores a new council and counts it.
    pub async fn open(
        &self,
        platform: &impl Platform,
        record: &Record,
        lease: &Lease,
    ) -> Result<Result<(), Denied>, Fault> {
        let global_key = format!("v1:{}:global", self.quota.day);
        let (global, visitor, address) = try_join3(
            count(platform, &global_key),
            count(platform, &self.visitor_key),
            count(platform, &self.address_key),
        )
        .await?;
        let used = Used {
            global,
            visitor,
            address,
        };
        if let Some(cap) = self.quota.first_reached(&used) {
            return Ok(Err(Denied::Full(cap)));
        }
        let opened = platform.open(record, lease, &self.quota).await?;
        // Refusals write nothing: a flood of them would use up the account's KV quota.
        if opened.is_ok() {
            add_one(platform, &[global_key]).await;
        }
        Ok(opened)
    }

    /// Takes a stopped council up, and counts it if its question had been given back.
    pub async fn reopen(
        &self,
        platform: &impl Platform,
        record: &Record,
        lease: &Lease,
    ) -> Result<Result<(), Denied>, Fault> {
        // The global count has held this council all along.
        let quota = Quota {
            global_cap: u32::MAX,
            ..self.quota.clone()
        };
        let quota = record.refunded.then_some(&quota);
        platform.reopen(record, lease, quota).await
    }

    pub async fn confirm(self, platform: &impl Platform) {
        add_one(platform, &[self.visitor_key, self.address_key]).await;
    }

    /// Says whether the question was given back.
    pub async fn refund(self, platform: &impl Platform, why: Refund) -> bool {
        let limit = match why {
            Refund::Outage => None,
            // Without a limit, one address could use up the global cap by asking and leaving.
            Refund::Left => Some(self.quota.address_cap),
        };
        let refunded = platform.refund(&self.quota, limit).await;
        refunded.unwrap_or_else(|fault| {
            platform.log(&format!("a question was not refunded: {fault}"));
            false
        })
    }
}

/// Why no wizard answered.
pub(crate) enum Refund {
    Outage,
    Left,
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
