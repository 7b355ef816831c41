//! What the server held before the run, which no write of ours may touch.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use serde_json::Value;

use super::fields::{Field, Fields};
use super::model::{Ids, Thing};
use super::step::User;
use super::store::Store;
use super::view::View;
use crate::config::contract::{FieldPaths, ID, Missing, Placeholder};
use crate::model::{Outcome, Prerequisite};
use crate::schema::{Node, has_format};
use crate::suites::contract::answers::{Data, matches, plain};

/// So many rows are read with `get`, where the list does not show all their fields.
const MAX_ROWS_TO_GET: usize = 100;
const MAX_NAMED_ROWS: usize = 12;

pub(super) type Values = BTreeMap<String, Value>;

/// A thing that is there, and that no sequence is working on.
pub(super) struct Row {
    pub(super) user: User,
    pub(super) id: Option<Value>,
    /// The fields that could be found in it.
    values: Values,
    /// All that it shows, in lower case.
    text: String,
    /// This run or an earlier one left it.
    pub(super) is_ours: bool,
}

impl Row {
    pub(super) fn of(thing: &Thing, is_ours: bool) -> Self {
        Self {
            user: thing.user,
            id: thing.keys.get(ID).map(|id| id.value.clone()),
            values: thing.sent.clone(),
            text: String::new(),
            is_ours,
        }
    }

    /// Where the field was not found by its name, any word of the row may be it.
    pub(super) fn has(&self, name: &str, value: &Value) -> bool {
        let wanted = plain(value).to_lowercase();
        let Some(own) = self.values.get(name) else {
            let mut words = self
                .text
                .split(|it: char| it.is_whitespace() || ",;:()\"'".contains(it));
            return self.id.as_ref() != Some(value)
                && words.any(|word| word.trim_end_matches('.') == wanted);
        };
        let shown = plain(own).to_lowercase();
        // A date may be shown with a time.
        matches(value, own) || shown == wanted || shown.starts_with(&format!("{wanted}t00"))
    }
}

#[derive(Default)]
pub(super) struct Existing {
    /// Those that were listed at the start come first.
    pub(super) rows: Vec<Row>,
    listed: usize,
    pub(super) ids: Ids,
    /// The fields in which two things were seen to have one value, so that none of them is a key.
    pub(super) repeatable: BTreeSet<String>,
}

impl Existing {
    /// The owner's list is also the control: it worked before any write.
    pub(super) async fn read(&mut self, store: &Store<'_>, user: User) -> Outcome {
        self.add_earlier(rows(store, user).await?);
        Ok(())
    }

    fn add_earlier(&mut self, rows: impl IntoIterator<Item = Row>) {
        let mut seen = BTreeSet::new();
        for row in rows {
            let values = row.values.iter();
            let repeats =
                values.filter(|(name, value)| !seen.insert(((*name).clone(), value.to_string())));
            self.repeatable
                .extend(repeats.map(|(name, _)| name.clone()));
            self.add(row);
        }
        self.listed = self.rows.len();
    }

    /// With no list, ids that are numbers can still be counted through. False if that does not
    /// seem to have shown every thing.
    pub(super) async fn read_by_counting(&mut self, store: &Store<'_>) -> bool {
        let Some(tool) = store.entity.get() else {
            return false;
        };
        let (input, sample) = (
            Node::new(store.input_schema(&tool.tool)),
            tool.arguments.fill(|_| None),
        );
        let is_a_number = |place: &Placeholder| input.at(&sample, &place.steps).is_numeric();
        if !tool.arguments.places().iter().all(is_a_number) {
            return false;
        }
        let read = (1..=MAX_ROWS_TO_GET).map(async |id| {
            let mut row = Row {
                user: User::Owner,
                id: Some(id.into()),
                values: Values::new(),
                text: String::new(),
                is_ours: false,
            };
            let view = get(store, &row).await?;
            row.values = values_in(store, &view.data, &tool.fields);
            (row.is_ours, row.text) = (view.has("mcp-conform-"), view.text);
            let is_there = store.entity.missing == Missing::Error
                || row.values.values().any(|it| !it.is_null());
            is_there.then_some(row)
        });
        let found = join_all(read).await;
        let has_ended = found[MAX_ROWS_TO_GET / 2..].iter().all(Option::is_none);
        self.add_earlier(found.into_iter().flatten());
        has_ended
    }

    pub(super) fn add(&mut self, row: Row) {
        self.ids
            .extend(row.id.as_ref().map(|id| (row.user, plain(id))));
        self.rows.push(row);
    }

    pub(super) fn has_id(&self, user: User, id: Option<String>) -> bool {
        id.is_some_and(|id| self.ids.contains(&(user, id)))
    }

