//! The HTTP under the `rmcp` client. It tells the harness what that client's errors would lose, and
//! keeps the client from disturbing other cases.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use futures::stream::BoxStream;
use http::header::RETRY_AFTER;
use http::{HeaderMap, HeaderName, HeaderValue};
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
    StreamableHttpResponseLimits,
};
use rmcp_sse_stream::Sse;

type Headers = HashMap<HeaderName, HeaderValue>;
type HttpResult<T> = Result<T, StreamableHttpError<reqwest::Error>>;

#[derive(Clone)]
pub(super) struct WatchedHttp {
    pool: reqwest::Client,
    limits: StreamableHttpResponseLimits,
    /// The first 401 or 429.
    pub(super) refusal: Arc<OnceLock<(u16, HeaderMap)>>,
    /// The run ends this session with its own, so that it knows of every DELETE.
    pub(super) session_id: Arc<OnceLock<Arc<str>>>,
}

impl WatchedHttp {
    pub(super) fn new(pool: reqwest::Client, max_reply_bytes: usize) -> Self {
        let mut limits = StreamableHttpResponseLimits::default();
        limits.max_json_response_size = max_reply_bytes;
        limits.max_sse_event_size = max_reply_bytes;
        Self {
            pool,
            limits,
            refusal: Arc::default(),
            session_id: Arc::default(),
        }
    }

    fn note(&self, error: &StreamableHttpError<reqwest::Error>) {
        let (status, retry_after) = match error {
            StreamableHttpError::AuthRequired(_) => (401, None),
            StreamableHttpError::HttpStatus(error) => (error.status, error.retry_after.as_ref()),
            _ => return,
        };
        if matches!(status, 401 | 429) {
            let header = retry_after.and_then(|seconds| Some((RETRY_AFTER, seconds.parse().ok()?)));
            self.refusal
                .get_or_init(|| (status, header.into_iter().collect()));
        }
    }
}

impl StreamableHttpClient for WatchedHttp {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session_id: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> HttpResult<StreamableHttpPostResponse> {
        if let Some(id) = &session_id {
            self.session_id.get_or_init(|| Arc::clone(id));
        }
        let posted = self
            .pool
            .post_message_with_response_limits(
                uri,
                message,
                session_id,
                token,
                headers,
                self.limits,
            )
            .await;
        posted.inspect_err(|error| self.note(error))
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        _: Arc<str>,
        _: Option<String>,
        _: Headers,
    ) -> HttpResult<()> {
        Ok(())
    }

    /// Only to resume a stream. A server may allow one standing stream, which another case needs.
    async fn get_stream(
        &self,
        uri: Arc<str>,
        session_id: Option<Arc<str>>,
        last_event_id: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> HttpResult<BoxStream<'static, Result<Sse, SseError>>> {
        if last_event_id.is_none() {
            return Err(StreamableHttpError::ServerDoesNotSupportSse);
        }
        let limit = self.limits.max_sse_event_size;
        self.pool
            .get_stream_with_max_sse_event_size(
                uri,
                session_id,
                last_event_id,
                token,
                headers,
                limit,
            )
            .await
    }
}
