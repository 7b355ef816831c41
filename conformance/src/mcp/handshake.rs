//! Opens and ends sessions. The handshake is `initialize` with `notifications/initialized` after
//! it, or `server/discover` from 2026-07-28.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use futures::future::join_all;
use http::Method;
use serde_json::json;

use super::Session;
use crate::engine::{Run, Target};
use crate::model::{Outcome, Prerequisite, Revision, Stop};
use crate::secret::Token;
use crate::transport::{Reply, Request, Trouble};

/// The DELETE requests that end the sessions which this run opened.
#[derive(Default)]
struct OpenSessions(RefCell<Vec<Request>>);

/// Ends the sessions that the run opened. Whether that works is a matter for a case.
pub(crate) async fn close_sessions(run: &Run) {
    let deletions = run.state::<OpenSessions>().0.take();
    join_all(deletions.iter().map(|request| run.send(request))).await;
}

impl Target {
    /// The revision that this case runs on.
    pub fn revision(&self) -> Revision {
        self.revision.unwrap_or(Revision::V2025_11_25)
    }

    /// The session that cases share, with the main token or with none.
    pub async fn session(&self) -> Outcome<Session<'_>> {
        self.shared_session(self.config().main_token()).await
    }

    /// The shared session of one token. Skips if that token was not given.
    pub async fn session_as(&self, token: Token) -> Outcome<Session<'_>> {
        if self.config().secret(token).is_none() {
            return Err(Stop::skip(format!("needs {}", token.variable())));
        }
        self.shared_session(token).await
    }

    /// A session of this case's own, for ending it or for choosing ids.
    pub async fn new_session(&self) -> Outcome<Session<'_>> {
        let session = self.before_handshake();
        let reply = session.start_handshake().await?;
        let session = session.with_handshake(reply)?;
        if !self.revision().is_modern() {
            session.send_initialized().await?;
        }
        Ok(session)
    }

    /// Builds requests with the main token but with no handshake before them.
    pub fn before_handshake(&self) -> Session<'_> {
        self.before_handshake_as(self.config().main_token())
    }

    /// Another name for [`Self::before_handshake`].
    pub fn unopened(&self) -> Session<'_> {
        self.before_handshake()
    }

    pub(crate) async fn shared_session(&self, token: Token) -> Outcome<Session<'_>> {
        let open = async |target: &Target| {
            if !target.revision().is_modern() {
                target.initialized_reply(token).await?;
            }
            Ok(target.handshake_reply(token).await??)
        };
        self.before_handshake_as(token)
            .with_handshake(self.quietly(open).await?)
    }

    /// What came of the first request of a token's shared session.
    pub(crate) async fn handshake_reply(
        &self,
        token: Token,
    ) -> Outcome<Result<Rc<Reply>, Trouble>> {
        let start =
            async |target: &Target| Ok(target.before_handshake_as(token).start_handshake().await);
        let result = self.shared(&format!("handshake {token}"), start).await?;
        Ok(Result::clone(&result))
    }

    /// The reply to `notifications/initialized` in a token's shared session.
    pub(crate) async fn initialized_reply(&self, token: Token) -> Outcome<Rc<Reply>> {
        let send = async |target: &Target| {
            let reply = target.handshake_reply(token).await??;
            let session = target.before_handshake_as(token).with_handshake(reply)?;
            session.send_initialized().await
        };
        self.shared(&format!("initialized {token}"), send).await
    }

    fn before_handshake_as(&self, token: Token) -> Session<'_> {
        Session {
            target: self,
            token,
            handshake: None,
        }
    }
}

impl<'t> Session<'t> {
    /// Takes up the session that the reply to a handshake opened, and has it ended with the run.
    pub fn after(&self, handshake: Reply) -> Session<'t> {
        let session = Session {
            handshake: Some(Rc::new(handshake)),
            ..self.clone()
        };
        if let Some(id) = session.id() {
            session.end_with_the_run(id);
        }
        session
    }

    pub(crate) fn end_with_the_run(&self, id: &[u8]) {
        let deletion = self.bare(Method::DELETE).header("mcp-session-id", id);
        let open = self.target.run.state::<OpenSessions>();
        open.0.borrow_mut().push(deletion);
    }

    async fn start_handshake(&self) -> Result<Rc<Reply>, Trouble> {
        let reply = self.target.try_send(&self.handshake_request()).await?;
        self.after(reply.clone());
        Ok(Rc::new(reply))
    }

    fn with_handshake(self, reply: Rc<Reply>) -> Outcome<Self> {
        reply.result().prerequisite()?;
        Ok(Self {
            handshake: Some(reply),
            ..self
        })
    }

    async fn send_initialized(&self) -> Outcome<Reply> {
        // Its status is for a case to judge, and a stream in reply must not hold the run up.
        let initialized = self.notification("notifications/initialized", json!({}));
        self.target
            .send(initialized.listen_for(Duration::ZERO))
            .await
    }
}
