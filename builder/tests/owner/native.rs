//! The kernel's real core on loopback, for the commands that need a server and no wrangler.

use faithful_kv::calls::{READ_TOKEN, WRITE_TOKEN};
use faithful_kv::{MemoryKv, SystemHost};
use futures::FutureExt;
use kernel_worker::{Kernel, Settings};
use tokio::runtime::Runtime;
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

pub struct NativeKernel {
    pub kv: MemoryKv,
    pub url: String,
    _server: MockServer,
}

impl NativeKernel {
    pub fn start() -> Self {
        let kv = MemoryKv::new();
        let settings = Settings::new(READ_TOKEN, WRITE_TOKEN);
        let kernel = Kernel::new(kv.clone(), SystemHost, settings);
        let respond = move |sent: &Request| {
            let mut request = http::Request::new(sent.body.clone());
            *request.method_mut() = sent.method.clone();
            *request.uri_mut() = sent.url.as_str().parse().unwrap();
            *request.headers_mut() = sent.headers.clone();
            let (head, body) = kernel.handle(request).now_or_never().unwrap().into_parts();
            let response = ResponseTemplate::new(head.status);
            response.set_body_raw(body, "application/json")
        };
        let runtime = Runtime::new().unwrap();
        let server = runtime.block_on(MockServer::builder().start());
        runtime.block_on(Mock::given(any()).respond_with(respond).mount(&server));
        Self {
            kv,
            url: format!("{}/mcp", server.uri()),
            _server: server,
        }
    }
}
