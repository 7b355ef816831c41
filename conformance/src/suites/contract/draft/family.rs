//! Finds the tools that are about one kind of thing.

use serde_json::Value;

use super::samples;
use super::tool::{Tool, Verb};
use crate::schema::Node;
use crate::suites::checks::names::{ends_in_any, words};

/// The tools of one kind of thing.
pub(super) struct Family<'t> {
    pub(super) create: &'t Tool,
    pub(super) get: Option<&'t Tool>,
    pub(super) list: Option<&'t Tool>,
    pub(super) update: Option<&'t Tool>,
    pub(super) delete: Option<&'t Tool>,
    /// The argument that says which thing is meant, as `get` or `delete` names it.
    pub(super) key: &'t str,
    /// The argument of `create` that is that key, if the caller chooses it.
    pub(super) chosen: Option<&'t str>,
}

impl<'t> Family<'t> {
    pub(super) fn of(create: &'t Tool, tools: &'t [Tool]) -> Option<Self> {
        let kin = || tools.iter().filter(|tool| tool.is_about(create));
        let by_one_key = |tool: &&Tool| sole_argument(tool).is_some();
        let delete = kin().filter(by_one_key).find(|tool| tool.is(Verb::Delete));
        let gets = || {
            kin()
                .filter(by_one_key)
                .filter(|tool| tool.verb == Verb::Get && tool.reads())
        };
        let (key, _) = sole_argument(delete.or(gets().next())?)?;
        let is_the_key = |name: &str| words(name).last() == words(key).last();
        let get = gets().find(|tool| sole_argument(tool).is_some_and(|(name, _)| is_the_key(name)));

        let mut arguments = Vec::new();
        samples::required(create, &mut |name, _| {
            arguments.push(name);
            Value::Null
        });
        let is_own =
            |name: &&str| words(name) == words(key) || (is_the_key(name) && words(name).len() == 1);
        let chosen = arguments.into_iter().find(is_own);
        if chosen.is_none() && !ends_in_any(key, &["id", "uuid", "number", "key", "slug"]) {
            return None;
        }
        // With no delete, nothing shows that a name is more than one of a log entry's fields.
        if chosen.is_some() && delete.is_none() {
            return None;
        }
        let takes_nothing = |tool: &&Tool| tool.reads() && tool.input().required().next().is_none();
        let is_a_list = |tool: &&Tool| {
            tool.verb == Verb::List || tool.output().properties().any(|(_, it)| it.is("array"))
        };
        let list = kin()
            .filter(takes_nothing)
            .filter(is_a_list)
            .min_by_key(|tool| tool.verb != Verb::List);
        let update = kin().find(|tool| {
            tool.is(Verb::Update) && tool.input().required().any(|(name, _)| is_the_key(name))
        });
        (get.is_some() || list.is_some()).then_some(Self {
            create,
            get,
            list,
            update,
            delete,
            key,
            chosen,
        })
    }
}

/// The one argument that a tool requires, if that is a key or a list of keys.
pub(super) fn sole_argument(tool: &Tool) -> Option<(&str, Node<'_>)> {
    let required: Vec<_> = tool.input().required().collect();
    let [(name, schema)] = <[_; 1]>::try_from(required).ok()?;
    let key = if schema.is("array") {
        schema.item(0)
    } else {
        schema.clone()
    };
    let is_a_key = ends_in_any(
        name,
        &["id", "uuid", "number", "key", "slug", "name", "title"],
    );
    (is_a_key && (key.is("string") || key.is_numeric())).then_some((name, schema))
}
