//! All work on JSON Schemas: following references, validating, and making values.
//!
//! A [`Node`] says what a schema allows at one place, and a [`Maker`] makes a value for one. Both
//! know the common keywords and do a bounded amount of work. Only a compiled [`Schema`] knows
//! whether a value is valid. A server's schema may be built to hang a validator, so a run's
//! [`Schemas`] lends it on a thread that can be given up on.

mod invalid;
mod keywords;
mod marker;
mod node;
mod references;
mod text;
mod valid;
mod validate;

pub(crate) use self::invalid::Invalid;
pub(crate) use self::marker::{has_marker, replace_marker};
pub(crate) use self::node::{Node, pointer};
pub(crate) use self::references::{resolve, subschemas};
pub(crate) use self::text::{Style, has_format};
pub(crate) use self::valid::Maker;
pub(crate) use self::validate::{Schema, Schemas, children, size};

#[cfg(test)]
mod tests;
