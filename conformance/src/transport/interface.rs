//! What a way of reaching a server has to offer.

use futures::future::LocalBoxFuture;

use super::{Conduct, Reply, Request, SessionId, Trouble};

/// It sends each request once, and decides nothing about trouble.
pub(crate) trait Transport {
    fn max_in_flight(&self) -> usize {
        8
    }

    /// The reply to a handshake names the session that it opened, if it opened one.
    fn send<'a>(&'a self, request: &'a Request) -> LocalBoxFuture<'a, Result<Reply, Trouble>>;

    /// Has later requests share nothing with earlier ones but their sessions.
    fn reconnect(&self) {}

    /// Ends a session, if that is the transport's to do. Otherwise it takes a request.
    fn end(&self, _: &SessionId) -> bool {
        false
    }

    /// Stops the server of a session that answers nothing, if it can, and says how that ended.
    fn kill<'a>(&'a self, _: &'a SessionId) -> LocalBoxFuture<'a, Option<Trouble>> {
        Box::pin(async { None })
    }

    /// Waits until nothing is left of the sessions that have ended.
    fn drain(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {})
    }

    fn conduct(&self) -> Conduct {
        Conduct::default()
    }
}
