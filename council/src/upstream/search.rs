//! The one SearXNG search that every wizard shares.

use std::time::Duration;

use http::Request;
use serde_json::Value;

use super::{Failure, call};
use crate::model::Source;
use crate::platform::Platform;
use crate::settings::{optional, web_url};
use crate::view::is_web_link;

const TIME_LIMIT: Duration = Duration::from_secs(3);
/// SearXNG waits 3 s for its engines unless told otherwise, so one slow engine would cost us all.
const ENGINE_SECONDS: &str = "2";
const USER_AGENT: &str = concat!("wizards-of-odd/", env!("CARGO_PKG_VERSION"));
const MAX_SOURCES: usize = 5;
// Every prompt repeats the sources, so their length is paid for many times.
const MAX_TITLE_CHARACTERS: usize = 200;
const MAX_SNIPPET_CHARACTERS: usize = 500;
const MAX_URL_BYTES: usize = 1000;

/// `None` if no search engine is set up.
pub(crate) async fn search(
    platform: &impl Platform,
    query: &str,
) -> Result<Option<Vec<Source>>, Failure> {
    let Some(base) = optional(platform, "SEARCH_URL") else {
        return Ok(None);
    };
    let url = web_url(&url(&base, query));
    let url = url.ok_or(Failure::Misconfigured(
        "SEARCH_URL must be an http or https URL",
    ))?;
    let mut request = Request::get(url)
        .header("accept", "application/json")
        .header("user-agent", USER_AGENT);
    for (header, secret) in [
        ("cf-access-client-id", "CF_ACCESS_CLIENT_ID"),
        ("cf-access-client-secret", "CF_ACCESS_CLIENT_SECRET"),
    ] {
        if let Some(value) = optional(platform, secret) {
            request = request.header(header, value);
        }
    }
    let request = (request.body(String::new()))
        .map_err(|_| Failure::Misconfigured("an Access secret holds a control character"))?;
    sources(&call(platform, request, TIME_LIMIT).await?).map(Some)
}

/// Takes the instance's address with or without `/search`, and keeps its own parameters.
fn url(base: &str, query: &str) -> String {
    let (base, parameters) = base.split_once('?').unwrap_or((base, ""));
    let base = base.trim_end_matches('/');
    let base = match base.strip_suffix("/search") {
        Some(rest) if rest.contains("://") => rest,
        _ => base,
    };
    let parameters = form_urlencoded::Serializer::new(parameters.to_owned())
        .extend_pairs([
            ("q", query),
            ("timeout_limit", ENGINE_SECONDS),
            ("format", "json"),
        ])
        .finish();
    format!("{base}/search?{parameters}")
}

fn sources(body: &[u8]) -> Result<Vec<Source>, Failure> {
    let reply: Value =
        serde_json::from_slice(body).map_err(|_| Failure::Malformed("is not JSON"))?;
    let results = reply["results"].as_array();
    let results = results.ok_or(Failure::Malformed("has no results"))?;
    // An instance whose engines are all blocked still answers 200.
    if results.is_empty() && !reply["unresponsive_engines"][0].is_null() {
        return Err(Failure::Malformed(
            "is empty, and names unresponsive engines",
        ));
    }
    let mut sources: Vec<Source> = Vec::new();
    for source in results.iter().filter_map(source) {
        if !sources.iter().any(|kept| kept.url == source.url) {
            sources.push(source);
        }
        if sources.len() == MAX_SOURCES {
            break;
        }
    }
    Ok(sources)
}

fn source(result: &Value) -> Option<Source> {
    let text = |field: &str| {
        result[field]
            .as_str()
            .map(str::trim)
            .filter(|t| !t.is_empty())
    };
    let clip = |text: &str, limit: usize| text.chars().take(limit).collect();
    let url = text("url").filter(|url| url.len() <= MAX_URL_BYTES && is_web_link(url))?;
    Some(Source {
        title: clip(text("title").unwrap_or(url), MAX_TITLE_CHARACTERS),
        url: url.into(),
        snippet: clip(text("content").unwrap_or_default(), MAX_SNIPPET_CHARACTERS),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_address_is_taken_as_people_write_it() {
        for base in ["http://search", "http://search/", "http://search/search/"] {
            assert_eq!(
                url(base, "a&b=é"),
                "http://search/search?q=a%26b%3D%C3%A9&timeout_limit=2&format=json"
            );
        }
        assert_eq!(
            url("https://s.example/sx/search?language=en", "a b"),
            "https://s.example/sx/search?language=en&q=a+b&timeout_limit=2&format=json"
        );
    }

    #[test]
    fn unusable_results_are_passed_over() {
        let reply = json!({"results": [
            null,
            {"url": null, "title": "no address"},
            {"url": "javascript:alert(1)", "title": "script"},
            {"url": "https://a.example/", "title": 7, "content": "é".repeat(900)},
            {"url": "https://a.example/", "title": "again"},
        ]});
        let expected = Source {
            title: "https://a.example/".into(),
            url: "https://a.example/".into(),
            snippet: "é".repeat(500),
        };
        assert_eq!(sources(reply.to_string().as_bytes()).unwrap(), [expected]);
    }
}
