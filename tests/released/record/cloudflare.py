"""Enough of Cloudflare's API for a first deploy. It keeps only KV, and refuses all else."""

import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SUBDOMAIN = {"enabled": True, "previews_enabled": False}
BINDING = {"type": "kv_namespace", "name": "CONTEXT_KV", "namespace_id": "fake-namespace"}
RESULTS: dict[str, object] = {
    "GET .*/storage/kv/namespaces(/.*/keys)?": [],
    "POST .*/storage/kv/namespaces": {"id": "fake-namespace", "title": "fake-namespace"},
    "GET .*/settings": {"bindings": [BINDING]},
    "PUT .*/bulk": None,
    "GET .*/workers/subdomain": {"subdomain": "fake"},
    "PUT .*/workers/scripts/[^/]+": {"id": "0" * 32, "deployment_id": "0" * 32},
    ".*/workers/scripts/[^/]+/subdomain": SUBDOMAIN,
}
NO_SUCH_WORKER = {"code": 10007, "message": "This Worker does not exist on your account."}


class Handler(BaseHTTPRequestHandler):
    server: "Api"

    def respond(self) -> None:
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        line = f"{self.command} {self.path.split('?')[0]}"
        found = [result for route, result in RESULTS.items() if re.fullmatch(route, line)]
        if re.fullmatch("PUT .*/bulk", line):
            self.server.kv |= {pair["key"]: pair["value"] for pair in json.loads(sent)}
        elif re.fullmatch("POST .*/bulk/get", line):
            found = [{"values": {key: self.server.kv.get(key) for key in json.loads(sent)["keys"]}}]
        elif uploaded := re.search(rb'"DEPLOY_ID"[^}]*"text":"(\w+)"', sent):
            self.server.on_upload(uploaded[1].decode())
        body = {
            "success": bool(found),
            "errors": [] if found else [NO_SUCH_WORKER],
            "messages": [],
            "result": found[0] if found else None,
        }
        self.send_response(200 if found else 404)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_POST = do_PUT = respond

    def log_message(self, format: str, *args: object) -> None:
        pass


class Api(ThreadingHTTPServer):
    def __init__(self, on_upload: Callable[[str], object]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.kv: dict[str, str] = {}
        self.on_upload = on_upload


@contextmanager
def mock(on_upload: Callable[[str], object] = lambda _: None) -> Iterator[str]:
    """`on_upload` gets the `DEPLOY_ID` of each Worker that is uploaded."""
    with Api(on_upload) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
