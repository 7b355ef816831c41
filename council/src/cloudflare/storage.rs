//! KV for the counters, and D1 for the archive.

use std::time::Duration;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use worker::wasm_bindgen::JsValue;
use worker::{D1PreparedStatement, D1Result, KvStore};

use super::Cloudflare;
use crate::model::{Council, Search};
use crate::{Archive, Change, Counters, Denied, Fault, Lease, Quota, Record, Used};

/// The version of the JSON in a council's rows.
const FORMAT: u32 = 1;

// `USED`, then `OPEN` or `REOPEN`, then the two below them run as one transaction, so two
// requests cannot both see the last free place, or both take a council up. They share their first
// values: ?1 the day, ?2 the visitor, ?3 the address, ?4 to ?6 the lease, ?7 to ?9 the caps.
const USED: &str = "SELECT (SELECT count(*) FROM councils WHERE day = ?1) AS global,
    coalesce((SELECT used FROM daily_counts WHERE day = ?1 AND caller = ?2), 0) AS visitor,
    coalesce((SELECT used FROM daily_counts WHERE day = ?1 AND caller = ?3), 0) AS address";
const HAS_ROOM: &str = "(SELECT global < ?7 AND visitor < ?8 AND address < ?9 FROM ({USED}))";
const OPEN: &str = "INSERT INTO councils
    (day, slug, holder, alive_until, format, created_at, question, wizard_ids, key_hash)
    SELECT ?1, ?4, ?5, ?6, ?10, ?11, ?12, ?13, ?14 WHERE {HAS_ROOM}
    ON CONFLICT DO NOTHING RETURNING 1";
const REOPEN: &str = "UPDATE councils
    SET holder = ?5, alive_until = ?6, sittings = sittings + 1, refunded = 0
    WHERE slug = ?4 AND ruling IS NULL AND sittings = ?10 AND alive_until = ?11
    AND (SELECT count(*) FROM council_turns WHERE slug = ?4) = ?12
    AND (NOT refunded OR {HAS_ROOM}) RETURNING 1";
const CHARGE: &str = "INSERT INTO daily_counts (day, caller, used)
    SELECT ?1, caller, 1 FROM (SELECT ?2 AS caller UNION SELECT ?3)
    WHERE EXISTS (SELECT 1 FROM councils WHERE slug = ?4 AND holder = ?5)
    ON CONFLICT DO UPDATE SET used = used + 1";
const FORGET_EARLIER_DAYS: &str = "DELETE FROM daily_counts WHERE day < ?1";

const REFUND: &str = "UPDATE daily_counts SET used = used - 1, forgiven = forgiven + (?4 NOTNULL)
    WHERE day = ?1 AND caller IN (?2, ?3)
    AND (?4 ISNULL OR (SELECT forgiven FROM daily_counts WHERE day = ?1 AND caller = ?3) < ?4)
    RETURNING 1";
const ADD_TURN: &str =
    "INSERT INTO council_turns (slug, position, turn) SELECT slug, ?3, ?4 FROM councils";
const FIND: &str = "SELECT *,
    (SELECT '[' || coalesce(group_concat(turn, ',' ORDER BY position), '') || ']'
        FROM council_turns WHERE slug = ?1) AS turns
    FROM councils WHERE slug = ?1";

#[derive(Deserialize)]
struct Row {
    format: u32,
    created_at: String,
    question: String,
    wizard_ids: String,
    ruling: Option<String>,
    search: Option<Search>,
    sources: String,
    alive_until: Option<i64>,
    key_hash: Option<String>,
    sittings: u32,
    refunded: u8,
    turns: String,
}

impl Cloudflare {
    fn kv(&self) -> Result<KvStore, Fault> {
        Ok(self.0.kv("RATE_LIMIT")?)
    }

    fn sql(&self, statement: &str, values: &[JsValue]) -> Result<D1PreparedStatement, Fault> {
        Ok(self.0.d1("DB")?.prepare(statement).bind(values)?)
    }

    /// Says whether `statement`, which ends in `RETURNING`, changed a row.
    async fn change(&self, statement: &str, values: &[JsValue]) -> Result<bool, Fault> {
        has_rows(&self.sql(statement, values)?.all().await?)
    }

    /// Runs `OPEN` or `REOPEN` with its `own` values, and charges `quota` if that took the lease.
    async fn take_lease(
        &self,
        statement: &str,
        own: &[JsValue],
        lease: &Lease,
        quota: Option<&Quota>,
    ) -> Result<Result<(), Denied>, Fault> {
        let nobody = Quota::default();
        let caller = quota.unwrap_or(&nobody);
        let shared = [
            caller.day.as_str().into(),
            caller.visitor.as_str().into(),
            caller.address.as_str().into(),
            lease.slug.as_str().into(),
            lease.holder.as_str().into(),
            seconds(lease.until),
            caller.global_cap.into(),
            caller.visitor_cap.into(),
            caller.address_cap.into(),
        ];
        let statement = statement.replace("{HAS_ROOM}", &HAS_ROOM.replace("{USED}", USED));
        let mut statements = vec![
            self.sql(USED, &shared[..3])?,
            self.sql(&statement, &[&shared[..], own].concat())?,
        ];
        if quota.is_some() {
            statements.push(self.sql(CHARGE, &shared[..5])?);
            statements.push(self.sql(FORGET_EARLIER_DAYS, &shared[..1])?);
        }
        let [used, taken, ..] = &self.0.d1("DB")?.batch(statements).await?[..] else {
            return Err(Fault::new("D1 gave too few results"));
        };
        if has_rows(taken)? {
            return Ok(Ok(()));
        }
        let used = used.results::<Used>()?.pop();
        let full = (quota.zip(used)).and_then(|(quota, used)| quota.first_reached(&used));
        Ok(Err(full.map_or(Denied::Taken, Denied::Full)))
    }
}

