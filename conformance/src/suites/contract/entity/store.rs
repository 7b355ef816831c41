//! Calls an entity's tools as one of its two users. `view` and `listing` read the answers.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use serde_json::Value;

use super::fields::{Fields, fill};
use super::step::User;
use crate::config::contract::Entity;
use crate::engine::Target;
use crate::mcp::{Session, ToolAnswer};
use crate::model::{Outcome, Stop};
use crate::secret::Token;
use crate::suites::checks::{Call, Caller};
use crate::suites::contract::tools::{definition, owner};

pub(super) struct Store<'t> {
    pub(super) target: &'t Target,
    pub(super) entity: &'t Entity,
    /// Each tool, as the server lists it.
    definitions: HashMap<&'t str, Value>,
    /// The sessions for calls at once. Calls on their own use the one that all cases share.
    sessions: RefCell<HashMap<(User, usize), Session<'t>>>,
    /// Whether `list.items` has ever led to a list.
    pub(super) has_seen_items: Cell<bool>,
    /// Whether `get` has ever shown a marker of this run.
    pub(super) has_seen_a_marker: Cell<bool>,
}

/// One of the clients that call at once, and the JSON-RPC id that they all use.
#[derive(Clone, Copy)]
pub(super) struct OwnSession {
    pub(super) number: usize,
    pub(super) request_id: u64,
}

impl<'t> Store<'t> {
    pub(super) async fn new(target: &'t Target, entity: &'t Entity) -> Outcome<Self> {
        let mut definitions = HashMap::new();
        for tool in entity.writing_tools().chain(entity.reading_tools()) {
            let listed = definition(target, &Call::read(owner(target), tool, Value::Null)).await?;
            let listed = listed
                .ok_or_else(|| Stop::inconclusive(format!("the server does not list {tool}")))?;
            definitions.insert(tool, listed);
        }
        Ok(Self {
            target,
            entity,
            definitions,
            sessions: RefCell::default(),
            has_seen_items: Cell::new(false),
            has_seen_a_marker: Cell::new(false),
        })
    }

    pub(super) fn definition(&self, tool: &str) -> &Value {
        self.definitions.get(tool).unwrap_or(&Value::Null)
    }

    pub(super) fn input_schema(&self, tool: &str) -> &Value {
        &self.definition(tool)["inputSchema"]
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

    /// Opens the session for a client beforehand, so that the calls themselves overlap.
    pub(super) async fn open_session(&self, user: User, number: usize) {
        // A stdio server has one client, which must not use an id twice.
        if !self.target.is_over_stdio()
            && !self.sessions.borrow().contains_key(&(user, number))
            && let Ok(session) = self
                .call(user, "", Value::Null)
                .new_session(self.target)
                .await
        {
            self.sessions.borrow_mut().insert((user, number), session);
        }
    }

    /// Where the server had no room for a client, the call goes in the shared session with its own id.
    pub(super) async fn send(
        &self,
        user: User,
        call: &Call,
        own_session: Option<OwnSession>,
    ) -> Outcome<ToolAnswer> {
        let own = own_session.and_then(|own_session| {
            Some((
                self.sessions
                    .borrow()
                    .get(&(user, own_session.number))?
                    .clone(),
                own_session.request_id,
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
}
