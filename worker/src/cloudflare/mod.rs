//! The adapter: Cloudflare's request, bindings and clock, in the core's terms.

mod body;
mod kv;

use futures::FutureExt;
use futures::future::BoxFuture;
use http::header::{self, HeaderName, HeaderValue};
use worker::js_sys::{self, Promise, Uint8Array};
use worker::send::{SendFuture, SendWrapper};
use worker::wasm_bindgen::{self, JsCast, JsValue, prelude::wasm_bindgen};
use worker::wasm_bindgen_futures::JsFuture;
use worker::{Env, event, web_sys};

use self::body::Incoming;
use self::kv::{Kv, Namespace};
use crate::mcp::revision;
use crate::{DEPLOY_ID_HEADER, Host, Kernel, Settings};

/// The request headers that the core reads. Each costs a call into JavaScript, and a deployed
/// Worker is sent about twenty others.
static HEADERS: [HeaderName; 6] = [
    header::AUTHORIZATION,
    header::CONTENT_LENGTH,
    header::ORIGIN,
    revision::VERSION_HEADER,
    revision::METHOD_HEADER,
    revision::NAME_HEADER,
];
static PREFLIGHT_HEADERS: [HeaderName; 2] = [
    header::ACCESS_CONTROL_REQUEST_METHOD,
    header::ACCESS_CONTROL_REQUEST_HEADERS,
];

#[wasm_bindgen]
extern "C" {
    type Bindings;
    #[wasm_bindgen(method, getter = CONTEXT_KV)]
    fn namespace(this: &Bindings) -> Option<Namespace>;
    #[wasm_bindgen(method, getter = READ_TOKEN)]
    fn read_token(this: &Bindings) -> JsValue;
    #[wasm_bindgen(method, getter = WRITE_TOKEN)]
    fn write_token(this: &Bindings) -> JsValue;
    #[wasm_bindgen(method, getter = ALLOWED_ORIGINS)]
    fn allowed_origins(this: &Bindings) -> JsValue;
    #[wasm_bindgen(method, getter = DEPLOY_ID)]
    fn deploy_id(this: &Bindings) -> JsValue;

    #[wasm_bindgen(js_name = String)]
    fn to_text(value: &JsValue) -> String;
    #[wasm_bindgen(js_namespace = crypto, js_name = getRandomValues)]
    fn get_random_values(bytes: &Uint8Array);
    #[wasm_bindgen(js_namespace = ["crypto", "subtle"])]
    fn digest(algorithm: &str, bytes: &[u8]) -> Promise;
}

/// Runs one call through a kernel that has no binding, and drops the answer.
///
/// V8 compiles a Wasm function when it is first called. That could take most of the 10 ms that the
/// free plan gives a request, while start-up has a second.
#[event(start)]
fn warm_up() {
    let mut request = http::Request::new(Incoming::Literal(
        r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"context_kernel_get_context"}}"#,
    ));
    *request.method_mut() = http::Method::POST;
    *request.uri_mut() = "https://localhost/mcp".parse().unwrap_or_default();
    let token = HeaderValue::from_static("Bearer warm-up");
    request.headers_mut().insert(header::AUTHORIZATION, token);
    let kernel = Kernel::new(
        Kv(SendWrapper::new(None)),
        Runtime,
        Settings::new("warm-up", ""),
    );
    kernel.handle(request).now_or_never();
}

#[event(fetch)]
async fn fetch(
    request: web_sys::Request,
    env: Env,
    _: worker::Context,
) -> Result<web_sys::Response, &'static str> {
    let env: Bindings = env.unchecked_into();
    let secret = |value: JsValue| value.as_string().unwrap_or_default();
    let mut settings = Settings::new(secret(env.read_token()), secret(env.write_token()));
    let origins = env.allowed_origins();
    if !origins.is_null_or_undefined() {
        // JavaScript writes an array with commas, so a list in wrangler.toml works too.
        settings = settings.allowed_origins(to_text(&origins));
    }
    let kernel = Kernel::new(Kv(SendWrapper::new(env.namespace())), Runtime, settings);
    let request = to_core(request).or(Err("the request could not be read"))?;
    let mut response = kernel.handle(request).await;
    if let Some(Ok(id)) = env.deploy_id().as_string().map(HeaderValue::try_from) {
        response.headers_mut().insert(DEPLOY_ID_HEADER, id);
    }
    from_core(response).or(Err("the response could not be made"))
}

fn to_core(source: web_sys::Request) -> Result<http::Request<Incoming>, JsValue> {
    let (method, url, headers) = (source.method(), source.url(), source.headers());
    let mut request = http::Request::new(());
    // The core ignores the query. What `http` cannot parse ends as a 404 or a 405.
    let url = url.split('?').next().unwrap_or_default();
    *request.uri_mut() = url.parse().unwrap_or_default();
    *request.method_mut() = method.parse().unwrap_or_default();
    let preflight = PREFLIGHT_HEADERS.iter().filter(|_| method == "OPTIONS");
    for name in HEADERS.iter().chain(preflight) {
        if let Some(value) = headers.get(name.as_str())? {
            // A value with control characters is present and matches nothing.
            let value = HeaderValue::try_from(value).unwrap_or(HeaderValue::from_static("\t"));
            request.headers_mut().insert(name, value);
        }
    }
    let body = match request.headers().contains_key(header::CONTENT_LENGTH) {
        true => Incoming::Sized(SendWrapper::new(source)),
        false => Incoming::Chunked(SendWrapper::new(source)),
    };
    Ok(request.map(|()| body))
}

fn from_core(response: http::Response<Vec<u8>>) -> Result<web_sys::Response, JsValue> {
    let (parts, body) = response.into_parts();
    let headers = web_sys::Headers::new()?;
    for (name, value) in &parts.headers {
        headers.set(name.as_str(), &String::from_utf8_lossy(value.as_bytes()))?;
    }
    let init = web_sys::ResponseInit::new();
    init.set_status(parts.status.as_u16());
    init.set_headers(&headers);
    let body = (!body.is_empty()).then(|| Uint8Array::from(body.as_slice()));
    web_sys::Response::new_with_opt_buffer_source_and_init(body.as_deref(), &init)
}

struct Runtime;

impl Host for Runtime {
    fn now_ms(&self) -> u64 {
        js_sys::Date::now() as u64
    }

    fn random(&self) -> u128 {
        let bytes = Uint8Array::new_with_length(16);
        get_random_values(&bytes);
        let mut random = [0; 16];
        bytes.copy_to(&mut random);
        u128::from_le_bytes(random)
    }

    fn compose(&self, text: &str) -> String {
        js_sys::JsString::from(text).normalize("NFC").into()
    }

    fn hash<'a>(&'a self, text: &'a str) -> BoxFuture<'a, Option<String>> {
        // The runtime has read the bytes by the time that `digest` returns.
        Box::pin(SendFuture::new(async move {
            let hash = JsFuture::from(digest("SHA-256", text.as_bytes())).await;
            Some(hex::encode(Uint8Array::new(&hash.ok()?).to_vec()))
        }))
    }
}
