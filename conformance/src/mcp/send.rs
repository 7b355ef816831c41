//! What a case sends goes through the connection, and what comes back through the audits.

use super::audit;
use crate::engine::Target;
use crate::model::Outcome;
use crate::transport::{Reply, Request, Trouble};

impl Target {
    /// Sends a request and records it. A read that meets trouble, such as a reset, a 5xx or a lost
    /// session, is repeated. Trouble that does not pass is inconclusive, except for a 5xx or
    /// silence that only this request draws, which is returned as the server's answer.
    pub async fn send(&self, request: Request) -> Outcome<Reply> {
        self.permit(&request)?;
        Ok(self.try_send(&request).await?)
    }

    /// The same, for a caller that tells one kind of trouble from another. A write must have been
    /// through [`Self::permit`].
    pub(crate) async fn try_send(&self, request: &Request) -> Result<Reply, Trouble> {
        let connection = &self.run.connection;
        let sent = connection.send(request.clone(), self.asker).await;
        self.record_sent(&sent);
        let reply = sent.result?;
        if !sent.last.is_in_doubt() {
            audit::inspect(self.run.history(), &sent.last, &reply);
        }
        let is_refused =
            reply.result().is_err() && !reply.is_bare() && !matches!(reply.status, 401 | 403);
        if request.rpc_method() == "initialize"
            && is_refused
            && let Some(&working) = self
                .run
                .spoken
                .get()
                .into_iter()
                .flatten()
                .rfind(|it| it.has().initialize)
        {
            connection.check_room(working).await?;
        }
        Ok(reply)
    }
}
