//! A wiremock of as much of Cloudflare's API as wrangler uses to deploy and to write KV.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use context_kernel::Pair;
use kernel_worker::keys;
use serde_json::{Value, json};
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::production::Production;

pub const ACCOUNT: &str = "0123456789abcdef0123456789abcdef";
const KEYS_PER_PAGE: usize = 2;
const KEYS_PER_READ: usize = 100;

pub type Map = BTreeMap<String, String>;

#[derive(Default, Clone, PartialEq, Debug)]
pub struct Worker {
    pub secrets: Map,
    /// Each binding's namespace.
    pub kv: Map,
}

#[derive(Default)]
pub struct Account {
    pub workers: BTreeMap<String, Worker>,
    /// By id, which here is the title behind `id-`.
    pub namespaces: BTreeMap<String, Map>,
    /// Each request's method and path below the account.
    pub log: Vec<String>,
    /// Requests that start like this are refused.
    pub refuse: Option<&'static str>,
    /// This many bulk operations skip this key, and say so in a field that wrangler drops.
    pub skip: (u32, String),
    /// The variables of the last upload.
    pub vars: Map,
    /// Serves what is deployed.
    pub production: Option<Production>,
    pub last_deployed: String,
}

pub struct Cloudflare {
    server: MockServer,
    account: Arc<Mutex<Account>>,
}

impl Cloudflare {
    pub fn start() -> Self {
        let account = Arc::new(Mutex::new(Account::default()));
        let shared = Arc::clone(&account);
        let respond = move |request: &Request| shared.lock().unwrap().respond(request);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        let server = runtime.block_on(MockServer::builder().start());
        runtime.block_on(Mock::given(any()).respond_with(respond).mount(&server));
        Self { server, account }
    }

    pub fn url(&self) -> String {
        self.server.uri()
    }

    pub fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock().unwrap()
    }

    /// Starts serving each deploy, and returns the address.
    pub fn open_production(&self) -> String {
        self.account().production.insert(Production::new()).url()
    }
}

impl Drop for Cloudflare {
    fn drop(&mut self) {
        self.account
            .lock()
            .unwrap_or_else(|it| it.into_inner())
            .production = None;
    }
}

impl Account {
    fn respond(&mut self, request: &Request) -> ResponseTemplate {
        let path = request
            .url
            .path()
            .trim_start_matches(&format!("/accounts/{ACCOUNT}/"));
        let line = format!("{} {path}", request.method);
        self.log.push(line.clone());
        if self.refuse.is_some_and(|it| line.starts_with(it)) {
            return failure(400, 10001, "the mock was told to refuse this");
        }
        match (
            request.method.as_str(),
            &path.split('/').collect::<Vec<_>>()[..],
        ) {
            (method, ["storage", "kv", "namespaces", rest @ ..]) => self.kv(method, rest, request),
            ("GET", ["workers", "subdomain"]) => success(json!({"subdomain": "made-up"})),
            ("PUT", ["workers", "scripts", name])
            | ("POST", ["workers", "scripts", name, "versions"]) => self.upload(name, request),
            (
                method,
                [
                    "workers",
                    "scripts" | "services" | "workers",
                    name,
                    rest @ ..,
                ],
            ) => self.worker(method, name, rest),
            _ => failure(404, 7003, "the mock has no such route"),
        }
    }

    fn kv(&mut self, method: &str, path: &[&str], request: &Request) -> ResponseTemplate {
        let [id, operation @ ..] = path else {
            // wrangler reads this list until it meets an empty page.
            let mut query = request.url.query_pairs();
            if query.any(|(name, value)| name == "page" && value != "1") {
                return success(json!([]));
            }
            if method == "GET" {
                return success(
                    self.namespaces
                        .keys()
                        .map(|id| json!({"id": id, "title": id.trim_start_matches("id-")}))
                        .collect(),
                );
            }
            let body: Value = request.body_json().unwrap();
            let title = body["title"].as_str().unwrap();
            let id = format!("id-{title}");
            if self.namespaces.contains_key(&id) {
                return failure(
                    400,
                    10014,
                    "a namespace with this account ID and title already exists",
                );
            }
            self.namespaces.insert(id.clone(), Map::new());
            return success(json!({"id": id, "title": title}));
        };
        let namespace = self.namespaces.get_mut(*id).unwrap();
        let mut skipped = Vec::new();
        let mut is_done = |key: &String| {
            if self.skip.0 > 0 && self.skip.1 == *key {
                self.skip.0 -= 1;
                skipped.push(key.clone());
            }
            !skipped.contains(key)
        };
        match (method, operation) {
            ("GET", ["keys"]) => return list(namespace, request),
            ("POST", ["bulk", "get"]) => return values(namespace, request),
            ("PUT", ["bulk"]) => {
                let mut pairs: Vec<Pair> = request.body_json().unwrap();
                pairs.retain(|pair| is_done(&pair.key));
                let is_last = pairs.iter().any(|pair| pair.key == keys::META);
                namespace.extend(pairs.into_iter().map(|pair| (pair.key, pair.value)));
                if is_last {
                    self.serve();
                }
            }
            ("DELETE", ["bulk"]) => {
                let mut gone: Vec<String> = request.body_json().unwrap();
                gone.retain(is_done);
                namespace.retain(|key, _| !gone.contains(key));
            }
            _ => return failure(404, 7003, "the mock has no such route"),
        }
        success(json!({"unsuccessful_keys": skipped}))
    }

