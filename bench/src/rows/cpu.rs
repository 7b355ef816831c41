//! The Worker's own CPU time, of which the free plan allows 10 ms a request.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::data::Namespace;
use crate::load::Call;
use crate::programs::{Bundle, Programs, Worker};
use crate::table::{Table, Target};
use crate::workerd::Workerd;

const AIM: Target = Target::AtMost(5.0);
const REQUESTS: u32 = 100;

pub async fn per_request(programs: &Programs, table: &mut Table) -> Result<()> {
    let kernel = programs.bundle(Worker::KernelWithoutKv)?;
    let mut meter = Meter { kernel, table };

    // The larger size shows where a paid plan is needed.
    for (mib, sections, target) in [(1, 8, AIM), (1, 512, AIM), (4, 8, Target::None)] {
        let namespace = Namespace::with_section_size(programs, sections, (mib << 20) / sections)?;
        if sections == 8 {
            let call = Call::new("get_context", json!({}));
            let is_whole = |text: &str| namespace.get("context:full:md") == Some(text);
            let label = format!("`get_context` at {mib} MiB");
            meter
                .add(&label, &namespace, &call, is_whole, target)
                .await?;
        }
        let call = Call::new("list_sections", json!({}));
        let label = format!("`list_sections` at {mib} MiB in {sections} sections");
        meter
            .add(&label, &namespace, &call, has(sections), target)
            .await?;
    }

    // 1,000 notes of 900 bytes nearly fill a page in both ways, and `pull` and `promote` ask for 250.
    for (notes, bytes) in [(1000, 250), (1000, 900), (250, 900)] {
        let namespace = Namespace::new(programs, 1, 0)?.with_notes(1000, bytes / 50)?;
        let call = Call::new("list_journal", json!({"limit": notes}));
        let label = format!("a journal page of {notes} notes of {bytes} bytes");
        meter
            .add(&label, &namespace, &call, has(notes), AIM)
            .await?;
    }
    Ok(())
}

pub async fn default_page(programs: &Programs, table: &mut Table) -> Result<()> {
    let kernel = programs.bundle(Worker::KernelWithoutKv)?;
    let mut meter = Meter { kernel, table };
    // The shortest notes make the most entries, and 999 are the most whose keys are all listed.
    for (notes, bytes, fewest) in [(999, 50, 200), (10_000, 250, 100)] {
        let namespace = Namespace::new(programs, 1, 0)?.with_notes(notes, bytes / 50)?;
        let call = Call::new("list_journal", json!({}));
        let label = format!("the default page of {notes} notes of {bytes} bytes");
        let is_full = |text: &str| {
            serde_json::from_str::<Vec<Value>>(text).is_ok_and(|it| it.len() >= fewest)
        };
        meter.add(&label, &namespace, &call, is_full, AIM).await?;
    }
    Ok(())
}

fn has(items: usize) -> impl Fn(&str) -> bool {
    move |text| serde_json::from_str::<Vec<Value>>(text).is_ok_and(|all| all.len() == items)
}

struct Meter<'a> {
    kernel: Bundle,
    table: &'a mut Table,
}

impl Meter<'_> {
    /// Each row has a new `workerd`, so that its first requests pay for V8's optimising.
    async fn add(
        &mut self,
        label: &str,
        namespace: &Namespace,
        call: &Call,
        is_whole: impl Fn(&str) -> bool,
        target: Target,
    ) -> Result<()> {
        let workerd = Workerd::start(&[namespace], &[(&self.kernel, 0)])?;
        let url = &workerd.urls[0];
        let text = call.once(url).await?.text;
        ensure!(is_whole(&text), "{label} did not get the whole answer");

        let sample = async |_| {
            let before = workerd.cpu_ms()?;
            for _ in 0..REQUESTS {
                call.unparsed(url).await?;
            }
            Ok([(workerd.cpu_ms()? - before) / f64::from(REQUESTS)])
        };
        let [[first]] = Table::new(1).interleave(&sample).await?;
        let [[warm]] = self.table.interleave(&sample).await?;
        let measure = format!("CPU time of {label}");
        let detail = format!("{first:.1} ms over the first {REQUESTS} requests");
        self.table.add(&measure, &detail, (warm, " ms"), target);
        Ok(())
    }
}
