//! What keeps a package from being started, and whose fault that is.

#[derive(Clone)]
pub(crate) struct Fault {
    pub(crate) is_in_the_command: bool,
    pub(crate) what: String,
    pub(crate) hint: Option<String>,
}

/// Why a package cannot be started.
pub(super) enum Obstacle {
    /// Every user would meet it.
    Fault(Fault),
    /// It lies with this machine, the checkout or the command line. The text has the cure.
    Ours(String),
}

impl From<String> for Obstacle {
    fn from(why: String) -> Self {
        Self::Ours(why)
    }
}

impl Obstacle {
    pub(super) fn not_installed(what: String, hint: Option<&str>) -> Self {
        Self::Fault(Fault {
            is_in_the_command: false,
            what,
            hint: hint.map(str::to_owned),
        })
    }

    pub(super) fn no_command(what: String, hint: String) -> Self {
        Self::Fault(Fault {
            is_in_the_command: true,
            what,
            hint: Some(hint),
        })
    }
}
