//! `[entity.NAME]`: a kind of thing, and the tools that make, read, change and delete one.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::path::AnswerPath;
use super::template::{Placeholder, Template, sole_name};
use crate::model::nearest;

/// The placeholder for a thing's id.
pub(crate) const ID: &str = "id";

/// The path to each field in an answer.
pub(crate) type FieldPaths = BTreeMap<String, AnswerPath>;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an [entity.NAME] table")]
pub(crate) struct Entity {
    #[serde(default)]
    pub(crate) private: bool,
    #[serde(default)]
    pub(crate) missing: Missing,
    #[schemars(with = "Create")]
    pub(crate) create: Spanned<Create>,
    #[schemars(with = "Option<Get>")]
    pub(crate) get: Option<Spanned<Get>>,
    #[schemars(with = "Option<List>")]
    pub(crate) list: Option<Spanned<List>>,
    #[schemars(with = "Option<Change>")]
    pub(crate) update: Option<Spanned<Change>>,
    #[schemars(with = "Option<Change>")]
    pub(crate) delete: Option<Spanned<Change>>,
}

/// How `get` answers for a thing that does not exist.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Missing {
    #[default]
    Error,
    Empty,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a table, as in { tool = \"add_note\", arguments = { text = \"{text}\" }, id = \"id\" }"
)]
pub(crate) struct Create {
    pub(crate) tool: String,
    pub(crate) arguments: Template,
    id: Option<AnswerPath>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a table, as in { tool = \"get_note\", arguments = { id = \"{id}\" } }"
)]
pub(crate) struct Get {
    pub(crate) tool: String,
    pub(crate) arguments: Template,
    #[serde(default)]
    pub(crate) fields: FieldPaths,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a table, as in { tool = \"list_notes\", items = \"notes\", id = \"id\" }"
)]
pub(crate) struct List {
    pub(crate) tool: String,
    #[serde(default)]
    pub(crate) arguments: Template,
    pub(crate) items: Option<AnswerPath>,
    pub(crate) id: Option<AnswerPath>,
    #[serde(default)]
    pub(crate) fields: FieldPaths,
    pub(crate) next: Option<Next>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a table, as in { path = \"next_cursor\", argument = \"cursor\" }"
)]
pub(crate) struct Next {
    pub(crate) path: AnswerPath,
    pub(crate) argument: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a table, as in { tool = \"delete_note\", arguments = { id = \"{id}\" } }"
)]
pub(crate) struct Change {
    pub(crate) tool: String,
    pub(crate) arguments: Template,
}

impl Entity {
    pub(crate) fn create(&self) -> &Create {
        self.create.get_ref()
    }

    pub(crate) fn get(&self) -> Option<&Get> {
        self.get.as_ref().map(Spanned::get_ref)
    }

    pub(crate) fn list(&self) -> Option<&List> {
        self.list.as_ref().map(Spanned::get_ref)
    }

    pub(crate) fn update(&self) -> Option<&Change> {
        self.update.as_ref().map(Spanned::get_ref)
    }

    pub(crate) fn delete(&self) -> Option<&Change> {
        self.delete.as_ref().map(Spanned::get_ref)
    }

    /// Where the answer of `create` has the id.
    pub(crate) fn id_path(&self) -> Option<&AnswerPath> {
        self.create()
            .id
            .as_ref()
            .filter(|path| sole_name(&path.0).is_none())
    }

    /// The field that is the id, if the caller chooses it.
    pub(crate) fn key(&self) -> Option<String> {
        let selecting = self.named_by_get_or_delete();
        let is_key = |place: &Placeholder| match &self.create().id {
            _ if place.name == ID => true,
            Some(path) => {
                let name = sole_name(&path.0).or(path.last_name());
                name == Some(&place.name) || name == Some(place.argument())
            }
            None => selecting.contains(&place.name) && !selecting.contains(ID),
        };
        let mut places = self.create().arguments.places().into_iter();
        places.find(is_key).map(|place| place.name)
    }

    /// The placeholders that say which thing is meant, and so never change.
    pub(crate) fn selectors(&self) -> BTreeSet<String> {
        let mut names = self.named_by_get_or_delete();
        names.extend(self.key().into_iter().chain([ID.to_owned()]));
        names
    }

