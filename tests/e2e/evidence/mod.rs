//! The slow proofs, which `./just evidence` runs.

mod clients;
mod oauth;
mod other_kernel;
mod public_servers;
mod real_clients;
