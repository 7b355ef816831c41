"""Enough of Cloudflare's API for a first deploy. It keeps nothing, and refuses all else."""

import json
import re
import threading
from collections.abc import Iterator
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
    def respond(self) -> None:
        self.rfile.read(int(self.headers.get("content-length", 0)))
        line = f"{self.command} {self.path.split('?')[0]}"
        found = [result for route, result in RESULTS.items() if re.fullmatch(route, line)]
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


@contextmanager
def mock() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
