//! Proposes an `[entity]` for each tool that creates things which another reads or deletes by a key.

use serde_json::{Map, Value};

use super::family::{Family, sole_argument};
use super::page::{Block, Page, inline, key, table};
use super::paths::{is_always_there, shallowest};
use super::samples::{self, UNKNOWN, has_an_unknown, is_free_text};
use super::tables::names_another_thing;
use super::tool::{Tool, Verb};
use crate::schema::Node;
use crate::suites::checks::names::{ends_in_any, is_a_cursor, is_a_next_cursor, words};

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

impl<'t> Family<'t> {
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
            .then(|| self.path_to_id(&self.create.output()))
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
        let mut leaf = |name: &'t str, schema: &Node<'t>| {
            let has_a_form =
                schema.keyword("format").is_string() || schema.keyword("pattern").is_string();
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
        let mut arguments = samples::required(self.create, &mut leaf);
        for (name, schema) in self.create.input().properties() {
            if arguments.get(name).is_none() && is_free_text(name, &schema) && is_prose(name) {
                arguments[name] = leaf(name, &schema);
            }
        }
        (arguments, fields)
    }

    fn add_get(&self, block: &mut Block, fields: &[&str]) {
        let Some(get) = self.get else {
            return;
        };
        let paths = self.paths_to(fields, &get.output());
        let takes_many = sole_argument(get).is_some_and(|(_, schema)| schema.is("array"));
        // Only a tool that must return the thing's own members has to fail without one.
        let is_sure_to_fail = paths
            .values()
            .filter_map(Value::as_str)
            .any(|path| is_always_there(&get.output(), path));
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
        let item = items.as_ref().map(|(_, array)| array.item(0));
        let mut members = vec![
            ("items", items.map(|(name, _)| name).into()),
            (
                "id",
                item.as_ref().and_then(|it| self.path_to_id(it)).into(),
            ),
        ];
        let paths = item
            .filter(|_| self.get.is_none())
            .map(|item| self.paths_to(fields, &item));
        members.push(("fields", paths.filter(|it| !it.is_empty()).into()));

        let argument = list
            .input()
            .properties()
            .map(|(name, _)| name)
            .find(|name| is_a_cursor(name));
        let path = shallowest(&list.output(), false, |name, schema| {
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
        let mut leaf = |name: &str, schema: &Node<'_>| match () {
            _ if words(name).last() == words(self.key).last() => "{id}".into(),
            _ if fields.contains(&name) => format!("{{{name}}}").into(),
            _ => samples::suggested(name, schema).unwrap_or(UNKNOWN.into()),
        };
        let mut arguments = samples::required(update, &mut leaf);
        let changes_one = |arguments: &Value| {
            fields
                .iter()
                .any(|name| arguments.to_string().contains(&format!("{{{name}}}")))
        };
        let optional = fields
            .iter()
            .rfind(|name| update.input().properties().any(|(it, _)| it == **name));
        if let Some(name) = optional.filter(|_| !changes_one(&arguments)) {
            arguments[*name] =
                samples::filled(name, &update.input().property(name), &mut |name, _| {
                    format!("{{{name}}}").into()
                });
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

    fn path_to_id(&self, answer: &Node<'_>) -> Option<String> {
        let names = self.chosen.into_iter().chain([self.key, "id"]);
        names
            .into_iter()
            .find_map(|wanted| shallowest(answer, true, |name, _| words(name) == words(wanted)))
    }

    fn paths_to(&self, fields: &[&str], answer: &Node<'_>) -> Map<String, Value> {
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

fn by_id(tool: &Tool) -> Value {
    samples::required(tool, &mut |_, _| "{id}".into())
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
