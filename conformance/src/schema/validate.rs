//! Validates against a server's schemas, which may be built to hang or exhaust a validator.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use serde_json::Value;
use tokio::sync::{Mutex, oneshot};

use super::node::Node;
use super::references::{resolve, subschemas};
use crate::model::{Outcome, Stop};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_SCHEMA_VALUES: usize = 8000;
/// Through `$ref`s, evaluation can nest once per value of the schema and level of the instance.
const MAX_NESTING: usize = 64_000;
const STACK_BYTES: usize = 128 << 20;
/// Saying where a value is wrong keeps every failed branch in memory, and `$ref`s multiply them.
const MAX_VALUES_TO_EXPLAIN: usize = 20_000;
/// A thread cannot be killed, so one that overran goes on until the process ends.
const MAX_OVERRUNS: usize = 2;
const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];

type Compiled = HashMap<Value, Result<Schema, Unusable>>;
type Job = Box<dyn FnOnce(&mut Compiled) + Send>;

/// The schemas of a run. Each is compiled once, on a thread with a deep stack, and stays there.
#[derive(Default)]
pub(crate) struct Schemas(Mutex<Worker>);

#[derive(Default)]
struct Worker {
    jobs: Option<mpsc::Sender<Job>>,
    overruns: usize,
}

impl Schemas {
    /// Does `work` with the compiled schema. It skips if the schema cannot be compiled.
    pub(crate) async fn with<T: Send + 'static>(
        &self,
        schema: &Value,
        work: impl FnOnce(&Schema) -> T + Send + 'static,
    ) -> Outcome<T> {
        self.with_compiled(schema, |schema| {
            schema.as_ref().map(work).map_err(Unusable::skip)
        })
        .await?
    }

    /// Where and how `instance` first breaks `schema`, with none of its content.
    pub(crate) async fn first_error(
        &self,
        schema: &Value,
        instance: &Value,
    ) -> Outcome<Option<String>> {
        let instance = instance.clone();
        self.with(schema, move |it| it.first_error(&instance))
            .await?
    }

    /// Whether a `$ref` leads outside the schema. One that names an `$id` inside it does not.
    pub(crate) async fn needs_fetching(&self, schema: &Value) -> Outcome<bool> {
        let mut references = subschemas(schema).filter_map(|(_, part)| part["$ref"].as_str());
        if references.all(|reference| reference.starts_with('#')) {
            return Ok(false);
        }
        self.with_compiled(schema, |it| matches!(it, Err(Unusable::Unresolved)))
            .await
    }

    /// Does other work on schemas, and gives up on it after a while.
    pub(crate) async fn bounded<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Outcome<T> {
        self.run(|_| work()).await
    }

    async fn with_compiled<T: Send + 'static>(
        &self,
        schema: &Value,
        work: impl FnOnce(&Result<Schema, Unusable>) -> T + Send + 'static,
    ) -> Outcome<T> {
        let schema = schema.clone();
        self.run(|compiled| work(compiled.entry(schema).or_insert_with_key(Schema::compile)))
            .await
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Compiled) -> T + Send + 'static,
    ) -> Outcome<T> {
        let too_costly = || {
            Stop::inconclusive(format!(
                "a schema takes more than {TIME_LIMIT:?} to evaluate"
            ))
        };
        let mut worker = self.0.lock().await;
        if worker.overruns >= MAX_OVERRUNS {
            return Err(too_costly());
        }
        let jobs = worker.jobs.take().map_or_else(start_thread, Ok)?;
        let (done, result) = oneshot::channel();
        drop(jobs.send(Box::new(|compiled| drop(done.send(work(compiled))))));
        let Ok(result) = tokio::time::timeout(TIME_LIMIT, result).await else {
            worker.overruns += 1;
            return Err(too_costly());
        };
        worker.jobs = result.is_ok().then_some(jobs);
        result.map_err(|_| Stop::inconclusive("the validator could not evaluate a schema"))
    }
}

fn start_thread() -> Outcome<mpsc::Sender<Job>> {
    let (jobs, queue) = mpsc::channel::<Job>();
    let started = thread::Builder::new().stack_size(STACK_BYTES).spawn(|| {
        let mut compiled = Compiled::new();
        queue.into_iter().for_each(|job| job(&mut compiled));
    });
    started.map_err(|error| Stop::inconclusive(format!("cannot start a thread: {error}")))?;
    Ok(jobs)
}

