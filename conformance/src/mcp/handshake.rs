//! Opens sessions. The handshake is `initialize` with `notifications/initialized` after
//! it, or `server/discover` from 2026-07-28.

use std::rc::Rc;

use super::Session;
use crate::engine::Target;
use crate::model::{Outcome, Prerequisite, Stop};
use crate::secret::Token;
use crate::transport::{Reply, Trouble};

impl Target {
    /// The session that cases share, with the main token or with none.
    pub async fn session(&self) -> Outcome<Session<'_>> {
        self.shared_session(self.config().main_token()).await
    }

    /// The shared session of one token. Skips if that token was not given.
    pub async fn session_as(&self, token: Token) -> Outcome<Session<'_>> {
        if self.config().secret(token).is_none() {
            return Err(Stop::needs_token(token.variable()));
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
        if let Some(initialized) = session.sender().initialized() {
            self.send(initialized.awaited()).await?;
        }
        Ok(session)
    }

    /// A further session that cases share, beside the usual one.
    pub(crate) async fn session_named(&self, name: &str) -> Outcome<Session<'_>> {
        let open = async |target: &Target| Ok(target.new_session().await?.handshake);
        let handshake = self
            .quietly(async |target| target.once_for(name, open).await)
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

    pub(crate) async fn shared_session(&self, token: Token) -> Outcome<Session<'_>> {
        let open = async |target: &Target| {
            if target.revision().has().initialize {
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
        let result = self.once_per_session(token, start).await?;
        Ok(Result::clone(&result))
    }

    /// The reply to `notifications/initialized` in a token's shared session.
    pub(crate) async fn initialized_reply(&self, token: Token) -> Outcome<Rc<Reply>> {
        let send = async |target: &Target| {
            let reply = target.handshake_reply(token).await??;
            let session = target.before_handshake_as(token).with_handshake(reply)?;
            let initialized = session.sender().initialized();
            target
                .send(initialized.ok_or_else(|| Stop::skip("the revision has no `initialize`"))?)
                .await
        };
        self.once_per_session(token, send).await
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
    /// Takes up the session that the reply to a handshake opened.
    pub fn after(&self, handshake: Reply) -> Session<'t> {
        Session {
            handshake: Some(Rc::new(handshake)),
            ..self.clone()
        }
    }

    async fn start_handshake(&self) -> Result<Rc<Reply>, Trouble> {
        self.target
            .try_send(&self.handshake_request().awaited())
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
}
