//! The slow proofs, which `./just evidence` runs.

mod oauth;
mod public_servers;
