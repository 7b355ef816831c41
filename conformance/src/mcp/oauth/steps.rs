//! The steps of a sign-in. How each went goes into the history, for the case of the same id.

use std::rc::Rc;

use crate::config::SignIn;
use crate::engine::{Run, Target};
use crate::history::Asker;
use crate::model::{Outcome, Stop};

pub(super) const DISCOVERY: &str = "oauth/sign-in/discovery";
pub(super) const REGISTRATION: &str = "oauth/sign-in/registration";
/// The harness goes on with an answer that stricter clients refuse, so its shape is a step apart.
pub(super) const REGISTRATION_SHAPE: &str = "oauth/sign-in/registration-shape";
pub(super) const AUTHORIZATION: &str = "oauth/sign-in/authorization";
pub(super) const TOKEN: &str = "oauth/sign-in/token";
pub(super) const TOKEN_SHAPE: &str = "oauth/sign-in/token-shape";
pub(super) const FIRST_USE: &str = "oauth/sign-in/token-accepted";
pub(super) const REFRESH: &str = "oauth/sign-in/refresh";

pub(crate) fn settings(target: &Target) -> Outcome<&SignIn> {
    let settings = target.config().oauth.as_ref();
    settings.ok_or_else(|| Stop::skip("needs --oauth"))
}

pub(super) async fn step<T>(
    run: &Rc<Run>,
    id: &'static str,
    work: impl AsyncFnOnce(&Target) -> Outcome<T>,
) -> Outcome<T> {
    let target = Target::new(run, Asker::SignIn, None);
    let outcome = Box::pin(work(&target)).await;
    note(&target, id, outcome.as_ref().map(drop).map_err(Stop::clone));
    outcome
}

/// Remembers how a step went, with the exchanges so far.
pub(super) fn note(target: &Target, id: &'static str, outcome: Outcome) {
    let observations = &target.run.history().observations;
    observations.add((id, None), outcome, Asker::SignIn, &target.shown.borrow());
}
