//! `context-kernel` as its owner runs it. Pushes to Cloudflare are tested with the recipes.

mod build;
mod comments;
mod connect;
mod files_as_saved;
mod init;
mod install;
mod keeping;
mod mishaps;
mod private;
mod promote;
mod properties;
mod real_clients;
mod secrets;
mod served;
mod terminal;
mod workdir;
