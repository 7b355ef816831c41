//! Listing the newest notes when the journal was all written a moment ago.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::data::Namespace;
use crate::load::Call;
use crate::programs::{Programs, Worker};
use crate::table::{Table, Target, median};
use crate::workerd::Workerd;

const BURSTS: [usize; 2] = [1000, 120];
const LISTINGS: usize = 21;
const WARM_UP_LISTINGS: usize = 200;
const LATER: Duration = Duration::from_secs(5);

pub async fn listing(programs: &Programs, table: &mut Table) -> Result<()> {
    let empty = Namespace::new(programs, 1, 0)?;
    let steady = Namespace::new(programs, 1, 120)?;
    let kernel = programs.bundle(Worker::Kernel)?;
    let list = Call::new("list_journal", json!({"limit": 10}));
    let append = Call::new(
        "append_journal",
        json!({"server": "bench", "note": "Made up."}),
    );

    let sample = async |subject: usize| {
        let workerd = Workerd::start(&[&empty, &steady], &[(&kernel, 0), (&kernel, 1)])?;
        let url = &workerd.urls[0];
        // Otherwise the longer burst would also have the warmer process.
        for _ in 0..WARM_UP_LISTINGS {
            list.once(&workerd.urls[1]).await?;
        }
        let mut last = Value::Null;
        for _ in 0..BURSTS[subject] {
            last = serde_json::from_str(&append.once(url).await?.text)?;
        }
        let at_once = median_cpu_ms(&list, &workerd, &last["id"]).await?;
        tokio::time::sleep(LATER).await;
        Ok([at_once, median_cpu_ms(&list, &workerd, &last["id"]).await?])
    };
    let [long, short] = table.interleave(sample).await?;

    let measure = "CPU time of `list_journal(limit: 10)` just after a burst of 1,000, against 120";
    table.ratio(measure, [long[0], short[0]], "ms", Target::AtMost(1.2));
    let measure = "The same, five seconds later";
    table.ratio(measure, [long[1], short[1]], "ms", Target::AtMost(1.2));
    Ok(())
}

/// KV's emulation is counted, since the keys that it scans are what a burst adds.
async fn median_cpu_ms(list: &Call, workerd: &Workerd, newest: &Value) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..LISTINGS {
        let before = workerd.cpu_ms()?;
        let text = list.once(&workerd.urls[0]).await?.text;
        times.push(workerd.cpu_ms()? - before);
        let notes: Vec<Value> = serde_json::from_str(&text)?;
        let is_newest = notes.iter().any(|note| note["id"] == *newest);
        ensure!(notes.len() == 10 && is_newest, "not the newest ten: {text}");
    }
    Ok(median(times))
}
