//! The way of every request that a case sends.

use super::audit;
use crate::engine::Target;
use crate::model::Outcome;
use crate::transport::{Reply, Request, Trouble};

impl Target {
    /// Sends a request and records it. Trouble that is not the server's answer, such as a
    /// timeout or a 429 that does not pass, is inconclusive.
    pub async fn send(&self, request: Request) -> Outcome<Reply> {
        self.permit(&request)?;
        Ok(self.try_send(&request).await?)
    }

    /// Sends a read, for a caller that tells one kind of trouble from another.
    pub(crate) async fn try_send(&self, request: &Request) -> Result<Reply, Trouble> {
        let (result, exchange) = self.exchange(request).await;
        if let Ok(reply) = &result {
            audit::inspect(self, request, reply, &exchange);
        }
        result
    }
}
