//! The slow proofs.

mod real_clients;
mod round_trip;
