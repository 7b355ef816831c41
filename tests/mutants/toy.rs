//! A server whose tools are a closure, and a check of it against a contract.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use conformance::{Config, Contract, Policy, Report, suites};
use mutants::contract::tools::{arguments, tool};
use mutants::{Answer, Call, listen};
use serde_json::{Value, json};

pub type Rows = Arc<Mutex<Vec<Value>>>;

/// `tools` has each tool's input schema under its name. `run` gets the name and the arguments, and
/// refuses the call by returning nothing.
pub async fn serve(
    tools: Value,
    rows: Rows,
    run: impl Fn(&str, &Value, &mut Vec<Value>) -> Option<Value> + Send + Sync + 'static,
) -> String {
    let tools = tools.as_object().unwrap().iter();
    let tools = Value::from_iter(tools.map(|(name, it)| json!({"name": name, "inputSchema": it})));
    let answer = Arc::new(move |call: Call| {
        let request = call.json();
        let result = match request["method"].as_str() {
            None => return Answer::new(405),
            _ if request["id"].is_null() => return Answer::new(202),
            Some("initialize") => json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "toy", "version": "1"}}),
            Some("tools/list") => json!({"tools": tools}),
            Some("tools/call") => {
                let result = run(&tool(&call), &arguments(&call), &mut rows.lock().unwrap());
                json!({"isError": result.is_none(), "content": [{"type": "text", "text": json!(result).to_string()}]})
            }
            _ => return Answer::new(400).with_json(&json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32601, "message": "unknown"}})),
        };
        Answer::new(200)
            .with_json(&json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
    });
    listen(move |call| std::future::ready(answer(call)))
        .await
        .unwrap()
}

pub async fn check(url: &str, contract: &str, adjust: impl FnOnce(&mut Config)) -> Report {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, contract).unwrap();
    let mut config = Config::new(url).unwrap();
    config.suites = vec!["contract".into()];
    config.contract = Some(Contract::load(file.path()).unwrap());
    (config.allow_writes, config.seed) = (true, 1);
    (config.settle, config.timeout) = (Duration::ZERO, Duration::from_secs(60));
    config.policy = Policy::Check {
        strict: false,
        clients: Vec::new(),
    };
    adjust(&mut config);
    conformance::run(&config, suites::ALL).await.unwrap()
}

/// The ids of the cases that found something.
pub fn findings(report: &Report) -> Vec<&'static str> {
    let cases = report.cases.iter();
    cases
        .filter(|it| it.finding.is_some())
        .map(|it| it.id)
        .collect()
}

/// The schema of an object that requires all of these members.
pub fn object(members: Value) -> Value {
    let required = Vec::from_iter(members.as_object().unwrap().keys());
    json!({"type": "object", "required": required, "properties": members})
}