    fn worker(&self, method: &str, name: &str, path: &[&str]) -> ResponseTemplate {
        let Some(worker) = self.workers.get(name) else {
            return failure(404, 10007, "This Worker does not exist on your account.");
        };
        let secrets = worker
            .secrets
            .keys()
            .map(|name| json!({"type": "secret_text", "name": name}));
        let kv = worker.kv.iter();
        let kv =
            kv.map(|(name, id)| json!({"type": "kv_namespace", "name": name, "namespace_id": id}));
        let subdomain = json!({"enabled": true, "previews_enabled": false});
        success(match (method, path) {
            ("GET", []) => {
                json!({"default_environment": {"script": {"tag": "t", "last_deployed_from": "wrangler"}}, "subdomain": subdomain})
            }
            ("GET", ["secrets"]) => secrets.collect(),
            ("GET", ["settings"]) => json!({"bindings": kv.chain(secrets).collect::<Value>()}),
            ("GET", ["deployments"]) => {
                let deployment = |day, id| json!({"created_on": day, "versions": [{"version_id": id, "percentage": 100}]});
                json!({"deployments": [deployment("2026-01-06", "live"), deployment("2026-01-05", "old")]})
            }
            ("GET", ["versions", "live"]) => {
                json!({"resources": {"bindings": kv.chain(secrets).collect::<Value>()}})
            }
            (_, ["subdomain"]) => subdomain,
            ("PATCH", ["script-settings"]) | ("POST", ["deployments"]) => json!({}),
            _ => return failure(404, 7003, "the mock has no such route"),
        })
    }

    fn upload(&mut self, name: &str, request: &Request) -> ResponseTemplate {
        let body = String::from_utf8_lossy(&request.body);
        let part = body.split("name=\"metadata\"").nth(1).unwrap();
        let metadata = part.lines().find(|line| line.starts_with('{')).unwrap();
        let metadata: Value = serde_json::from_str(metadata).unwrap();

        assert!(
            metadata["keep_bindings"]
                .to_string()
                .contains("secret_text")
        );
        let old = self.workers.remove(name).unwrap_or_default();
        let mut new = Worker {
            secrets: old.secrets.clone(),
            kv: Map::new(),
        };
        for binding in metadata["bindings"].as_array().unwrap() {
            let text = |field| binding[field].as_str().unwrap().to_owned();
            match &*text("type") {
                "secret_text" => new.secrets.insert(text("name"), text("text")),
                "plain_text" => self.vars.insert(text("name"), text("text")),
                "kv_namespace" => new.kv.insert(text("name"), text("namespace_id")),
                "inherit" => new.kv.insert(text("name"), old.kv[&text("name")].clone()),
                other => panic!("the mock knows no {other} binding"),
            };
        }
        self.workers.insert(name.to_owned(), new);
        self.last_deployed = name.to_owned();
        self.serve();
        let version = "0".repeat(32);
        success(json!({"id": version, "deployment_id": version, "resources": {"script": {}}}))
    }

    pub fn serve(&mut self) {
        if let Some(production) = &mut self.production {
            let worker = &self.workers[&self.last_deployed];
            production.serve(
                worker,
                &self.vars,
                &self.namespaces[&worker.kv[keys::BINDING]],
            );
        }
    }
}

fn list(namespace: &Map, request: &Request) -> ResponseTemplate {
    let query: Map = request.url.query_pairs().into_owned().collect();
    let [prefix, after] = ["prefix", "cursor"].map(|it| query.get(it).cloned().unwrap_or_default());
    let keys = namespace
        .keys()
        .filter(|key| key.starts_with(&prefix) && **key > after);
    let page: Vec<_> = keys.take(KEYS_PER_PAGE).collect();
    let result: Value = page.iter().map(|key| json!({"name": key})).collect();
    let info = json!({"cursor": page.last().map_or("", |key| key)});
    let body = json!({"success": true, "errors": [], "messages": [], "result": result, "result_info": info});
    ResponseTemplate::new(200).set_body_json(body)
}

fn values(namespace: &Map, request: &Request) -> ResponseTemplate {
    let body: BTreeMap<String, Vec<String>> = request.body_json().unwrap();
    if body["keys"].len() > KEYS_PER_READ {
        return failure(400, 10029, "too many keys");
    }
    let values = body["keys"].iter().map(|key| (key, namespace.get(key)));
    success(json!({"values": BTreeMap::from_iter(values)}))
}

fn success(result: Value) -> ResponseTemplate {
    let body = json!({"success": true, "errors": [], "messages": [], "result": result});
    ResponseTemplate::new(200).set_body_json(body)
}

fn failure(status: u16, code: u32, message: &str) -> ResponseTemplate {
    let errors = json!([{"code": code, "message": message}]);
    let body = json!({"success": false, "errors": errors, "messages": [], "result": null});
    ResponseTemplate::new(status).set_body_json(body)
}
