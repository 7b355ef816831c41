//! `init`.

use super::connection::Connection;
use super::output::{note, print};
use super::{EXIT_COULD_NOT_RUN, Program};
use crate::model::UsageError;
use crate::suites::contract::draft;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    connection: Connection,
}

impl Arguments {
    pub(super) async fn execute(self, program: &Program<'_>) -> Result<u8, UsageError> {
        match draft(&self.connection.config(program.name)?).await? {
            Ok(contract) => print(&contract),
            Err(reason) => {
                note(format_args!("Could not run: {reason}."));
                return Ok(EXIT_COULD_NOT_RUN);
            }
        }
        Ok(0)
    }
}
