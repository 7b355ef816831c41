//! `login` and `logout`.

use std::fs;
use std::path::PathBuf;
use std::rc::Rc;

use super::connection::Connection;
use super::halt::{EXIT_COULD_NOT_RUN, give_up};
use super::output::{cannot_write, note};
use super::program::Program;
use super::spawn::Spawn;
use crate::config::Config;
use crate::engine::{Run, Target};
use crate::history::Asker;
use crate::mcp::oauth::saved::{self, Grant};
use crate::mcp::oauth::sign_in;
use crate::model::{Outcome, Stop, UsageError, expect};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    spawn: Spawn,
    #[command(flatten)]
    connection: Connection,
}

impl Arguments {
    /// With the file of its grant.
    fn config(&mut self, program: &Program<'_>) -> Result<(Config, PathBuf), UsageError> {
        self.connection.access.sign_in.oauth = true;
        let config = self.connection.config(program.name)?;
        let path = saved::path(&config).ok_or_else(|| {
            UsageError("there is no home folder to keep the grant in. Set HOME".into())
        })?;
        Ok((config, path))
    }

    pub(super) async fn login(mut self, program: &Program<'_>) -> Result<u8, UsageError> {
        let (mut config, path) = self.config(program)?;
        if let Some(oauth) = &mut config.oauth {
            (oauth.saved_grants, oauth.is_attended) = (None, true);
        }
        let run = Run::new(&config)?;
        let outcome = match self
            .spawn
            .around(&config, async |_| sign_in(&run).await)
            .await
        {
            Ok(outcome) => outcome,
            Err(halt) => return give_up(halt, "the sign-in failed"),
        };
        if let Err(stop) = &outcome {
            note(format_args!(
                "error: the sign-in failed: {}",
                run.scrubber.line(&stop.reason())
            ));
            return Ok(if matches!(stop, Stop::Violation(_)) {
                1
            } else {
                EXIT_COULD_NOT_RUN
            });
        }
        if let Ok(Some(grant)) = outcome {
            saved::store(&path, &grant).map_err(|error| cannot_write(&path, error))?;
        }
        note(format_args!(
            "Signed in. Runs with --oauth now use the grant in {}, until `logout`.",
            path.display()
        ));
        Ok(0)
    }

    pub(super) async fn logout(mut self, program: &Program<'_>) -> Result<u8, UsageError> {
        let (config, path) = self.config(program)?;
        let run = Run::new(&config)?;
        let revoked = match saved::load(&run) {
            Ok(Some(grant)) => match self
                .spawn
                .around(&config, async |_| revoke(&run, &grant).await)
                .await
            {
                Ok(outcome) => outcome,
                Err(halt) => return give_up(halt, "the grant was not revoked"),
            },
            Ok(None) => {
                note("No grant is saved for this server.");
                return Ok(0);
            }
            Err(_) => Err(Stop::inconclusive("its file could not be read")),
        };
        fs::remove_file(&path)
            .map_err(|error| UsageError(format!("cannot remove {}: {error}", path.display())))?;
        let Err(stop) = revoked else {
            note("The grant is revoked and removed.");
            return Ok(0);
        };
        note(format_args!(
            "The grant is removed from this machine, but was not revoked: {}.",
            run.scrubber.line(&stop.reason())
        ));
        Ok(if matches!(stop, Stop::Skip(_)) {
            0
        } else {
            EXIT_COULD_NOT_RUN
        })
    }
}

async fn revoke(run: &Rc<Run>, Grant { client, tokens }: &Grant) -> Outcome {
    let target = Target::new(run, Asker::SignIn, None);
    let mut reply = None;
    if let Some(token) = &tokens.refresh {
        reply = Some(client.revoke(&target, token, "refresh_token").await?);
    }
    // Servers need not revoke access tokens, so this answer counts only if it is the only one.
    let last = client.revoke(&target, &tokens.access, "access_token").await;
    let reply = reply.map_or(last, Ok)?;
    expect(reply.is_success(), "the answer", "200", reply.summary())
}
