//! Calls an entity's tools as one of its two users, and reads the answers. It judges nothing.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::arguments::{Field, Fields, Form, fill};
use super::model::{Ids, Thing};
use super::step::User;
use crate::config::contract::{AnswerPath, Entity, FieldPaths, ID, List, Next, Template};
use crate::engine::Target;
use crate::mcp::{Session, ToolAnswer};
use crate::model::{Outcome, Stop};
use crate::secret::Token;
use crate::suites::checks::{Call, Caller};
use crate::suites::contract::answers::{Data, is_a_usual_page_size, plain};
use crate::suites::contract::names;
use crate::suites::contract::schemas::Schema;
use crate::suites::contract::tools::{definition, owner};

const MAX_PAGES: usize = 500;
/// How many items that others have added meanwhile are looked at.
const MAX_STRANGERS: usize = 16;

pub(super) struct Client<'t> {
    pub(super) target: &'t Target,
    pub(super) entity: &'t Entity,
    /// The input schema of each tool.
    schemas: HashMap<&'t str, Value>,
    /// The sessions for calls at once. Calls on their own use the one that all cases share.
    crowd: RefCell<HashMap<(User, usize), Session<'t>>>,
    /// Whether `list.items` has ever led to a list.
    has_seen_items: Cell<bool>,
    /// Whether `get` has ever shown one.
    has_seen_a_marker: Cell<bool>,
}

/// One of the clients that call at once, and the JSON-RPC id that they all use.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub(super) number: usize,
    pub(super) request_id: u64,
}

/// A thing as `get` shows it, or as an item of `list` does.
#[derive(Clone)]
pub(super) struct View {
    pub(super) id: Option<Value>,
    pub(super) data: Data,
    /// The text of `data`, in lower case.
    text: String,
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

impl<'t> Client<'t> {
    pub(super) async fn new(target: &'t Target, entity: &'t Entity) -> Outcome<Self> {
        let mut schemas = HashMap::new();
        for tool in entity.writing_tools().chain(entity.reading_tools()) {
            let listed = definition(target, &Call::read(owner(target), tool, Value::Null)).await?;
            let listed = listed
                .ok_or_else(|| Stop::inconclusive(format!("the server does not list {tool}")))?;
            schemas.insert(tool, listed["inputSchema"].clone());
        }
        Ok(Self {
            target,
            entity,
            schemas,
            crowd: RefCell::default(),
            has_seen_items: Cell::new(false),
            has_seen_a_marker: Cell::new(false),
        })
    }

    fn input_schema(&self, tool: &str) -> &Value {
        self.schemas.get(tool).unwrap_or(&Value::Null)
    }

    pub(super) fn form<'f>(&'f self, tool: &'f str, template: &'f Template) -> Form<'f> {
        Form {
            target: self.target,
            tool,
            template,
            input_schema: self.input_schema(tool),
        }
    }

    pub(super) fn call(&self, user: User, tool: &str, arguments: Value) -> Call {
        let caller = match user {
            User::Owner => owner(self.target),
            User::Other => Caller::Holder(Token::Other),
        };
        Call::read(caller, tool, arguments)
    }

    pub(super) fn get_call(&self, user: User, keys: &Fields) -> Option<Call> {
        let get = self
            .entity
            .get()
            .filter(|get| get.arguments.names().all(|name| keys.contains_key(&name)))?;
        Some(self.call(user, &get.tool, fill(&get.arguments, keys)))
    }

    pub(super) fn list_call(&self, user: User) -> Option<Call> {
        let list = self.entity.list()?;
        Some(self.call(user, &list.tool, fill(&list.arguments, &Fields::new())))
    }

    pub(super) fn delete_call(&self, user: User, keys: &Fields) -> Option<Call> {
        let delete = self
            .entity
            .delete()
            .filter(|it| it.arguments.names().all(|name| keys.contains_key(&name)))?;
        Some(Call {
            is_write: true,
            ..self.call(user, &delete.tool, fill(&delete.arguments, keys))
        })
    }

    /// Opens the session for a seat beforehand, so that the calls themselves overlap.
    pub(super) async fn take_seat(&self, user: User, number: usize) {
        // A stdio server has one client, which must not use an id twice.
        if !self.target.is_over_stdio()
            && !self.crowd.borrow().contains_key(&(user, number))
            && let Ok(session) = self
                .call(user, "", Value::Null)
                .new_session(self.target)
                .await
        {
            self.crowd.borrow_mut().insert((user, number), session);
        }
    }

    /// Where the server had no room for a seat, the call goes in the shared session with its own id.
    pub(super) async fn send(
        &self,
        user: User,
        call: &Call,
        seat: Option<Seat>,
    ) -> Outcome<ToolAnswer> {
        let own = seat.and_then(|seat| {
            Some((
                self.crowd.borrow().get(&(user, seat.number))?.clone(),
                seat.request_id,
            ))
        });
        let Some((session, request_id)) = own else {
            return call.send_now(self.target).await;
        };
        let change = |request| call.adjust(request).id(request_id);
        session
            .call_tool_with(&call.tool, call.arguments.clone(), change)
            .await
    }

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
        bystanders: &Ids,
    ) -> Outcome<Listing> {
        let mut listing = self.list(user).await?;
        let own_ids: Vec<_> = things
            .iter()
            .filter(|it| it.user == user)
            .map(|it| it.id())
            .collect();
        let is_new =
            |id: String| !bystanders.contains(&(user, id.clone())) && !own_ids.contains(&Some(id));
        let namesake = |item: &View| things.iter().find(|it| it.user != user && it.is_item(item));
        let items = listing.pages.iter_mut().flatten().filter(|item| {
            let matters = own_ids.contains(&None) || namesake(item).is_some();
            matters
                && item.id.as_ref().map(plain).is_some_and(is_new)
                && !item.has(&self.target.run.name)
        });
        for item in items.take(MAX_STRANGERS) {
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

    /// Whether nothing has yet shown that the id in `create`'s answer leads to the thing it made.
    pub(super) fn is_blind(&self) -> bool {
        let get = self
            .entity
            .get()
            .filter(|_| self.entity.list.is_none() && self.entity.key().is_none());
        get.is_some_and(|get| get.fields.is_empty()) && !self.has_seen_a_marker.get()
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
        let arguments = || Schema::new(self.input_schema(tool)).properties();
        let given = fill(&list.arguments, &Fields::new());
        let mut limits = arguments().filter(|(name, _)| names::is_a_limit(name));
        if let Some(limit) =
            limits.find_map(|(name, it)| given[name].as_u64().or(it.outer["default"].as_u64()))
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

    /// With no `paths`, a field is looked for under the name of its argument, if `may_look`.
    fn view_of(&self, data: Data, paths: &FieldPaths, may_look: bool) -> View {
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
    fn usual_id(&self, data: &Data) -> Option<Value> {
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

fn is_id(value: &Value) -> bool {
    value.is_number() || (value.is_string() && !is_blank(value))
}

pub(super) fn is_blank(value: &Value) -> bool {
    matches!(plain(value).as_str(), "" | "[]" | "{}") || value.is_null()
}
