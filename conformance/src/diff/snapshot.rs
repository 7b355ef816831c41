//! The file that holds what a server offers.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::config::UserFile;
use crate::model::UsageError;
use crate::secret::Token;

pub(super) const VERSION: u32 = 1;

pub(super) type Object = Map<String, Value>;
/// Items as the server listed them, under their name or URI, which also fixes their order.
pub(super) type Items = BTreeMap<String, Object>;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Snapshot {
    /// The version of the format.
    pub(super) schema: u32,
    /// Every revision that the server speaks. They are text, since a later harness may know more.
    pub(super) revisions: Vec<String>,
    /// The revision that the listings were read on.
    pub(crate) listed_on: String,
    /// What the read token sees, or the only token, or a client with none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) read: Option<View>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) write: Option<View>,
}

/// What one token is shown.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct View {
    pub(super) capabilities: Object,
    pub(super) tools: Items,
    pub(super) resources: Items,
    pub(super) resource_templates: Items,
    pub(super) prompts: Items,
}

impl Snapshot {
    pub(crate) fn load(path: &Path) -> Result<Self, UsageError> {
        Self::parse(&UserFile::read(path)?)
    }

    pub(super) fn parse(file: &UserFile) -> Result<Self, UsageError> {
        let not_one = || file.error("this is not a snapshot. `mcp-conform snapshot URL` makes one");
        if !file.text.trim_start().starts_with('{') {
            return Err(not_one());
        }
        // A later version may have keys that would look like typos.
        let json: Value = file.json()?;
        match &json["schema"] {
            version if *version == VERSION && json.get("cases").is_none() => {}
            version if version.is_u64() && json.get("cases").is_none() => {
                return Err(file.error(format!(
                    "this program reads snapshots of version {VERSION}, not {version}. Upgrade it"
                )));
            }
            _ => return Err(not_one()),
        }
        let snapshot: Self = file.json()?;
        if snapshot.views().next().is_none() {
            return Err(not_one());
        }
        Ok(snapshot)
    }

    pub(crate) fn to_json(&self) -> String {
        // Nothing here can fail to serialize: every key is a string.
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    /// How much each token sees, a line each.
    pub(crate) fn contents(&self) -> impl Iterator<Item = String> {
        self.views().map(|(token, view)| {
            let whose = if self.write.is_some() {
                format!(" for {token}")
            } else {
                String::new()
            };
            format!(
                "tools {}, resources {}, templates {}, prompts {}{whose}",
                view.tools.len(),
                view.resources.len(),
                view.resource_templates.len(),
                view.prompts.len()
            )
        })
    }

    pub(super) fn view(&self, token: Token) -> Option<&View> {
        match token {
            Token::Read => self.read.as_ref(),
            Token::Write => self.write.as_ref(),
            Token::Other => None,
        }
    }

    pub(super) fn views(&self) -> impl Iterator<Item = (Token, &View)> {
        [Token::Read, Token::Write]
            .into_iter()
            .filter_map(|token| Some((token, self.view(token)?)))
    }
}
