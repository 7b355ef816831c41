//! A failure of storage or of the network. It is logged, and never shown to a visitor.

use std::fmt;

#[derive(Debug)]
pub struct Fault(String);

impl Fault {
    pub fn new(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
