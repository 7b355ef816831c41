//! The core over an in-memory store, and in `wasm` the real build under `wrangler dev`.

mod context;
mod gate;
mod journal;
mod moving_in;
mod properties;
mod protocol;
mod schemas;
mod support;
mod wasm;
