//! Opens sessions. The handshake is `initialize` with `notifications/initialized` after
//! it, or `server/discover` from 2026-07-28.

use std::rc::Rc;
use std::time::Duration;

use http::{HeaderMap, HeaderValue};
use serde_json::json;

use super::{Session, open_sessions};
use crate::engine::{OF_A_SESSION, Target};
use crate::model::{Outcome, Prerequisite, Revision, Stop};
use crate::secret::Token;
use crate::transport::{Ending, Reply, Request, SESSION_HEADER, Trouble};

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
            self.mark(|marks| marks.missing_token = Some(token));
            return Err(Stop::skip(format!("needs {}", token.variable())));
        }
        self.shared_session(token).await
    }

    /// A session of this case's own, for ending it or for choosing ids. Over stdio, where a server
    /// has one client, it is the shared one.
    pub async fn new_session(&self) -> Outcome<Session<'_>> {
        self.new_session_as(self.config().main_token()).await
    }

    pub(crate) async fn new_session_as(&self, token: Token) -> Outcome<Session<'_>> {
        if self.is_over_stdio() {
            return self.shared_session(token).await;
        }
        let session = self.before_handshake_as(token);
        let reply = session.start_handshake().await?;
        let session = session.with_handshake(reply)?;
        if !self.revision().is_modern() {
            self.send(session.initialized()).await?;
        }
        Ok(session)
    }

    /// A further session that cases share, beside the usual one.
    pub(crate) async fn session_named(&self, name: &str) -> Outcome<Session<'_>> {
        let open = async |target: &Target| Ok(target.new_session().await?.handshake);
        let handshake = self
            .quietly(async |target| target.shared(name, open).await)
            .await?;
        Ok(Session {
            handshake: Option::clone(&handshake),
            ..self.before_handshake()
        })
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
        let result = self.shared(&handshake_key(token), start).await?;
        Ok(Result::clone(&result))
    }

    pub(super) fn forget_handshake(&self, token: Token) {
        self.run.forget(&handshake_key(token), self.revision);
    }

    /// The reply to `notifications/initialized` in a token's shared session.
    pub(crate) async fn initialized_reply(&self, token: Token) -> Outcome<Rc<Reply>> {
        let send = async |target: &Target| {
            let reply = target.handshake_reply(token).await??;
            let session = target.before_handshake_as(token).with_handshake(reply)?;
            target.send(session.initialized()).await
        };
        self.shared(&format!("{OF_A_SESSION}initialized {token}"), send)
            .await
    }

    /// Builds requests that follow a handshake, of which only the session id is known.
    pub(super) fn in_session(&self, token: Token, id: Option<&[u8]>) -> Session<'_> {
        let mut headers = HeaderMap::new();
        if let Some(Ok(id)) = id.map(HeaderValue::from_bytes) {
            headers.insert(SESSION_HEADER, id);
        }
        let handshake = Some(Rc::new(Reply::new(200, headers, Ending::Closed)));
        Session {
            target: self,
            token,
            handshake,
        }
    }

    pub(super) fn before_handshake_as(&self, token: Token) -> Session<'_> {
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
            open_sessions::add(self.target, self.token, id);
        }
        session
    }

    async fn start_handshake(&self) -> Result<Rc<Reply>, Trouble> {
        self.target
            .try_send(&self.handshake_request())
            .await
            .map(Rc::new)
    }

    fn with_handshake(self, reply: Rc<Reply>) -> Outcome<Self> {
        reply.result().prerequisite()?;
        Ok(Self {
            handshake: Some(reply),
            ..self
        })
    }

    pub(crate) fn initialized(&self) -> Request {
        // Its status is for a case to judge, and a stream in reply must not hold the run up.
        self.notification("notifications/initialized", json!({}))
            .without_params()
            .listen_for(Duration::ZERO)
    }
}

fn handshake_key(token: Token) -> String {
    format!("{OF_A_SESSION}handshake {token}")
}
