//! Who is hurt when a server breaks the promises that a kernel or a contract makes.

use crate::model::{Consequence, Evidence, Exception, breaks, harm};

pub(crate) const CRASHED: Exception = Exception::new(
    "an ordinary call crashes",
    Consequence {
        evidence: Evidence::Exchange,
        ..breaks(
            "An ordinary call crashes in the server's own code.",
            "Make the call shown, and mend what throws.",
        )
    },
);
pub(crate) const WRONG_CALLER: Consequence = harm(
    "A caller is not turned away as promised, and may get at what is not theirs.",
    "Check the token and its scope before anything else is done.",
);
pub(crate) const LET_IN: Exception = Exception::new(
    "the request is served",
    harm(
        "A caller gets at what their token does not allow.",
        "Check the token and its scope before anything else is done.",
    )
    .at_first_sight(),
);
pub(crate) const BAD_WRITE: Consequence = harm(
    "What should be refused is stored, and later readers get it.",
    "Finish every check before the first write to the store.",
);
pub(crate) const LOST_WRITE: Consequence = harm(
    "What an agent was told is saved is lost or changed.",
    "Store each entry whole, under a key of its own, before answering.",
);
pub(crate) const BROKEN_BY_A_WRITE: Consequence = harm(
    "One write leaves the stored data unreadable, for everyone who shares it.",
    "Look in the server's log for what the read fails on, and store only what can be read back.",
);
pub(crate) const STALE: Consequence = harm(
    "Clients get other text than was published, or cannot tell that it changed.",
    "Publish again, and compute each hash from the text that is served.",
);
pub(crate) const MADE_UP_ANSWER: Consequence = harm(
    "A model that asks for what does not exist gets an answer, and trusts it.",
    "Look the key up exactly, and return an error if it is not there.",
);
