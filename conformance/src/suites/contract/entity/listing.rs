//! Reads every page of an entity's `list`.

use std::collections::HashSet;

use serde_json::Value;

use super::fields::{Field, Fields, fill};
use super::model::{Ids, Thing};
use super::step::User;
use super::store::Store;
use super::view::{View, is_blank, is_id};
use crate::config::contract::{ID, List, Next};
use crate::mcp::ToolAnswer;
use crate::model::{Outcome, Stop};
use crate::schema::Node;
use crate::suites::checks::names;
use crate::suites::contract::answers::{Data, is_a_usual_page_size, plain};

const MAX_PAGES: usize = 500;
/// How many items that others have added meanwhile are looked at.
const MAX_NEW_ITEMS: usize = 16;

/// Every page of `list`.
pub(super) struct Listing {
    pub(super) pages: Vec<Vec<View>>,
    /// The answer that ended it early.
    pub(super) failure: Option<ToolAnswer>,
    pub(super) is_endless: bool,
    /// Why it may have more pages than the contract leads to.
    pub(super) doubt: Option<String>,
}

impl Listing {
    pub(super) fn items(&self) -> impl Iterator<Item = &View> {
        self.pages.iter().flatten()
    }
}

impl Store<'_> {
    pub(super) async fn list(&self, user: User) -> Outcome<Listing> {
        let mut listing = Listing {
            pages: Vec::new(),
            failure: None,
            is_endless: false,
            doubt: None,
        };
        let Some((list, mut call)) = self.entity.list().zip(self.list_call(user)) else {
            return Ok(listing);
        };
        let mut cursors = HashSet::new();
        while listing.pages.len() < MAX_PAGES {
            let answer = self.send(user, &call, None).await?;
            if answer.success().is_err() {
                return Ok(Listing {
                    failure: Some(answer),
                    ..listing
                });
            }
            let data = Data::of(&answer);
            let page = self.items_in(list, &data)?;
            let is_empty = page.is_empty();
            listing.doubt = self.doubt(list, &data, page.len());
            listing.pages.push(page);
            let cursor = list
                .next
                .as_ref()
                .and_then(|next| Some((next, data.at(&next.path)?)));
            let Some((next, cursor)) =
                cursor.filter(|(_, cursor)| !is_blank(cursor) && **cursor != false)
            else {
                return Ok(listing);
            };
            // An offset may go on naming the end of the list.
            if !cursors.insert(cursor.to_string()) {
                return Ok(Listing {
                    is_endless: !is_empty,
                    ..listing
                });
            }
            call = call.with(&next.argument, cursor.clone());
        }
        Err(Stop::inconclusive(format!(
            "{} has more than {MAX_PAGES} pages. Narrow it, or widen its pages, with `arguments`",
            list.tool
        )))
    }

    /// The list, with what `get` says of each new item that has no marker, where that matters: it may
    /// be one of `things` whose id we were never told, or has the id of the other user's.
    pub(super) async fn survey(
        &self,
        user: User,
        things: &[&Thing],
        existing: &Ids,
    ) -> Outcome<Listing> {
        let mut listing = self.list(user).await?;
        let own_ids: Vec<_> = things
            .iter()
            .filter(|it| it.user == user)
            .map(|it| it.id())
            .collect();
        let is_new =
            |id: String| !existing.contains(&(user, id.clone())) && !own_ids.contains(&Some(id));
        let with_same_id =
            |item: &View| things.iter().find(|it| it.user != user && it.is_item(item));
        let items = listing.pages.iter_mut().flatten().filter(|item| {
            let matters = own_ids.contains(&None) || with_same_id(item).is_some();
            matters
                && item.id.as_ref().map(plain).is_some_and(is_new)
                && !item.has(&self.target.run.name)
        });
        for item in items.take(MAX_NEW_ITEMS) {
            let id = item
                .id
                .clone()
                .map(|id| (ID.to_owned(), Field::unmarked(id)));
            if let Some(call) = self.get_call(user, &id.into_iter().collect()) {
                let answer = self.send(user, &call, None).await?;
                item.text += &self.view(&answer).text;
                item.is_the_readers = answer.success().is_ok() && !self.view(&answer).is_empty();
            }
        }
        Ok(listing)
    }

    fn doubt(&self, list: &List, page: &Data, items: usize) -> Option<String> {
        let tool = &list.tool;
        if let Some(Next { path, .. }) = &list.next {
            let is_a_cursor =
                |name: &str, value: &Value| names::is_a_next_cursor(name) && is_id(value);
            let (found, _) = page
                .search(is_a_cursor)
                .filter(|_| page.at(path).is_none())?;
            return Some(format!(
                "the contract's path {path} leads to no cursor in the answer of {tool}. There is a {found}"
            ));
        }
        let arguments = || Node::new(self.input_schema(tool)).properties();
        let given = fill(&list.arguments, &Fields::new());
        let mut limits = arguments().filter(|(name, _)| names::is_a_limit(name));
        if let Some(limit) =
            limits.find_map(|(name, it)| given[name].as_u64().or(it.keyword("default").as_u64()))
            && (items as u64) < limit
        {
            return None;
        }
        let takes_a_range =
            arguments().any(|(name, _)| names::is_a_cursor(name) || names::is_a_limit(name));
        ((takes_a_range && items >= 2) || is_a_usual_page_size(items)).then(|| {
            format!("{tool} shows {items} items without a new one, so they may be only its first page. Give `list` a `next`, or arguments that show the newest")
        })
    }

    fn items_in(&self, list: &List, data: &Data) -> Outcome<Vec<View>> {
        let found = match &list.items {
            Some(path) => data.at(path),
            None => data
                .search(|_, value| value.is_array())
                .map(|(_, items)| items),
        };
        let items = match found {
            Some(Value::Array(items)) => items.as_slice(),
            // An empty list may be left out, or be told in words.
            None | Some(Value::Null)
                if self.has_seen_items.get()
                    || !data.text.to_lowercase().contains(&self.target.run.name) =>
            {
                return Ok(Vec::new());
            }
            _ => {
                let advice = data.search(|_, value| value.is_array());
                let advice = advice.map_or("It has none".into(), |(path, _)| {
                    format!("There is one at {path}")
                });
                return Err(Stop::inconclusive(format!(
                    "the contract's `items` leads to no list in the answer of {}. {advice}",
                    list.tool
                )));
            }
        };
        self.has_seen_items.set(true);
        let view = |item| {
            // Beside a `get`, a list may well show only the start of each text.
            let mut view =
                self.view_of(Data::of_item(item), &list.fields, self.entity.get.is_none());
            view.id = match &list.id {
                Some(path) => path.find(item).filter(|id| is_id(id)).cloned(),
                None => self.usual_id(&view.data),
            };
            view
        };
        Ok(items.iter().map(view).collect())
    }
}
