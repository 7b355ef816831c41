//! The KV binding as a [`Store`].

use worker::js_sys::{self, Array, JsString, Map, Object, Promise, Uint8Array};
use worker::send::{SendFuture, SendWrapper};
use worker::wasm_bindgen::{self, JsCast, JsValue, prelude::wasm_bindgen};
use worker::wasm_bindgen_futures::JsFuture;

use crate::{JournalWrite, KeyPage, Store, StoreError, keys};

// `worker::KvStore` looks up five methods for each request, and passes options and listings
// through serde. These are direct calls, and leave that code out of the bundle.
#[wasm_bindgen]
extern "C" {
    pub(super) type Namespace;
    #[wasm_bindgen(method, catch)]
    fn get(this: &Namespace, keys: &JsValue, kind: &str) -> Result<Promise, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn list(this: &Namespace, options: &ListOptions) -> Result<Promise, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn put(this: &Namespace, key: &str, value: &Uint8Array) -> Result<Promise, JsValue>;

    type ListOptions;
    #[wasm_bindgen(method, setter)]
    fn set_prefix(this: &ListOptions, prefix: &str);
    #[wasm_bindgen(method, setter)]
    fn set_cursor(this: &ListOptions, cursor: Option<&str>);

    type Listing;
    #[wasm_bindgen(method, getter)]
    fn keys(this: &Listing) -> Vec<ListedKey>;
    #[wasm_bindgen(method, getter)]
    fn list_complete(this: &Listing) -> bool;
    #[wasm_bindgen(method, getter)]
    fn cursor(this: &Listing) -> Option<String>;

    type TextEncoder;
    #[wasm_bindgen(constructor)]
    fn new() -> TextEncoder;
    #[wasm_bindgen(method)]
    fn encode(this: &TextEncoder, text: &JsValue) -> Uint8Array;

    type ListedKey;
    #[wasm_bindgen(method, getter)]
    fn name(this: &ListedKey) -> String;
}

/// `None` if the binding is missing, which only a caller with a token is told.
pub(super) struct Kv(pub SendWrapper<Option<Namespace>>);

impl Kv {
    fn binding(&self) -> Result<&Namespace, StoreError> {
        let missing = || StoreError(format!("wrangler.toml binds no {}", keys::BINDING));
        (*self.0).as_ref().ok_or_else(missing)
    }
}

impl Store for Kv {
    fn get(&self, key: &str) -> impl Future<Output = Result<Option<String>, StoreError>> + Send {
        SendFuture::new(async move {
            // As bytes, a value is copied once and never passes through UTF-16.
            let value = await_promise(self.binding()?.get(&key.into(), "arrayBuffer")).await?;
            Ok((!value.is_null()).then(|| to_text(&Uint8Array::new(&value))))
        })
    }

    fn get_many(
        &self,
        keys: &[String],
    ) -> impl Future<Output = Result<Vec<Option<String>>, StoreError>> + Send {
        SendFuture::new(async move {
            let keys: Array = keys
                .iter()
                .map(|key| JsString::from(key.as_str()))
                .collect();
            let values: Map = await_promise(self.binding()?.get(&keys, "text"))
                .await?
                .unchecked_into();
            // `as_string` would copy ASCII one character at a time, in JavaScript.
            let encoder = TextEncoder::new();
            let text = |value: JsValue| value.is_string().then(|| to_text(&encoder.encode(&value)));
            Ok(keys.iter().map(|key| text(values.get(&key))).collect())
        })
    }

    fn list(
        &self,
        prefix: &str,
        cursor: Option<&str>,
    ) -> impl Future<Output = Result<KeyPage, StoreError>> + Send {
        SendFuture::new(async move {
            let options: ListOptions = Object::new().unchecked_into();
            options.set_prefix(prefix);
            options.set_cursor(cursor);
            let page: Listing = await_promise(self.binding()?.list(&options))
                .await?
                .unchecked_into();
            Ok(KeyPage {
                keys: page.keys().iter().map(ListedKey::name).collect(),
                cursor: page.cursor().filter(|_| !page.list_complete()),
            })
        })
    }

    fn put(&self, write: &JournalWrite) -> impl Future<Output = Result<(), StoreError>> + Send {
        SendFuture::new(async move {
            let value = Uint8Array::from(write.value().as_bytes());
            await_promise(self.binding()?.put(write.key(), &value))
                .await
                .map(drop)
        })
    }
}

fn to_text(bytes: &Uint8Array) -> String {
    String::from_utf8(bytes.to_vec())
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

async fn await_promise(call: Result<Promise, JsValue>) -> Result<JsValue, StoreError> {
    let outcome = async { JsFuture::from(call?).await }.await;
    // The message alone: the whole error has a stack trace.
    outcome.map_err(|thrown| match thrown.dyn_ref::<js_sys::Error>() {
        Some(error) => StoreError(error.message().into()),
        None => StoreError("no reason was given".into()),
    })
}