    /// A sentence on the listed rows that are gone, and one on those that have changed.
    pub(super) async fn damage(&self, store: &Store<'_>, name: &str) -> Vec<String> {
        let (mut gone, mut changed) = (Vec::new(), Vec::new());
        for user in [User::Owner, User::Other] {
            let before =
                Vec::from_iter(self.rows[..self.listed].iter().filter(|it| it.user == user));
            if before.is_empty() {
                continue;
            }
            let Ok(after) = rows(store, user).await else {
                continue;
            };
            for row in before {
                let is_same =
                    |now: &&Row| now.id == row.id && (row.id.is_some() || now.values == row.values);
                match after.iter().find(is_same) {
                    Some(now)
                        if now
                            .values
                            .iter()
                            .all(|(name, it)| row.values.get(name).is_none_or(|old| old == it)) => {
                    }
                    Some(_) => changed.push(row),
                    // What we left behind may have pushed it off a list of the newest.
                    None if is_served(store, row).await => {}
                    None => gone.push(row),
                }
            }
        }
        let damage = [("are gone", gone), ("have changed", changed)].into_iter();
        let damage = damage.filter(|(_, rows)| !rows.is_empty());
        let sentence = |(what, rows): (_, Vec<&Row>)| {
            let (count, ids) = (rows.len(), name_ids(store, &rows));
            format!(
                "Entity {name}: of the things that were there before this run, {count} {what}: {ids}."
            )
        };
        damage.map(sentence).collect()
    }
}

/// An id that is neither a number nor a UUID may be the user's content.
pub(super) fn name_ids(store: &Store<'_>, rows: &[&Row]) -> String {
    let shows_all = store.target.config().show_content;
    let may_show =
        |id: &&Value| shows_all || plain(id).parse::<i64>().is_ok() || has_format(id, "uuid");
    let ids = rows
        .iter()
        .filter_map(|row| row.id.as_ref())
        .filter(may_show);
    let mut names = Vec::from_iter(
        ids.take(MAX_NAMED_ROWS)
            .map(|id| format!("id {}", plain(id))),
    );
    match rows.len() - names.len() {
        0 => {}
        more if shows_all || names.len() == MAX_NAMED_ROWS => names.push(format!("{more} more")),
        hidden => names.push(format!("{hidden} whose id only --show-content shows")),
    }
    names.join(", ")
}

async fn rows(store: &Store<'_>, user: User) -> Outcome<Vec<Row>> {
    let Some(list) = store.entity.list() else {
        return Ok(Vec::new());
    };
    let listing = store.list(user).await?;
    if let Some(answer) = listing
        .failure
        .as_ref()
        .filter(|_| user == User::Owner && listing.pages.is_empty())
    {
        answer.success().prerequisite()?;
    }
    let fields = store.entity.create().arguments.names().count();
    let read = listing.items().enumerate().map(async |(at, item)| {
        let mut row = Row {
            user,
            id: item.id.clone(),
            values: values_in(store, &item.data, &list.fields),
            text: item.text.clone(),
            is_ours: false,
        };
        row.values.extend(store.entity.key().zip(item.id.clone()));
        if let Some(paths) = store.entity.get().map(|it| &it.fields)
            && row.values.len() < fields
            && at < MAX_ROWS_TO_GET
            && let Some(view) = get(store, &row).await
        {
            row.values = values_in(store, &view.data, paths)
                .into_iter()
                .chain(row.values)
                .collect();
            row.text += &view.text;
        }
        row.is_ours = row.text.contains("mcp-conform-");
        row
    });
    Ok(join_all(read).await)
}

async fn get(store: &Store<'_>, row: &Row) -> Option<View> {
    let id = row.id.clone().map(|id| (ID.to_owned(), id));
    let keys = row.values.clone().into_iter().chain(id);
    let keys: Fields = keys
        .map(|(name, value)| (name, Field::unmarked(value)))
        .collect();
    let answer = store
        .send(row.user, &store.get_call(row.user, &keys)?, None)
        .await
        .ok()?;
    answer
        .success()
        .is_ok()
        .then(|| View::bare(Data::of(&answer)))
}

async fn is_served(store: &Store<'_>, row: &Row) -> bool {
    let shows_it = |view: View| {
        row.values.is_empty()
            || row
                .values
                .values()
                .any(|old| view.has(&plain(old).to_lowercase()))
    };
    get(store, row).await.is_some_and(shows_it)
}

/// Each field of `create`, by its path or else by the name of its argument.
fn values_in(store: &Store<'_>, data: &Data, paths: &FieldPaths) -> Values {
    let places = store.entity.create().arguments.places().into_iter();
    let found = places.filter_map(|place| {
        let by_name = || Some(data.search(|name, _| name == place.argument())?.1);
        let value = paths
            .get(&place.name)
            .and_then(|it| data.at(it))
            .or_else(by_name)?;
        Some((place.name, value.clone()))
    });
    found.collect()
}
