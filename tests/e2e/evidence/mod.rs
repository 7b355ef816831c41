//! The slow proofs, which `./just evidence` runs.

mod public_servers;
