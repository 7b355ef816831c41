//! Which tools a run may call without a contract, and with what.

use globset::Glob;

use crate::model::UsageError;

pub(crate) const DEFAULT_MAX_CALLS: usize = 2000;

/// The user's consent to calls. By default there is none.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Calls {
    /// Trusts `readOnlyHint`, and gets the prompts and the resource templates.
    pub call_tools: bool,
    /// Globs over the names of tools that only read, though they do not say so.
    pub read_tools: Vec<String>,
    /// Globs over the names of tools that may write.
    pub write_tools: Vec<String>,
    /// Globs over the names to leave out, whatever else names them.
    pub skip_tools: Vec<String>,
    /// `NAME` or `TOOL.NAME`, and the value of that argument.
    pub values: Vec<(String, String)>,
    pub max_calls: usize,
}

impl Default for Calls {
    fn default() -> Self {
        Self {
            call_tools: false,
            read_tools: Vec::new(),
            write_tools: Vec::new(),
            skip_tools: Vec::new(),
            values: Vec::new(),
            max_calls: DEFAULT_MAX_CALLS,
        }
    }
}

impl Calls {
    pub(crate) fn are_asked_for(&self) -> bool {
        self.trust_hints() || !self.write_tools.is_empty()
    }

    pub(crate) fn trust_hints(&self) -> bool {
        self.call_tools || !self.read_tools.is_empty()
    }

    /// Each flag that takes globs, with them.
    pub(crate) fn globs(&self) -> [(&'static str, &[String]); 3] {
        [
            ("--read-tool", &self.read_tools),
            ("--write-tool", &self.write_tools),
            ("--skip-tool", &self.skip_tools),
        ]
    }

    pub(crate) fn check(&self, allow_writes: bool) -> Result<(), UsageError> {
        for (flag, globs) in self.globs() {
            for glob in globs {
                Glob::new(glob).map_err(|error| {
                    UsageError(format!("{flag} {glob:?} is not a glob: {}", error.kind()))
                })?;
            }
        }
        let mistake = if !self.write_tools.is_empty() && !allow_writes {
            "--write-tool needs --allow-writes"
        } else if !self.values.is_empty() && !self.are_asked_for() {
            "--value is for the calls of --call-tools, --read-tool or --write-tool. Add one of them"
        } else if self.max_calls == 0 {
            "--max-calls must be more than zero"
        } else {
            return Ok(());
        };
        Err(UsageError(mistake.into()))
    }
}