/// Why a schema cannot be compiled.
#[derive(Debug)]
pub(super) enum Unusable {
    TooLarge,
    Unresolved,
    InvalidAt(String),
}

impl Unusable {
    fn skip(&self) -> Stop {
        Stop::skip(match self {
            Self::TooLarge => format!("a schema holds more than {MAX_SCHEMA_VALUES} values"),
            Self::Unresolved => {
                "a schema has a `$ref` that it does not hold, and none is fetched".into()
            }
            Self::InvalidAt(place) => format!("a schema is invalid at {place}"),
        })
    }
}

/// A compiled schema, which [`Schemas::with`] lends.
pub(crate) struct Schema {
    root: Value,
    /// Formats only annotate in 2020-12, so holding a server to them would be a false alarm.
    validator: Validator,
    with_formats: OnceCell<Option<Validator>>,
    /// How deep an instance may be.
    max_depth: usize,
}

impl Schema {
    pub(super) fn compile(root: &Value) -> Result<Self, Unusable> {
        let size = size(root);
        if size > MAX_SCHEMA_VALUES {
            return Err(Unusable::TooLarge);
        }
        let validator = build(root, false).map_err(|error| match error.kind() {
            ValidationErrorKind::Referencing(_) => Unusable::Unresolved,
            _ => Unusable::InvalidAt(place(&error)),
        })?;
        let has_references = root.to_string().to_ascii_lowercase().contains("ref\":");
        Ok(Self {
            root: root.clone(),
            validator,
            with_formats: OnceCell::new(),
            max_depth: if has_references {
                MAX_NESTING / size
            } else {
                usize::MAX
            },
        })
    }

    pub(crate) fn node(&self) -> Node<'_> {
        Node::new(&self.root)
    }

    /// Whether a value of ours is valid, formats and all.
    pub(crate) fn allows(&self, value: &Value) -> bool {
        let strict = self
            .with_formats
            .get_or_init(|| build(&self.root, true).ok());
        strict.as_ref().unwrap_or(&self.validator).is_valid(value)
    }

    pub(super) fn allows_but_for_formats(&self, value: &Value) -> bool {
        self.validator.is_valid(value)
    }

    fn first_error(&self, instance: &Value) -> Outcome<Option<String>> {
        if depth(instance) > self.max_depth {
            return Err(Stop::skip(
                "a value is too deep to check against a schema with so many `$ref`s",
            ));
        }
        if self.validator.is_valid(instance) {
            return Ok(None);
        }
        let is_cheap = is_small_once_inlined(&self.root);
        let error = is_cheap
            .then(|| self.validator.validate(instance).err())
            .flatten();
        let explained = error.map(|it| format!("{} breaks `{}`", place(&it), it.schema_path()));
        Ok(explained.or_else(|| Some("some part breaks it".into())))
    }
}

fn build(root: &Value, checks_formats: bool) -> Result<Validator, ValidationError<'static>> {
    let options = jsonschema::options().offline();
    options.should_validate_formats(checks_formats).build(root)
}

fn is_small_once_inlined(root: &Value) -> bool {
    let mut pending = vec![root];
    for _ in 0..MAX_VALUES_TO_EXPLAIN {
        let Some(value) = pending.pop() else {
            return true;
        };
        pending.extend(children(value));
        for reference in REFERENCES
            .map(|it| &value[it])
            .into_iter()
            .filter(|it| it.is_string())
        {
            match resolve(root, reference) {
                Some(referred) if pending.len() < MAX_VALUES_TO_EXPLAIN => pending.push(referred),
                _ => return false,
            }
        }
    }
    false
}

/// The members or items of a value.
pub(crate) fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let members = value.as_object().into_iter().flat_map(|it| it.values());
    members.chain(value.as_array().into_iter().flatten())
}

/// How many JSON values it holds, itself among them.
pub(crate) fn size(value: &Value) -> usize {
    1 + children(value).map(size).sum::<usize>()
}

fn depth(value: &Value) -> usize {
    children(value).map(|it| 1 + depth(it)).max().unwrap_or(0)
}

fn place(error: &ValidationError<'_>) -> String {
    match error.instance_path().to_string() {
        path if path.is_empty() => "the top level".into(),
        path => format!("`{path}`"),
    }
}
