//! Today's kernel, as Wasm under `wrangler dev`, over the KV that a release wrote.

use std::fs;

use jiff::Timestamp;
use serde_json::{Value, json};
use url::form_urlencoded::Serializer;
use xtask::{Running, WranglerDev, build_worker, output_of, root, wrangler};

use crate::compare::lost_values;
use crate::release::{LATEST, Release, assert_nothing_lost_since, printed};
use crate::replay::{self, client, parse, send};

#[test]
fn the_kernel_and_both_programs_answer_as_the_release_did() {
    assert_nothing_lost_since(LATEST, lost);
}

fn lost(release: &Release) -> Vec<String> {
    let server = start(release);
    let url = server.url("/mcp");
    let old = release.text("home/production/url");
    for file in ["home/production/url", "config/mcp-conform.toml"] {
        release.readdress(file, old.trim(), &url);
    }
    [
        replay::exchanges(release, "kernel/exchanges.json", &server),
        replay::commands(release, "kernel/commands.json", &url),
        notes_lost_by_appending(release, &server),
        lost_grant(release, &server).err().into_iter().collect(),
        breaking_changes(release, &url),
    ]
    .concat()
}

#[test]
fn a_pulled_journal_is_restored_whole() {
    assert_nothing_lost_since(LATEST, |release| {
        let mut restore = release.command("context-kernel restore pulled --local --env=oauth");
        restore.arg("--config").arg(root().join("wrangler.toml"));
        output_of(restore.arg("--persist-to").arg(release.path("state"))).unwrap();
        let listed = call(
            &serve(release),
            &token(release, "write"),
            "list_journal",
            json!({}),
        )
        .unwrap();

        let pulled = release.text("pulled/journal.jsonl");
        let notes = Vec::from_iter(pulled.lines().map(|line| parse(line.as_bytes())));
        assert!(!notes.is_empty());
        lost_values(
            "the journal",
            &json!(notes),
            &listed["structuredContent"]["entries"],
        )
    });
}

fn start(release: &Release) -> Running {
    renew_expiries(release);
    let state = release.path("state");
    for binding in ["CONTEXT_KV", "OAUTH_KV"] {
        let mut put = wrangler().unwrap();
        put.args(["kv", "bulk", "put"]);
        put.arg(release.path(&format!("kernel/{binding}.json")));
        put.args(["--binding", binding, "--env=oauth", "--local"]);
        output_of(put.arg("--persist-to").arg(&state)).unwrap();
    }
    serve(release)
}

fn serve(release: &Release) -> Running {
    build_worker("worker").unwrap();
    let dev = WranglerDev::new("wrangler.toml", &release.path("state")).unwrap();
    // A grant is bound to the Worker's origin, which this makes the same on any port.
    let dev = dev.arg("--env=oauth").arg("--local-upstream=localhost");
    let dev = dev.var("READ_TOKEN", &token(release, "read"));
    let dev = dev.var("WRITE_TOKEN", &token(release, "write"));
    dev.start().unwrap()
}

fn token(release: &Release, scope: &str) -> String {
    let saved = release.text(&format!("home/production/{scope}-token"));
    saved.trim().to_owned()
}

/// A grant runs out, so each expiry moves on by the time since it was approved.
fn renew_expiries(release: &Release) {
    let grant: Value = release.json("kernel/grant.json");
    let age = Timestamp::now().as_second() - grant["approved_at"].as_i64().unwrap();
    let renew = |record: &mut Value, key: &str| {
        if let Some(expiry) = record[key].as_i64() {
            record[key] = (expiry + age).into();
        }
    };
    let mut pairs: Vec<Value> = release.json("kernel/OAUTH_KV.json");
    for pair in &mut pairs {
        let mut record = serde_json::from_str(pair["value"].as_str().unwrap()).unwrap();
        renew(&mut record, "expiresAt");
        pair["value"] = record.to_string().into();
        renew(pair, "expiration");
    }
    let file = release.path("kernel/OAUTH_KV.json");
    fs::write(file, json!(pairs).to_string()).unwrap();
}

fn call(server: &Running, token: &str, tool: &str, arguments: Value) -> Result<Value, String> {
    let params = json!({"name": format!("context_kernel_{tool}"), "arguments": arguments});
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let request = client().post(server.url("/mcp")).bearer_auth(token);
    Ok(parse(send(request.json(&body))?.as_bytes())["result"].take())
}

/// An append rewrites the index, which is the one key that two releases both write.
fn notes_lost_by_appending(release: &Release, server: &Running) -> Vec<String> {
    let call = |tool, arguments| call(server, &token(release, "write"), tool, arguments).unwrap();
    let note = json!({"server": "today", "note": "A fake note of today's."});
    call("append_journal", note.clone());
    let listed = &call("list_journal", json!({}))["structuredContent"]["entries"];

    let pairs: Vec<Value> = release.json("kernel/CONTEXT_KV.json");
    let entry = |pair: &Value| {
        let id = pair["key"].as_str()?.strip_prefix("journal:")?;
        let mut entry = parse(pair["value"].as_str()?.as_bytes());
        entry.as_object_mut()?.insert("id".into(), id.into());
        Some(entry)
    };
    let stored: Vec<_> = pairs.iter().filter_map(entry).collect();
    assert!(!stored.is_empty());
    [json!(stored), json!([note])]
        .iter()
        .flat_map(|notes| lost_values("after an append, the journal", notes, listed))
        .collect()
}

fn lost_grant(release: &Release, server: &Running) -> Result<(), String> {
    let grant: Value = release.json("kernel/grant.json");
    let form = Serializer::new(String::new())
        .append_pair("grant_type", "refresh_token")
        .extend_pairs(["client_id", "refresh_token"].map(|key| (key, grant[key].as_str().unwrap())))
        .finish();
    let request = client().post(server.url("/oauth/token")).body(form);
    let request = request.header("content-type", "application/x-www-form-urlencoded");
    let refreshed = send(request).map_err(|why| format!("refreshing the grant: {why}"))?;
    let refreshed = parse(refreshed.as_bytes());

    let context = |token: &str| call(server, token, "get_context", json!({}));
    let granted = context(refreshed["access_token"].as_str().unwrap_or_default());
    match granted == context(&token(release, "read")) {
        true => Ok(()),
        false => Err(format!("the refreshed grant reads {granted:?}")),
    }
}

/// The released snapshot is also the record of the kernel's tools and schemas.
fn breaking_changes(release: &Release, url: &str) -> Vec<String> {
    let mut diff = release.command("mcp-conform diff --format=json --timeout=2m");
    diff.args(["harness/snapshot.json", url]);
    diff.env("MCP_TOKEN", token(release, "read"));
    diff.env("MCP_WRITE_TOKEN", token(release, "write"));
    let output = diff.output().unwrap();
    let report = parse(&output.stdout);
    let Some(changes) = report["changes"].as_array() else {
        return vec![format!("the kernel's snapshot: {}", printed(&output))];
    };
    let breaking = changes.iter().filter(|it| it["impact"] == "breaking");
    breaking.map(|it| format!("the kernel: {it}")).collect()
}

mod evidence {
    use crate::release::{EARLIER, assert_nothing_lost_since};

    #[test]
    fn what_earlier_releases_stored_opens_whole() {
        for commit in EARLIER {
            assert_nothing_lost_since(commit, super::lost);
        }
    }
}
