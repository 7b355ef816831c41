//! The four list methods, followed to their last page.

use std::collections::HashSet;
use std::rc::Rc;

use serde_json::{Value, json};

use super::Session;
use super::shape::Field;
use crate::engine::Target;
use crate::mcp::codes::METHOD_NOT_FOUND;
use crate::model::{Except, Exception, Outcome, Stop, risk};
use crate::transport::MAX_BODY_BYTES;

const MAX_PAGES: usize = 200;
const MAX_ITEMS: usize = 10_000;

pub(crate) const UNIMPLEMENTED: Exception = Exception::new(
    "the capability is declared, but its list method gets -32601",
    risk(
        &[],
        "A client that lists all that is declared gets an error, and some then fail to connect.",
        "Stop declaring the capability, or answer with an empty list.",
    )
    .tested(),
);

/// One of the four things that a server can list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Feature {
    Tools,
    Resources,
    ResourceTemplates,
    Prompts,
}

impl Feature {
    pub fn capability(self) -> &'static str {
        match self {
            Self::ResourceTemplates => "resources",
            other => other.member(),
        }
    }

    pub fn method(self) -> &'static str {
        match self {
            Self::Tools => "tools/list",
            Self::Resources => "resources/list",
            Self::ResourceTemplates => "resources/templates/list",
            Self::Prompts => "prompts/list",
        }
    }

    /// The member of the result that holds the items.
    pub fn member(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Resources => "resources",
            Self::ResourceTemplates => "resourceTemplates",
            Self::Prompts => "prompts",
        }
    }
}

/// Every page of a list method.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Listing {
    pub items: Vec<Value>,
    /// Each page's result, less its items.
    pub pages: Vec<Value>,
    /// Why the listing was abandoned, if it had no end.
    pub endless: Option<String>,
    /// It was abandoned at a limit, so there are items that no case has seen.
    pub(crate) is_cut: bool,
}

impl Listing {
    pub fn named(&self, name: &str) -> Option<&Value> {
        self.items.iter().find(|item| item["name"] == name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.items.iter().filter_map(|item| item["name"].as_str())
    }
}

impl Session<'_> {
    /// The listing that cases share. Skips if the server does not declare the feature.
    pub async fn list(&self, feature: Feature) -> Outcome<Rc<Listing>> {
        self.require(feature.capability())?;
        self.list_even_if_undeclared(feature).await
    }

    pub(crate) async fn list_even_if_undeclared(&self, feature: Feature) -> Outcome<Rc<Listing>> {
        let list = async |target: &Target| {
            let listing = self.on(target).list_afresh(feature).await?;
            if feature == Feature::Tools {
                target.run.reached.list(listing.names());
            }
            Ok(listing)
        };
        self.target.once_for((feature, self.token), list).await
    }

    /// Follows the cursors to the last page, or until it is plain that there is none.
    pub async fn list_afresh(&self, feature: Feature) -> Outcome<Listing> {
        let mut listing = Listing::default();
        let (mut cursors, mut params, mut size) = (HashSet::new(), json!({}), 0);
        loop {
            let reply = self
                .target
                .send(self.request(feature.method(), params).awaited())
                .await?;
            // Templates have no capability of their own, so a server may well lack the method.
            if feature == Feature::ResourceTemplates && reply.error_code() == Some(METHOD_NOT_FOUND)
            {
                return Err(Stop::skip("the server has no resource templates"));
            }
            if reply.status == 403 {
                return Err(Stop::skip(format!(
                    "the token may not call {}",
                    feature.method()
                )));
            }
            let is_unimplemented = reply.error_code() == Some(METHOD_NOT_FOUND);
            let mut page = reply
                .result()
                .under_if(is_unimplemented, UNIMPLEMENTED)?
                .clone();
            size += page.to_string().len();
            Field::new(feature.method(), &page)
                .get(feature.member())
                .array()?;
            if let Value::Array(items) = page[feature.member()].take() {
                listing.items.extend(items);
            }
            let cursor = page["nextCursor"].as_str().map(str::to_owned);
            listing.pages.push(page);

            let Some(cursor) = cursor
                .filter(|cursor| !cursor.is_empty() || self.target.revision().has().empty_cursor)
            else {
                return Ok(listing);
            };
            let pages = listing.pages.len();
            if !cursors.insert(cursor.clone()) {
                listing.endless = Some(format!("page {pages} repeats an earlier cursor"));
            } else if pages >= MAX_PAGES
                || listing.items.len() > MAX_ITEMS
                || size > MAX_BODY_BYTES / 4
            {
                listing.is_cut = true;
                listing.endless = Some(format!(
                    "no end after {pages} pages and {} items",
                    listing.items.len()
                ));
            }
            if listing.endless.is_some() {
                return Ok(listing);
            }
            params = json!({"cursor": cursor});
        }
    }
}
