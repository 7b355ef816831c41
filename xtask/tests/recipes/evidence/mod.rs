//! The slow proofs, each of which starts wrangler ten times or more.

mod deploy;
mod dev;
mod push;
mod smoke;
