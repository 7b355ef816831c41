//! `wrangler dev` on the probing entry, and a client for it.

use std::time::Duration;

use faithful_kv::calls::{Answer, token_for};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use xtask::{Running, WranglerDev};

use crate::support::*;

pub struct Worker {
    pub server: Running,
    client: reqwest::Client,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    body: Vec<u8>,
}

impl Worker {
    pub fn start(state: &std::path::Path) -> Self {
        xtask::build_worker("worker").unwrap();
        let dev = WranglerDev::new("wrangler.toml", state).unwrap();
        let dev = dev
            .entry("worker/tests/probing-entry.js")
            .var("ALLOWED_ORIGINS", "https://a.example");
        let server = dev
            .var("READ_TOKEN", READ_TOKEN)
            .var("WRITE_TOKEN", WRITE_TOKEN)
            .start();
        // reqwest wants a provider even for plain HTTP.
        #[allow(deprecated)]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // workerd closes a connection that is idle for five seconds, even as it is taken up again.
        let client = reqwest::Client::builder()
            .no_proxy()
            .pool_idle_timeout(Duration::from_secs(1))
            .timeout(Duration::from_secs(300));
        Self {
            server: server.unwrap(),
            client: client.build().unwrap(),
        }
    }

    pub async fn send(&self, request: http::Request<impl Into<reqwest::Body>>) -> Reply {
        let (parts, body) = request.into_parts();
        let url = self
            .server
            .url(parts.uri.path_and_query().unwrap().as_str());
        let request = self
            .client
            .request(parts.method, url)
            .headers(parts.headers);
        let response = request.body(body).send().await;
        let response =
            response.unwrap_or_else(|error| panic!("{error:?}\n{}", self.server.process.log()));
        Reply {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: response.bytes().await.unwrap().into(),
        }
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.send(post(token_for(tool), message(tool, arguments)))
            .await
    }

    pub async fn seed(&self, pairs: Vec<(String, String)>) {
        for pairs in pairs.chunks(100) {
            assert_eq!(
                self.send(post("", json!(pairs)).to("/seed")).await.status,
                200
            );
        }
    }

    pub async fn assert_works(&self) {
        let reply = self
            .call("get_context", json!({ "section": "goals" }))
            .await;
        assert_eq!(
            (reply.answer().text(), reply.number("x-kv-operations")),
            ("# Fake goals\n", 1)
        );
    }
}

impl Reply {
    #[track_caller]
    pub fn answer(&self) -> Answer {
        assert_eq!(self.status, 200, "{}", String::from_utf8_lossy(&self.body));
        Answer::new(&self.body)
    }

    pub fn number(&self, header: &str) -> usize {
        self.headers[header].to_str().unwrap().parse().unwrap()
    }
}
