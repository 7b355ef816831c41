//! What `--call-tools` adds to a run, against a server that answers at once.

use anyhow::{Result, ensure};
use mutants::Layer::{Around, OnResult};
use mutants::mcp::correct::NO_AUTH;
use mutants::{Answer, Layer, Server};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use crate::programs::{Programs, Timed};
use crate::table::{Table, Target};

pub async fn cost(programs: &Programs, table: &mut Table) -> Result<()> {
    let (harness, folder) = (programs.binary("mcp-conform")?, programs.folder()?);
    let mut servers = Vec::new();
    for (count, layer) in [(100, tools::<100>()), (1000, tools::<1000>())] {
        servers.push((
            count,
            Server::start(vec![ANSWERS, layer, NO_AUTH]).await?.url,
        ));
    }
    let sample = async |subject: usize| {
        let ((count, url), calls) = (&servers[subject / 2], subject > 0);
        let mut args = vec!["check", url, "--revision=2025-11-25", "--format=json"];
        // No bound, so that ten times the tools get ten times the calls.
        args.extend(
            calls
                .then_some(["--call-tools", "--max-calls=1000000"])
                .into_iter()
                .flatten(),
        );
        let run = block_in_place(|| Timed::run(&folder, &harness, &args, &[0]))?;
        let report: Value = serde_json::from_slice(&run.output.stdout)?;
        let answered = &report["coverage"]["answered"];
        ensure!(
            !calls || answered == count,
            "{answered} of {count} tools answered"
        );
        Ok([run.millis, run.peak_mib])
    };
    let [few, few_called, many_called] = table.interleave(sample).await?;
    for (figure, (what, unit, most)) in [("time", "ms", 3000.0), ("memory", "MiB", 20.0)]
        .into_iter()
        .enumerate()
    {
        let added = few_called[figure] - few[figure];
        let detail = format!("to {:.0} {unit}", few[figure]);
        let measure = format!("The {what} that `--call-tools` adds, on 100 tools");
        table.add(&measure, &detail, (added, unit), Target::AtMost(most));
        let measure = format!("The {what} of a run with `--call-tools`, 1,000 tools against 100");
        table.ratio(
            &measure,
            [many_called[figure], few_called[figure]],
            unit,
            Target::AtMost(12.0),
        );
    }
    Ok(())
}

/// Each kind of thing has a listing, a getter that needs an id from that, and two searches.
fn tools<const COUNT: usize>() -> Layer {
    OnResult("tools/list", |result| {
        let tool = |number: usize| {
            let order = json!({"type": "string", "enum": ["newest", "oldest"]});
            let limit = json!({"type": "integer", "minimum": 1, "maximum": 100});
            let (verb, required, properties) = match number % 4 {
                0 => (
                    "get",
                    json!(["id"]),
                    json!({"id": {"type": "string"}, "full": {"type": "boolean"}}),
                ),
                1 => ("list", json!([]), json!({"order": order, "limit": limit})),
                2 => (
                    "search",
                    json!(["query"]),
                    json!({"query": {"type": "string"}, "limit": limit}),
                ),
                _ => (
                    "find",
                    json!(["text"]),
                    json!({"text": {"type": "string"}, "order": order}),
                ),
            };
            let schema = json!({"type": "object", "properties": properties, "required": required});
            let name = format!("{verb}_thing{}", number / 4);
            json!({"name": name, "description": "A fake tool.", "inputSchema": schema, "annotations": {"readOnlyHint": true}})
        };
        result["tools"] = (0..COUNT).map(tool).collect();
    })
}

const ANSWERS: Layer = Around(|call, next| {
    let request = call.json();
    let name = request["params"]["name"].as_str().unwrap_or_default();
    let Some((_, kind)) = name.split_once("_thing").filter(|_| call.is("tools/call")) else {
        return next.run(call);
    };
    let rows = Value::from_iter(
        (1..=3).map(|row| json!({"id": format!("{kind}-{row}"), "title": "A thing"})),
    );
    let id = &request["params"]["arguments"]["id"];
    let is_known = id
        .as_str()
        .is_none_or(|id| id.starts_with(&format!("{kind}-")));
    let text = if is_known {
        rows.to_string()
    } else {
        "There is no such thing.".into()
    };
    let result = json!({"content": [{"type": "text", "text": text}], "isError": !is_known});
    let answer = Answer::new(200)
        .with_json(&json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
    Box::pin(async { answer })
});