impl Counters for Cloudflare {
    async fn counter(&self, key: &str) -> Result<Option<String>, Fault> {
        self.kv()?.get(key).text().await.map_err(Fault::new)
    }

    async fn set_counter(&self, key: &str, count: u32, lifetime: Duration) -> Result<(), Fault> {
        let put = self.kv()?.put(key, count.to_string()).map_err(Fault::new)?;
        let put = put.expiration_ttl(lifetime.as_secs());
        put.execute().await.map_err(Fault::new)
    }
}

impl Archive for Cloudflare {
    async fn open(
        &self,
        record: &Record,
        lease: &Lease,
        quota: &Quota,
    ) -> Result<Result<(), Denied>, Fault> {
        let own = [
            FORMAT.into(),
            record.council.created_at.as_str().into(),
            record.council.question.as_str().into(),
            encode(&record.council.wizard_ids)?,
            record.key_hash.as_deref().map_or(JsValue::NULL, From::from),
        ];
        self.take_lease(OPEN, &own, lease, Some(quota)).await
    }

    async fn reopen(
        &self,
        seen: &Record,
        lease: &Lease,
        quota: Option<&Quota>,
    ) -> Result<Result<(), Denied>, Fault> {
        let own = [
            seen.sittings.into(),
            seconds(seen.alive_until),
            seen.turns.len().into(),
        ];
        self.take_lease(REOPEN, &own, lease, quota).await
    }

    async fn write(&self, lease: &Lease, change: Change<'_>) -> Result<bool, Fault> {
        let (statement, own) = match change {
            Change::Search(search, sources) => (
                "UPDATE councils SET search = ?3 ->> '$', sources = ?4",
                vec![encode(&search)?, encode(&sources)?],
            ),
            Change::Turn { position, turn } => (ADD_TURN, vec![position.into(), encode(turn)?]),
            Change::Ruling(ruling) => ("UPDATE councils SET ruling = ?3", vec![encode(ruling)?]),
            Change::AliveUntil(until) => {
                ("UPDATE councils SET alive_until = ?3", vec![seconds(until)])
            }
            Change::Stop { refunded } => (
                "UPDATE councils SET holder = NULL, alive_until = 0, refunded = ?3",
                vec![u8::from(refunded).into()],
            ),
        };
        let statement = format!("{statement} WHERE slug = ?1 AND holder = ?2 RETURNING 1");
        let lease = [&lease.slug, &lease.holder].map(JsValue::from);
        self.change(&statement, &[&lease[..], &own].concat()).await
    }

    async fn refund(&self, quota: &Quota, limit: Option<u32>) -> Result<bool, Fault> {
        let [day, visitor, address] = [&quota.day, &quota.visitor, &quota.address].map(From::from);
        let limit = limit.map_or(JsValue::NULL, From::from);
        self.change(REFUND, &[day, visitor, address, limit]).await
    }

    async fn find(&self, slug: &str) -> Result<Option<Record>, Fault> {
        let Some(row) = self.sql(FIND, &[slug.into()])?.first::<Row>(None).await? else {
            return Ok(None);
        };
        if row.format != FORMAT {
            let format = row.format;
            return Err(Fault::new(format!("format {format} needs a newer Worker")));
        }
        let council = Council {
            id: slug.into(),
            question: row.question,
            wizard_ids: decode(&row.wizard_ids)?,
            created_at: row.created_at,
            ruling: row.ruling.as_deref().map(decode).transpose()?,
        };
        Ok(Some(Record {
            council,
            turns: decode(&row.turns)?,
            search: row.search,
            sources: decode(&row.sources)?,
            alive_until: row.alive_until.unwrap_or_default(),
            key_hash: row.key_hash,
            sittings: row.sittings,
            refunded: row.refunded != 0,
        }))
    }
}

fn has_rows(result: &D1Result) -> Result<bool, Fault> {
    Ok(!result.results::<IgnoredAny>()?.is_empty())
}

/// D1 takes no BigInt.
fn seconds(unix: i64) -> JsValue {
    (unix as f64).into()
}

fn encode(value: &impl Serialize) -> Result<JsValue, Fault> {
    Ok(serde_json::to_string(value).map_err(Fault::new)?.into())
}

fn decode<T: DeserializeOwned>(json: &str) -> Result<T, Fault> {
    serde_json::from_str(json).map_err(Fault::new)
}
