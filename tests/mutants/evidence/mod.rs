//! The slow proofs, which `./just evidence` runs.

mod decoding;
mod sign_in;