    /// Whether some call needs the id, and not only the fields that `create` was given.
    pub(crate) fn needs_an_id(&self) -> bool {
        let updating = self
            .update()
            .into_iter()
            .flat_map(|it| it.arguments.names());
        self.create().id.is_some()
            || updating
                .chain(self.named_by_get_or_delete())
                .any(|name| name == ID)
    }

    pub(crate) fn reading_tools(&self) -> impl Iterator<Item = &str> {
        let list = self.list().map(|it| it.tool.as_str());
        self.get()
            .map(|it| it.tool.as_str())
            .into_iter()
            .chain(list)
    }

    pub(crate) fn writing_tools(&self) -> impl Iterator<Item = &str> {
        let changes = self.update().into_iter().chain(self.delete());
        [self.create().tool.as_str()]
            .into_iter()
            .chain(changes.map(|it| it.tool.as_str()))
    }

    fn named_by_get_or_delete(&self) -> BTreeSet<String> {
        let templates = [
            self.get().map(|it| &it.arguments),
            self.delete().map(|it| &it.arguments),
        ];
        templates
            .into_iter()
            .flatten()
            .flat_map(Template::names)
            .collect()
    }

    /// The first mistake, with its place in the file and its cure.
    pub(super) fn check(&self) -> Result<(), (Range<usize>, String)> {
        let demand = |holds: bool, span: Range<usize>, message: &str| match holds {
            true => Ok(()),
            false => Err((span, message.to_owned())),
        };
        let created: BTreeSet<_> = self.create().arguments.names().collect();
        let at = || self.create.span();
        demand(
            self.get.is_some() || self.list.is_some(),
            at(),
            "give the entity a `get` or a `list`, to read back what `create` stores",
        )?;
        demand(
            !created.is_empty(),
            at(),
            "put a field, as in title = \"{title}\", in the arguments of `create`",
        )?;
        let chosen = self
            .create()
            .id
            .as_ref()
            .and_then(|path| sole_name(&path.0));
        expect_known(chosen.map(str::to_owned), &created, at(), "`create`")?;

        let mut known = created;
        known.insert(ID.to_owned());
        let selectors = self.selectors();
        let get = self
            .get
            .iter()
            .map(|it| (it.span(), &it.get_ref().arguments));
        let delete = self
            .delete
            .iter()
            .map(|it| (it.span(), &it.get_ref().arguments));
        for (span, arguments) in get.chain(delete) {
            expect_known(arguments.names(), &known, span.clone(), "`create`")?;
            demand(
                arguments.names().next().is_some(),
                span,
                "put {id} in the arguments, to say which thing is meant",
            )?;
        }
        if let Some(update) = &self.update {
            let names: BTreeSet<_> = update.get_ref().arguments.names().collect();
            demand(
                !names.is_disjoint(&selectors),
                update.span(),
                "put {id} in the arguments, to say which thing is meant",
            )?;
            demand(
                !names.is_subset(&selectors),
                update.span(),
                "put a field to change, as in title = \"{title}\", in the arguments of `update`",
            )?;
            known.extend(names);
        }
        if let Some(list) = &self.list {
            let is_constant = list.get_ref().arguments.names().next().is_none();
            demand(
                is_constant,
                list.span(),
                "`list` is about no one thing, so its arguments can have no placeholder",
            )?;
        }
        let get = self.get.iter().map(|it| (it.span(), &it.get_ref().fields));
        let list = self.list.iter().map(|it| (it.span(), &it.get_ref().fields));
        get.chain(list).try_for_each(|(span, fields)| {
            expect_known(fields.keys().cloned(), &known, span, "`create` or `update`")
        })
    }
}

fn expect_known(
    names: impl IntoIterator<Item = String>,
    known: &BTreeSet<String>,
    span: Range<usize>,
    source: &str,
) -> Result<(), (Range<usize>, String)> {
    let Some(name) = names.into_iter().find(|name| !known.contains(name)) else {
        return Ok(());
    };
    let nearest = nearest(&name, known.iter().map(String::as_str)).unwrap_or(ID);
    Err((
        span,
        format!("there is no {{{name}}} in {source}. The nearest is {{{nearest}}}"),
    ))
}
