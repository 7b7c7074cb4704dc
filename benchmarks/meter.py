"""A proxy that records the tokens a real provider reports for every call."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import httpx2


@contextmanager
def metered(upstream: str) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Give a base URL that stands in for `upstream`, and the list that its calls are added to."""
    calls: list[dict[str, Any]] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            response = provider.post("chat/completions", json=request)
            if response.is_success:
                reply = response.json()
                calls.append(
                    {
                        "input": reply["usage"]["prompt_tokens"],
                        "output": reply["usage"]["completion_tokens"],
                        "request": request,
                        "reply": reply["choices"][0]["message"]["content"],
                    }
                )
            self.send_response(response.status_code)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(response.content)))
            self.end_headers()
            self.wfile.write(response.content)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with (
        httpx2.Client(base_url=upstream, timeout=600) as provider,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", calls
        finally:
            server.shutdown()
