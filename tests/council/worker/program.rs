//! The suite's own program, as an owner runs it.

use council_conform::COUNCIL;
use serde_json::Value;
use tokio::task::spawn_blocking;
use xtask::{binary, output_of, tool};

use crate::deployed::Deployed;
use crate::suite::TURNED_AWAY;

pub async fn council_conform_passes(worker: &Deployed) {
    let mut run = tool(binary("council-conform").unwrap());
    run.args(["run", &worker.server.url("/"), "--allow-writes", "--strict"]);
    run.args(["--timeout", "100s", "--format", "json"]);
    let report = spawn_blocking(move || output_of(&mut run).unwrap());
    let report = report.await.unwrap();
    let report: Value = serde_json::from_str(&report).unwrap();
    let cases = report["cases"].as_array().unwrap();
    assert_eq!(cases.len(), COUNCIL.cases().count());
    for case in cases {
        let expected = if case["id"] == TURNED_AWAY {
            "skip"
        } else {
            "pass"
        };
        assert_eq!(case["outcome"], expected, "{case}");
    }
}
