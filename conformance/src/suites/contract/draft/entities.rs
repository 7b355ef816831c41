//! Proposes an `[entity]` for each tool that creates things which another reads or deletes by a key.

use std::collections::VecDeque;

use serde_json::{Map, Value};

use super::page::{Block, Page, inline, key, table};
use super::samples::{self, MAX_DEPTH, UNKNOWN, has_an_unknown, is_free_text};
use super::tables::names_another_thing;
use super::tool::{Tool, Verb};
use crate::suites::contract::names::{ends_in_any, is_a_cursor, is_a_next_cursor, words};
use crate::suites::contract::schemas::Schema;

const MAX_SEARCHED: usize = 500;

/// Returns the tools that the entities have taken.
pub(super) fn propose<'t>(
    page: &mut Page<'_>,
    tools: &'t [Tool],
    has_other_user: bool,
) -> Vec<&'t str> {
    let (mut taken, mut names) = (Vec::new(), Vec::new());
    for create in tools.iter().filter(|tool| tool.is(Verb::Create)) {
        let name = create.noun.last().map_or("thing", String::as_str);
        if let Some(family) = Family::of(create, tools).filter(|_| !names.contains(&name)) {
            page.add(&family.block(name, tools, has_other_user));
            let members = [
                Some(create),
                family.get,
                family.list,
                family.update,
                family.delete,
            ];
            taken.extend(members.into_iter().flatten().map(|tool| tool.name.as_str()));
            names.push(name);
        }
    }
    taken
}

/// The tools of one kind of thing.
struct Family<'t> {
    create: &'t Tool,
    get: Option<&'t Tool>,
    list: Option<&'t Tool>,
    update: Option<&'t Tool>,
    delete: Option<&'t Tool>,
    /// The argument that says which thing is meant, as `get` or `delete` names it.
    key: &'t str,
    /// The argument of `create` that is that key, if the caller chooses it.
    chosen: Option<&'t str>,
}

