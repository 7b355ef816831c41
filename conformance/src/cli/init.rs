//! `init`.

use super::connection::Connection;
use super::output::{note, print};
use super::spawn::{Halt, Spawn};
use super::{EXIT_COULD_NOT_RUN, Program};
use crate::model::UsageError;
use crate::suites::contract::draft;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    spawn: Spawn,
    #[command(flatten)]
    connection: Connection,
}

impl Arguments {
    pub(super) async fn execute(self, program: &Program<'_>) -> Result<u8, UsageError> {
        let config = self.connection.config(program.name)?;
        match self.spawn.around(&config, draft(&config)).await {
            Ok(Ok(Ok(contract))) => print(&contract),
            Ok(Ok(Err(reason))) | Err(Halt::NoServer(reason)) => {
                note(format_args!("Could not run: {reason}."));
                return Ok(EXIT_COULD_NOT_RUN);
            }
            Ok(Err(error)) | Err(Halt::Usage(error)) => return Err(error),
            Err(Halt::Signal(code)) => return Ok(code),
        }
        Ok(0)
    }
}
