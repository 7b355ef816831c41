//! Finds a thing's id and fields in an answer, by the contract's paths or else by the usual names.

use std::collections::BTreeMap;

use serde_json::Value;

use super::store::Store;
use crate::config::contract::{AnswerPath, FieldPaths, ID, Template};
use crate::mcp::ToolAnswer;
use crate::suites::contract::answers::{Data, plain};

/// A thing as `get` shows it, or as an item of `list` does.
#[derive(Clone)]
pub(super) struct View {
    pub(super) id: Option<Value>,
    pub(super) data: Data,
    /// The text of `data`, in lower case.
    pub(super) text: String,
    /// Where each field should be, and what is there.
    pub(super) fields: BTreeMap<String, (AnswerPath, Option<Value>)>,
    /// It is an item that `get` serves to the same user.
    pub(super) is_the_readers: bool,
}

impl View {
    pub(super) fn bare(data: Data) -> Self {
        Self {
            id: None,
            text: data.text.to_lowercase(),
            data,
            fields: BTreeMap::new(),
            is_the_readers: false,
        }
    }

    /// Whether the contract's paths to fields all lead to nothing. Without any, there is no telling.
    pub(super) fn is_empty(&self) -> bool {
        !self.fields.is_empty()
            && self
                .fields
                .values()
                .all(|(_, value)| value.as_ref().is_none_or(is_blank))
    }

    pub(super) fn has(&self, mark: &str) -> bool {
        self.text.contains(mark)
    }
}

impl Store<'_> {
    /// Reads `get`'s answer, which worked.
    pub(super) fn view(&self, answer: &ToolAnswer) -> View {
        let paths = self.entity.get().map(|get| &get.fields);
        let view = self.view_of(Data::of(answer), paths.unwrap_or(&FieldPaths::new()), true);
        self.has_seen_a_marker
            .update(|has| has || view.has(&self.target.run.name));
        view
    }

    /// The id in `create`'s answer.
    pub(super) fn id_in(&self, data: &Data) -> Option<Value> {
        match self.entity.id_path() {
            Some(path) => data.at(path).filter(|id| is_id(id)).cloned(),
            None if self.entity.key().is_some() => None,
            None => self.usual_id(data),
        }
    }

    /// Whether nothing has yet shown that the id in `create`'s answer leads to the thing it made.
    pub(super) fn is_blind(&self) -> bool {
        let get = self
            .entity
            .get()
            .filter(|_| self.entity.list.is_none() && self.entity.key().is_none());
        get.is_some_and(|get| get.fields.is_empty()) && !self.has_seen_a_marker.get()
    }

    /// With no `paths`, a field is looked for under the name of its argument, if `may_look`.
    pub(super) fn view_of(&self, data: Data, paths: &FieldPaths, may_look: bool) -> View {
        let found = |(name, path): (&String, &AnswerPath)| {
            (name.clone(), (path.clone(), data.at(path).cloned()))
        };
        let mut fields: BTreeMap<_, _> = paths.iter().map(found).collect();
        if paths.is_empty() && may_look {
            let prefix = self.target.marker_prefix();
            let is_ours =
                |value: &Value| value.as_str().is_some_and(|text| text.starts_with(&prefix));
            let updated = self
                .entity
                .update()
                .into_iter()
                .flat_map(|it| it.arguments.places());
            for place in self
                .entity
                .create()
                .arguments
                .places()
                .into_iter()
                .chain(updated)
            {
                if let Some((path, value)) =
                    data.search(|name, value| name == place.argument() && is_ours(value))
                {
                    fields
                        .entry(place.name)
                        .or_insert((path, Some(value.clone())));
                }
            }
        }
        View {
            fields,
            ..View::bare(data)
        }
    }

    /// Where the contract gives no path: a member named as the id's argument is, or `id`, or all of it.
    pub(super) fn usual_id(&self, data: &Data) -> Option<Value> {
        let (entity, key) = (self.entity, self.entity.key());
        let templates = [
            Some(&entity.create().arguments),
            entity.get().map(|it| &it.arguments),
            entity.delete().map(|it| &it.arguments),
        ];
        let places = templates.into_iter().flatten().flat_map(Template::places);
        let places: Vec<_> = places
            .filter(|place| place.name == key.as_deref().unwrap_or(ID))
            .collect();
        let mut names = places
            .iter()
            .map(|place| place.argument())
            .chain(key.is_none().then_some(ID))
            .chain([""]);
        names.find_map(|wanted| {
            Some(
                data.search(|name, value| name == wanted && is_id(value))?
                    .1
                    .clone(),
            )
        })
    }
}

pub(super) fn is_id(value: &Value) -> bool {
    value.is_number() || (value.is_string() && !is_blank(value))
}

pub(super) fn is_blank(value: &Value) -> bool {
    matches!(plain(value).as_str(), "" | "[]" | "{}") || value.is_null()
}