impl<'t> Family<'t> {
    fn of(create: &'t Tool, tools: &'t [Tool]) -> Option<Self> {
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
        samples::required(
            create.input(),
            &mut |name, _| {
                arguments.push(name);
                Value::Null
            },
            0,
        );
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

    fn block(&self, name: &str, tools: &[Tool], has_other_user: bool) -> Block {
        let mut block = Block::headed(format!("[entity.{}]", key(name)));
        match (has_other_user, self.create.tokens.is_empty()) {
            (true, _) => block.set("private", "true"),
            (false, false) => block.suggest(
                "private",
                "true",
                "if each user has their own; it needs MCP_OTHER_TOKEN",
            ),
            (false, true) => {}
        }
        let (arguments, fields) = self.create_arguments(tools);
        if has_an_unknown(&arguments) {
            block
                .obstacles
                .push(format!("only you know what to put for \"{UNKNOWN}\"."));
        }
        if fields.is_empty() && self.chosen.is_none() {
            block.obstacles.push(format!(
                "{} seems to take no value that could be read back.",
                self.create.name
            ));
        }
        let id = self
            .chosen
            .is_none()
            .then(|| self.path_to_id(self.create.output()))
            .flatten();
        if self.chosen.is_none() && id.is_none() {
            block.doubts.push(format!("{} does not say where its answer has the id. If that is no member `id`, add id = \"its.path\".", self.create.name));
        }
        block.set("create", &call(self.create, arguments, [("id", id.into())]));
        self.add_get(&mut block, &fields);
        self.add_list(&mut block, &fields);
        self.add_update(&mut block, &fields);
        match self.delete {
            Some(delete) => block.set("delete", &call(delete, by_id(delete), [])),
            None => block
                .doubts
                .push("no tool seems to delete these, so each run leaves its own behind.".into()),
        }
        block
    }

    /// Its required arguments and its optional texts, and those of them that are fields.
    fn create_arguments(&self, tools: &[Tool]) -> (Value, Vec<&'t str>) {
        let mut fields = Vec::new();
        let mut leaf = |name: &'t str, schema: Schema<'t>| {
            let has_a_form =
                schema.keywords["format"].is_string() || schema.keywords["pattern"].is_string();
            let is_generated =
                is_free_text(name, schema) || (has_a_form && !samples::is_a_reference(name));
            match () {
                _ if self.chosen == Some(name) => "{id}".into(),
                _ if names_another_thing(name, self.create, tools) => UNKNOWN.into(),
                _ if ends_in_any(name, &["url"]) && !has_a_form && is_a_name(name) => {
                    format!("https://example.com/{{{name}}}").into()
                }
                _ if is_generated && is_a_name(name) && !fields.contains(&name) => {
                    fields.push(name);
                    format!("{{{name}}}").into()
                }
                _ => samples::suggested(name, schema).unwrap_or(UNKNOWN.into()),
            }
        };
        let mut arguments = samples::required(self.create.input(), &mut leaf, 0);
        for (name, schema) in self.create.input().properties() {
            if arguments.get(name).is_none() && is_free_text(name, schema) && is_prose(name) {
                arguments[name] = leaf(name, schema);
            }
        }
        (arguments, fields)
    }

    fn add_get(&self, block: &mut Block, fields: &[&str]) {
        let Some(get) = self.get else {
            return;
        };
        let paths = self.paths_to(fields, get.output());
        let takes_many = sole_argument(get).is_some_and(|(_, schema)| schema.is("array"));
        // Only a tool that must return the thing's own members has to fail without one.
        let is_sure_to_fail = paths
            .values()
            .filter_map(Value::as_str)
            .any(|path| is_always_there(get.output(), path));
        if takes_many || !is_sure_to_fail {
            block.set("missing", "\"empty\"");
        }
        if !takes_many && !is_sure_to_fail {
            block.doubts.push(format!(
                "if {} fails for what does not exist, take `missing` out, so that this is checked.",
                get.name
            ));
        }
        let paths = if paths.is_empty() {
            Value::Null
        } else {
            paths.into()
        };
        block.set("get", &call(get, by_id(get), [("fields", paths)]));
    }

    fn add_list(&self, block: &mut Block, fields: &[&str]) {
        let Some(list) = self.list else {
            return;
        };
        let arrays = || {
            list.output()
                .properties()
                .filter(|(_, member)| member.is("array"))
        };
        let items = arrays()
            .find(|(name, _)| words(name) == self.create.noun)
            .or(arrays().next());
        let item = items.map(|(_, array)| array.items());
        let mut members = vec![
            ("items", items.map(|(name, _)| name).into()),
            ("id", item.and_then(|it| self.path_to_id(it)).into()),
        ];
        let paths = item
            .filter(|_| self.get.is_none())
            .map(|item| self.paths_to(fields, item));
        members.push(("fields", paths.filter(|it| !it.is_empty()).into()));

        let argument = list
            .input()
            .properties()
            .map(|(name, _)| name)
            .find(|name| is_a_cursor(name));
        let path = shallowest(list.output(), false, |name, schema| {
            is_a_next_cursor(name) && !schema.is("boolean") && !schema.is("object")
        });
        let next = |path: &str| {
            Map::from_iter([
                ("path".into(), path.into()),
                ("argument".into(), argument.into()),
            ])
            .into()
        };
        members.extend(argument.map(|_| ("next", next(path.as_deref().unwrap_or("its.path")))));
        let line = call(list, Value::Null, members);
        match (argument, path, self.get) {
            (Some(_), None, Some(_)) => block.suggest(
                "list",
                &line,
                "say where the answer has the next page's cursor",
            ),
            (Some(_), None, None) => {
                block.obstacles.push(format!(
                    "{} does not say where its answer has the next page's cursor.",
                    list.name
                ));
                block.set("list", &line);
            }
            _ => block.set("list", &line),
        }
    }

    /// It leaves a field alone where it can, so that there is one to see unchanged.
    fn add_update(&self, block: &mut Block, fields: &[&str]) {
        let Some(update) = self.update else {
            return;
        };
        let mut leaf = |name: &str, schema| match () {
            _ if words(name).last() == words(self.key).last() => "{id}".into(),
            _ if fields.contains(&name) => format!("{{{name}}}").into(),
            _ => samples::suggested(name, schema).unwrap_or(UNKNOWN.into()),
        };
        let mut arguments = samples::required(update.input(), &mut leaf, 0);
        let changes_one = |arguments: &Value| {
            fields
                .iter()
                .any(|name| arguments.to_string().contains(&format!("{{{name}}}")))
        };
        let optional = fields
            .iter()
            .rfind(|name| update.input().properties().any(|(it, _)| it == **name));
        if let Some(name) = optional.filter(|_| !changes_one(&arguments)) {
            arguments[*name] = samples::nested(
                name,
                update.input().property(name),
                &mut |name, _| format!("{{{name}}}").into(),
                0,
            );
        }
        let is_ready = changes_one(&arguments) && !has_an_unknown(&arguments);
        let line = call(update, arguments, []);
        if is_ready {
            block.set("update", &line)
        } else {
            block.suggest(
                "update",
                &line,
                "give it a {field} to change, and any other value",
            )
        }
    }

    fn path_to_id(&self, answer: Schema<'_>) -> Option<String> {
        let names = self.chosen.into_iter().chain([self.key, "id"]);
        names
            .into_iter()
            .find_map(|wanted| shallowest(answer, true, |name, _| words(name) == words(wanted)))
    }

    fn paths_to(&self, fields: &[&str], answer: Schema<'_>) -> Map<String, Value> {
        let path_to = |field: &&str| {
            let path = shallowest(answer, true, |name, schema| {
                name == *field && !schema.is("array")
            })?;
            // A text that is the tool's whole answer may have a heading round the value.
            (answer.properties().count() > 1 || path.contains('.'))
                .then(|| ((*field).to_owned(), path.into()))
        };
        fields.iter().filter_map(path_to).collect()
    }
}

/// The one argument that a tool requires, if that is a key or a list of keys.
fn sole_argument(tool: &Tool) -> Option<(&str, Schema<'_>)> {
    let required: Vec<_> = tool.input().required().collect();
    let [(name, schema)] = required[..] else {
        return None;
    };
    let key = if schema.is("array") {
        schema.items()
    } else {
        schema
    };
    let is_a_key = ends_in_any(
        name,
        &["id", "uuid", "number", "key", "slug", "name", "title"],
    );
    (is_a_key && (key.is("string") || key.is_numeric())).then_some((name, schema))
}

fn by_id(tool: &Tool) -> Value {
    samples::required(tool.input(), &mut |_, _| "{id}".into(), 0)
}

fn call<'n>(
    tool: &Tool,
    arguments: Value,
    more: impl IntoIterator<Item = (&'n str, Value)>,
) -> String {
    table(
        [
            ("tool", tool.name.as_str().into()),
            ("arguments", arguments),
        ]
        .into_iter()
        .chain(more),
    )
}

/// Whether it can stand in a placeholder.
fn is_a_name(name: &str) -> bool {
    name != "id"
        && name.starts_with(|it: char| it.is_ascii_alphabetic())
        && !inline(&Value::from_iter([(name, 1)])).contains('"')
}

fn is_prose(name: &str) -> bool {
    ends_in_any(
        name,
        &[
            "text",
            "body",
            "content",
            "description",
            "note",
            "remark",
            "comment",
            "summary",
            "title",
            "label",
            "detail",
        ],
    )
}

/// The dotted path to the shallowest part that `is_wanted`, given the name of the member that it is in.
fn shallowest(
    root: Schema<'_>,
    enters_arrays: bool,
    is_wanted: impl Fn(&str, Schema<'_>) -> bool,
) -> Option<String> {
    let mut pending = VecDeque::from([(Vec::new(), "", root)]);
    for _ in 0..MAX_SEARCHED {
        let (steps, name, schema) = pending.pop_front()?;
        if is_wanted(name, schema) {
            return Some(steps.join("."));
        }
        let below = |step, name, inner| ([&steps[..], &[step]].concat(), name, inner);
        if steps.len() <= MAX_DEPTH {
            pending.extend(
                schema
                    .properties()
                    .take(MAX_SEARCHED)
                    .map(|(name, member)| below(name, name, member)),
            );
            pending.extend(
                (enters_arrays && schema.is("array")).then(|| below("0", name, schema.items())),
            );
        }
    }
    None
}

/// Whether every answer that fits the schema has a value at `path`.
fn is_always_there(root: Schema<'_>, path: &str) -> bool {
    let step = |schema: Schema<'_>, name: &str| {
        schema
            .required()
            .any(|(it, member)| it == name && !member.is_nullable())
    };
    path.split('.')
        .try_fold(root, |schema, name| {
            step(schema, name).then(|| schema.property(name))
        })
        .is_some()
}
