//! Holds today's code to what each release stored and documented: see `docs/compatibility.md`.
//!
//! An addition never fails these tests, and no wording is compared.

mod compare;
mod council;
mod files;
mod interface;
mod kernel;
mod library;
mod release;
mod replay;
mod sign_in;
