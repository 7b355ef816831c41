//! The secrets that go with requests. That of a sign-in is renewed as the run goes on.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::SystemTime;

use futures::future::LocalBoxFuture;
use tokio::sync::Mutex;

use crate::config::Config;
use crate::secret::{Secret, Token};
use crate::transport::Trouble;

/// A server may answer some request with 401 whatever the token.
const MAX_FUTILE_RENEWALS: usize = 3;

/// An access token, which takes the place of the read token.
#[derive(Clone)]
pub(crate) struct Bearer {
    pub(crate) secret: Secret,
    pub(crate) renew_at: Option<SystemTime>,
}

pub(crate) trait Renew {
    fn renew(&mut self) -> LocalBoxFuture<'_, Result<Bearer, Trouble>>;
}

pub(crate) struct Tokens {
    config: Rc<Config>,
    bearer: RefCell<Option<Bearer>>,
    /// It is locked during a renewal, and holds the trouble once one has failed.
    source: Mutex<Option<Result<Box<dyn Renew>, Trouble>>>,
    futile_renewals: Cell<usize>,
}

impl Tokens {
    pub(super) fn new(config: Rc<Config>) -> Self {
        let (bearer, source, futile_renewals) = Default::default();
        Self {
            config,
            bearer,
            source,
            futile_renewals,
        }
    }

    pub(crate) async fn sign_in(&self, bearer: Bearer, source: Box<dyn Renew>) {
        *self.source.lock().await = Some(Ok(source));
        self.bearer.replace(Some(bearer));
    }

    /// What is sent as `token` at this moment.
    pub(crate) fn secret(&self, token: Token) -> Option<Secret> {
        match &*self.bearer.borrow() {
            Some(bearer) if token == Token::Read => Some(bearer.secret.clone()),
            _ => self.config.secret(token).cloned(),
        }
    }

    pub(super) fn can_renew(&self, token: Option<Token>) -> bool {
        token == Some(Token::Read) && self.bearer.borrow().is_some()
    }

    pub(super) fn is_renewal_of_use(&self) -> bool {
        self.futile_renewals.get() < MAX_FUTILE_RENEWALS
    }

    pub(super) fn count_futile_renewal(&self) {
        self.futile_renewals.update(|count| count + 1);
    }

    /// Renews the access token if it is near its end, or is the one that was `rejected`.
    pub(super) async fn renew(&self, rejected: Option<&Secret>) -> Result<(), Trouble> {
        let mut source = self.source.lock().await;
        let is_needed = self.bearer.borrow().as_ref().is_some_and(|bearer| {
            rejected == Some(&bearer.secret)
                || bearer.renew_at.is_some_and(|at| at < SystemTime::now())
        });
        let renewed = match &mut *source {
            Some(Ok(source)) if is_needed => source.renew().await,
            Some(Err(trouble)) => Err(trouble.clone()),
            _ => return Ok(()),
        };
        let bearer = renewed.inspect_err(|trouble| *source = Some(Err(trouble.clone())))?;
        self.bearer.replace(Some(bearer));
        Ok(())
    }
}
