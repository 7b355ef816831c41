//! One module for each subcommand, holding its arguments and its `run`.

mod build;
mod connect;
mod forget;
mod init;
mod options;
mod promote;
mod pull;
mod push;
mod restore;
mod status;

pub(crate) use build::Build;
pub(crate) use connect::Connect;
pub(crate) use forget::Forget;
pub(crate) use init::Init;
pub(crate) use promote::Promote;
pub(crate) use pull::Pull;
pub(crate) use push::Push;
pub(crate) use restore::Restore;
pub(crate) use status::Status;
