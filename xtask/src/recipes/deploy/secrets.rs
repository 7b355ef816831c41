//! The tokens that go up with a deploy.

use std::fs;

use anyhow::{Result, ensure};
use context_kernel::{Deployment, Scope, Token};

use crate::recipes::cloudflare::SecretValues;
use crate::recipes::setting;

const MIN_LENGTH: usize = 32;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Rotate {
    Read,
    Write,
    Both,
}

impl Rotate {
    fn covers(self, scope: Scope) -> bool {
        match scope {
            Scope::Read => self != Self::Write,
            Scope::Write => self != Self::Read,
        }
    }
}

/// New tokens. Cloudflare never shows a secret again, so each is saved before it is sent. It is
/// saved beside the old one, and sent again by every deploy until one is known to have worked.
pub struct Secrets<'a> {
    saved: &'a Deployment,
    new: Vec<(Scope, String)>,
}

impl<'a> Secrets<'a> {
    /// `deployed` names the secrets that the Worker has.
    pub fn prepare(
        saved: &'a Deployment,
        deployed: &[String],
        rotate: Option<Rotate>,
    ) -> Result<Self> {
        let mut new = Vec::new();
        let mut in_effect = Vec::new();
        for scope in Scope::BOTH {
            let variable = scope.variable();
            let known = Token::find(scope, Some(saved))?.map(|token| token.secret);
            let is_given = setting(variable).is_some();
            let pending = saved.get(&pending_file(scope))?;

            let token = if rotate.is_some_and(|it| it.covers(scope)) {
                ensure!(
                    !is_given,
                    "{variable} would hide the new token; unset it to rotate"
                );
                Some(scope.new_token())
            } else if deployed.iter().any(|name| name == scope.secret()) {
                pending.filter(|_| !is_given)
            } else if is_given {
                ensure!(
                    known.as_ref().is_some_and(|it| it.len() >= MIN_LENGTH),
                    "{variable} is too short to be the Worker's {}; give {MIN_LENGTH} characters \
                     or more, or unset it to have a token made",
                    scope.secret()
                );
                known.clone()
            } else {
                pending
                    .or(known.clone())
                    .or_else(|| Some(scope.new_token()))
            };
            in_effect.push(token.clone().or(known));
            new.extend(token.map(|token| (scope, token)));
        }
        ensure!(
            in_effect[0].is_some(),
            "the Worker has a READ_TOKEN that this machine does not know, and the smoke test \
             needs it; set MCP_TOKEN, or replace it with --rotate read"
        );
        ensure!(
            in_effect[0] != in_effect[1],
            "the read and write tokens must differ"
        );
        for (scope, token) in &new {
            saved.set(&pending_file(*scope), token)?;
        }
        Ok(Self { saved, new })
    }

    pub fn is_empty(&self) -> bool {
        self.new.is_empty()
    }

    pub fn values(&self) -> SecretValues {
        let new = self.new.iter();
        new.map(|(scope, token)| (scope.secret(), token.clone()))
            .collect()
    }

    pub fn confirm(self) -> Result<()> {
        for (scope, _) in self.new {
            let path = self.saved.path(scope.file());
            fs::rename(self.saved.path(&pending_file(scope)), &path)?;
            eprintln!(
                "The Worker's new {} is in {}",
                scope.secret(),
                path.display()
            );
        }
        Ok(())
    }
}

fn pending_file(scope: Scope) -> String {
    format!("{}.pending", scope.file())
}
