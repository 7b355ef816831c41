//! `context-kernel` as its owner runs it. Pushes to Cloudflare are tested with the recipes.

mod build;
mod comments;
mod connect;
mod evidence;
mod files_as_saved;
mod init;
mod install;
mod keeping;
mod mishaps;
mod native;
mod private;
mod promote;
mod properties;
mod secrets;
mod served;
mod terminal;
mod workdir;
