//! JSON Schema work on a server's schemas, which may be built to hang or exhaust a validator.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use serde_json::{Value, json};
use tokio::sync::{Semaphore, oneshot};

use crate::model::{Outcome, Stop};
use crate::transport::measure_json;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_SCHEMA_VALUES: usize = 8000;
/// Through `$ref`s, evaluation can nest once per value of the schema and level of the instance.
const MAX_NESTING: usize = 64_000;
const STACK_BYTES: usize = 128 << 20;
/// Saying where a value is wrong keeps every failed branch in memory, and `$ref`s multiply them.
const MAX_VALUES_TO_EXPLAIN: usize = 20_000;
const UNRESOLVED: &str = "a schema has a `$ref` that it does not hold, and none is fetched";

static ONE_AT_A_TIME: Semaphore = Semaphore::const_new(1);
/// A thread cannot be killed, so one that overran goes on until the process ends.
static RUNAWAYS: AtomicUsize = AtomicUsize::new(0);
const MAX_RUNAWAYS: usize = 2;

/// Runs `work` on a thread of its own, and gives up on it after a while.
pub(crate) async fn bounded<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Outcome<T> {
    let too_costly = || {
        Stop::inconclusive(format!(
            "a schema takes more than {TIME_LIMIT:?} to evaluate"
        ))
    };
    let _turn = ONE_AT_A_TIME.acquire().await;
    if RUNAWAYS.load(Ordering::Relaxed) >= MAX_RUNAWAYS {
        return Err(too_costly());
    }
    let (done, result) = oneshot::channel();
    let spawned = thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || drop(done.send(work())));
    spawned.map_err(|error| Stop::inconclusive(format!("cannot start a thread: {error}")))?;
    match tokio::time::timeout(TIME_LIMIT, result).await {
        Ok(result) => {
            result.map_err(|_| Stop::inconclusive("the validator could not evaluate a schema"))
        }
        Err(_) => {
            RUNAWAYS.fetch_add(1, Ordering::Relaxed);
            Err(too_costly())
        }
    }
}

/// Compiles a schema without fetching anything. Call it inside [`bounded`].
pub(crate) fn compile(schema: &Value) -> Outcome<Validator> {
    if size(schema).0 > MAX_SCHEMA_VALUES {
        return Err(Stop::skip(format!(
            "a schema holds more than {MAX_SCHEMA_VALUES} values"
        )));
    }
    // Formats only annotate in 2020-12, so asserting them would be a false alarm.
    let options = jsonschema::options()
        .offline()
        .should_validate_formats(false);
    options.build(schema).map_err(|error| match error.kind() {
        ValidationErrorKind::Referencing(_) => Stop::skip(UNRESOLVED),
        _ => Stop::skip(format!("a schema is invalid at {}", place(&error))),
    })
}

/// Whether a `$ref` leads outside the schema. One that names an `$id` inside it does not.
pub(crate) async fn needs_fetching(schema: &Value) -> Outcome<bool> {
    let text = schema.to_string();
    let mut references = text.split(r#""$ref":""#).skip(1);
    if references.all(|reference| reference.starts_with('#')) {
        return Ok(false);
    }
    let schema = schema.clone();
    bounded(move || compile(&schema).is_err_and(|stop| stop == Stop::skip(UNRESOLVED))).await
}

/// Where and how `instance` first breaks `schema`, with none of its content.
pub(crate) async fn first_error(schema: &Value, instance: &Value) -> Outcome<Option<String>> {
    let (schema, instance) = (schema.clone(), instance.clone());
    bounded(move || {
        let validator = compile(&schema)?;
        let has_refs = schema.to_string().to_ascii_lowercase().contains("ref\":");
        if has_refs && size(&schema).0 * size(&instance).1 > MAX_NESTING {
            return Err(Stop::skip(
                "a value is too deep to check against a schema with so many `$ref`s",
            ));
        }
        if validator.is_valid(&instance) {
            return Ok(None);
        }
        let is_cheap = is_small_once_inlined(&schema);
        let error = is_cheap
            .then(|| validator.validate(&instance).err())
            .flatten();
        let explained =
            error.map(|error| format!("{} breaks `{}`", place(&error), error.schema_path()));
        Ok(explained.or_else(|| Some("some part breaks it".into())))
    })
    .await?
}

fn is_small_once_inlined(root: &Value) -> bool {
    let mut pending = vec![root];
    for _ in 0..MAX_VALUES_TO_EXPLAIN {
        match pending.pop() {
            None => return true,
            Some(Value::Array(items)) => pending.extend(items),
            Some(Value::Object(members)) => {
                pending.extend(members.values());
                let references =
                    ["$ref", "$dynamicRef", "$recursiveRef"].map(|keyword| members.get(keyword));
                for path in references.into_iter().flatten().filter_map(Value::as_str) {
                    match path.strip_prefix('#').and_then(|path| root.pointer(path)) {
                        Some(referred) => pending.push(referred),
                        None => return false,
                    }
                }
            }
            Some(_) => {}
        }
        if pending.len() > MAX_VALUES_TO_EXPLAIN {
            break;
        }
    }
    false
}

fn size(value: &Value) -> (usize, usize) {
    measure_json(value.to_string().as_bytes())
}

fn place(error: &ValidationError<'_>) -> String {
    match error.instance_path().to_string() {
        path if path.is_empty() => "the top level".into(),
        path => format!("`{path}`"),
    }
}

/// A validator for one of JSON Schema's formats, which spares us its grammar.
pub(crate) fn format(name: &str) -> Option<Validator> {
    let options = jsonschema::options().should_validate_formats(true);
    options.build(&json!({"format": name})).ok()
}
