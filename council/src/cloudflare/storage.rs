//! KV for the counters, and D1 for the archive.

use std::time::Duration;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use worker::wasm_bindgen::JsValue;
use worker::{D1PreparedStatement, KvStore};

use super::Cloudflare;
use crate::{Archive, Cap, Council, Counters, Fault, Quota, Record, Ruling, Search, Turn};

/// The version of the JSON in a council's rows.
const FORMAT: u32 = 1;

// These four run as one transaction, so two requests cannot both see the last free place.
// In each, ?1 is the day, ?2 the visitor and ?3 the address.
const FORGET_EARLIER_DAYS: &str = "DELETE FROM daily_counts WHERE day < ?1";
const USED: &str = "SELECT (SELECT count(*) FROM councils WHERE day = ?1) AS global,
    coalesce((SELECT used FROM daily_counts WHERE day = ?1 AND caller = ?2), 0) AS visitor,
    coalesce((SELECT used FROM daily_counts WHERE day = ?1 AND caller = ?3), 0) AS address";
const OPEN: &str = "INSERT INTO councils (day, slug, format, created_at, question, wizard_ids)
    SELECT ?1, ?4, ?5, ?6, ?7, ?8 FROM ({USED})
    WHERE global < ?9 AND visitor < ?10 AND address < ?11";
const CHARGE: &str = "INSERT INTO daily_counts (day, caller, used)
    SELECT ?1, caller, 1 FROM (SELECT ?2 AS caller UNION SELECT ?3)
    WHERE EXISTS (SELECT 1 FROM councils WHERE slug = ?4)
    ON CONFLICT DO UPDATE SET used = used + 1";

const REFUND: &str =
    "UPDATE daily_counts SET used = used - 1 WHERE day = ?1 AND caller IN (?2, ?3)";
const SET_SEARCH: &str = "UPDATE councils SET search = ?2 ->> '$' WHERE slug = ?1";
const KEEP_ALIVE: &str = "UPDATE councils SET alive_until = ?2 WHERE slug = ?1";
const ADD_TURN: &str = "INSERT INTO council_turns (slug, position, turn) VALUES (?1, ?2, ?3)";
const CLOSE: &str = "UPDATE councils SET ruling = ?2 WHERE slug = ?1";
const FIND: &str = "SELECT format, created_at, question, wizard_ids, ruling, search, alive_until,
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
    alive_until: Option<i64>,
    turns: String,
}

#[derive(Deserialize)]
struct Used {
    global: u32,
    visitor: u32,
    address: u32,
}

impl Cloudflare {
    fn kv(&self) -> Result<KvStore, Fault> {
        Ok(self.0.kv("RATE_LIMIT")?)
    }

    fn sql(&self, statement: &str, values: &[JsValue]) -> Result<D1PreparedStatement, Fault> {
        Ok(self.0.d1("DB")?.prepare(statement).bind(values)?)
    }

    async fn run(&self, statement: &str, values: &[JsValue]) -> Result<(), Fault> {
        self.sql(statement, values)?.run().await?;
        Ok(())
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
    const COUNTS_CALLERS: bool = true;

    async fn open(&self, council: &Council, cap: u32) -> Result<bool, Fault> {
        let nobody = Quota {
            day: council.day().into(),
            visitor: String::new(),
            address: String::new(),
            global_cap: cap,
            visitor_cap: u32::MAX,
            address_cap: u32::MAX,
        };
        Ok(self.admit(council, &nobody).await?.is_ok())
    }

    async fn admit(&self, council: &Council, quota: &Quota) -> Result<Result<(), Cap>, Fault> {
        let values = [
            quota.day.as_str().into(),
            quota.visitor.as_str().into(),
            quota.address.as_str().into(),
            council.id.as_str().into(),
            FORMAT.into(),
            council.created_at.as_str().into(),
            council.question.as_str().into(),
            encode(&council.wizard_ids)?,
            quota.global_cap.into(),
            quota.visitor_cap.into(),
            quota.address_cap.into(),
        ];
        let statements = vec![
            self.sql(USED, &values[..3])?,
            self.sql(&OPEN.replace("{USED}", USED), &values)?,
            self.sql(CHARGE, &values[..4])?,
            self.sql(FORGET_EARLIER_DAYS, &values[..1])?,
        ];
        let results = self.0.d1("DB")?.batch(statements).await?;
        let rows = results.first().map(|it| it.results::<Used>()).transpose()?;
        let used = rows.and_then(|mut rows| rows.pop());
        let used = used.ok_or_else(|| Fault::new("D1 gave no counts"))?;
        let full = quota.first_reached(used.global, used.visitor, used.address);
        Ok(full.map_or(Ok(()), Err))
    }

    async fn refund(&self, quota: &Quota) -> Result<(), Fault> {
        let values = [&quota.day, &quota.visitor, &quota.address].map(JsValue::from);
        self.run(REFUND, &values).await
    }

    async fn set_search(&self, slug: &str, search: Search) -> Result<(), Fault> {
        self.run(SET_SEARCH, &[slug.into(), encode(&search)?]).await
    }

    async fn keep_alive(&self, slug: &str, until: Timestamp) -> Result<(), Fault> {
        // D1 takes no BigInt.
        let seconds = until.as_second() as f64;
        self.run(KEEP_ALIVE, &[slug.into(), seconds.into()]).await
    }

    async fn add_turn(&self, slug: &str, position: usize, turn: &Turn) -> Result<(), Fault> {
        let values = [slug.into(), position.into(), encode(turn)?];
        self.run(ADD_TURN, &values).await
    }

    async fn close(&self, slug: &str, ruling: &Ruling) -> Result<(), Fault> {
        self.run(CLOSE, &[slug.into(), encode(ruling)?]).await
    }

    async fn find(&self, slug: &str) -> Result<Option<(Council, Vec<Turn>)>, Fault> {
        let record = self.record(slug).await?;
        Ok(record.map(|record| (record.council, record.turns)))
    }

    async fn record(&self, slug: &str) -> Result<Option<Record>, Fault> {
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
            alive_until: row
                .alive_until
                .and_then(|it| Timestamp::from_second(it).ok()),
        }))
    }
}

fn encode(value: &impl Serialize) -> Result<JsValue, Fault> {
    Ok(serde_json::to_string(value).map_err(Fault::new)?.into())
}

fn decode<T: DeserializeOwned>(json: &str) -> Result<T, Fault> {
    serde_json::from_str(json).map_err(Fault::new)
}
