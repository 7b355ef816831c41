//! `context-kernel` as its owner runs it. Pushes to Cloudflare are tested with the recipes.

mod build;
mod connect;
mod files_as_saved;
mod init;
mod install;
mod promote;
mod properties;
mod served;
mod workdir;
