//! The adapter: the Workers runtime as a [`Platform`].

mod storage;

use std::time::Duration;

use futures::stream::{self, LocalBoxStream};
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use worker::js_sys::{self, Date, Function, JSON, Reflect, Uint8Array};
use worker::wasm_bindgen::{JsCast, JsValue};
use worker::{
    AbortController, ByteStream, Context, Delay, Env, Fetch, Headers, Request, RequestInit,
    RequestRedirect, Response, event,
};

use crate::{Body, Fault, Platform};

type Download = LocalBoxStream<'static, Result<Vec<u8>, Fault>>;

#[event(fetch)]
async fn fetch(mut request: Request, env: Env, context: Context) -> worker::Result<Response> {
    let mut incoming = http::Request::builder()
        .method(&*request.inner().method())
        .uri(request.inner().url());
    // The core reads no other header, and one that it cannot hold would fail the request.
    for name in ["cookie", "cf-connecting-ip"] {
        let value = request.headers().get(name)?;
        if let Some(value) = value.and_then(|value| http::HeaderValue::try_from(value).ok()) {
            incoming = incoming.header(name, value);
        }
    }
    let Ok(incoming) = incoming.body(chunks(request.stream())) else {
        return Response::error("The URL is malformed.", 400);
    };

    let (head, body) = crate::handle(Cloudflare(env.clone()), incoming)
        .await
        .into_parts();
    let response = Response::builder()
        .with_status(head.status.as_u16())
        .with_headers(headers(&head.headers)?);
    match body {
        Body::Text(text) => Ok(response.fixed(text.into_bytes())),
        Body::Frames(session) => {
            let (frames, work) = session.start();
            // This outlives the connection by up to 30 s, which the session needs for its last word.
            context.wait_until(work);
            response.from_stream(frames.map(Ok::<_, worker::Error>))
        }
        Body::Asset => {
            env.assets("ASSETS")?
                .fetch(request.inner().url(), None)
                .await
        }
    }
}

#[derive(Clone)]
struct Cloudflare(Env);

impl Platform for Cloudflare {
    type Download = Download;

    /// wrangler.toml may hold a number or a boolean, and that must not read as "unset".
    fn setting(&self, name: &str) -> Option<String> {
        let value = Reflect::get(&self.0, &name.into()).ok()?;
        value
            .as_string()
            .or_else(|| JSON::stringify(&value).ok()?.as_string())
    }

    fn now(&self) -> Timestamp {
        Timestamp::from_millisecond(Date::now() as i64).unwrap_or_default()
    }

    fn random(&self) -> Result<[u8; 16], Fault> {
        let array = Uint8Array::new_with_length(16);
        let crypto = Reflect::get(&js_sys::global(), &"crypto".into())?;
        let fill: Function = Reflect::get(&crypto, &"getRandomValues".into())?.dyn_into()?;
        fill.call1(&crypto, &array)?;
        let mut bytes = [0; 16];
        array.copy_to(&mut bytes);
        Ok(bytes)
    }

    async fn sleep(&self, duration: Duration) {
        Delay::from(duration).await;
    }

    async fn fetch(
        &self,
        request: http::Request<String>,
    ) -> Result<http::Response<Download>, Fault> {
        let (head, body) = request.into_parts();
        let mut init = RequestInit::new();
        init.with_method(head.method.to_string().into())
            .with_headers(headers(&head.headers)?)
            .with_redirect(RequestRedirect::Manual)
            .with_body((!body.is_empty()).then(|| body.into()));
        let request = Fetch::Request(Request::new_with_init(&head.uri.to_string(), &init)?);

        let controller = AbortController::default();
        let signal = controller.signal();
        let guard = AbortOnDrop(Some(controller));
        let mut response = request.send_with_signal(&signal).await?;

        let mut reply = http::Response::builder().status(response.status_code());
        for name in ["retry-after", "request-id"] {
            if let Some(value) = response.headers().get(name)? {
                reply = reply.header(name, value);
            }
        }
        let body = chunks(response.stream()).inspect(move |_| {
            let _lives_as_long_as_the_body = &guard;
        });
        reply.body(body.boxed_local()).map_err(Fault::new)
    }

    fn log(&self, message: &str) {
        worker::console_warn!("{message}");
    }
}

/// Dropping a promise cancels nothing, so this does.
struct AbortOnDrop(Option<AbortController>);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        if let Some(controller) = self.0.take() {
            controller.abort();
        }
    }
}

/// `worker` reports a missing body as an error.
fn chunks(body: worker::Result<ByteStream>) -> Download {
    stream::iter(body)
        .flatten()
        .map_err(Fault::from)
        .boxed_local()
}

fn headers(map: &http::HeaderMap) -> worker::Result<Headers> {
    let headers = Headers::new();
    for (name, value) in map {
        headers.append(name.as_str(), &String::from_utf8_lossy(value.as_bytes()))?;
    }
    Ok(headers)
}

impl From<worker::Error> for Fault {
    fn from(error: worker::Error) -> Self {
        Self::new(error)
    }
}

impl From<JsValue> for Fault {
    fn from(error: JsValue) -> Self {
        worker::Error::from(error).into()
    }
}
