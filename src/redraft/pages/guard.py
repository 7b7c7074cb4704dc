"""Who may use the pages: whoever has the secret address, on this computer, and not through another site's page."""

import os
import secrets
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from redraft.system import folders

MAX_BODY_BYTES = 4 * 1024 * 1024
SECRET_BYTES = 24

_LOOPBACK_NAMES = ("127.0.0.1", "localhost")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def own_secret() -> str:
    """The same from one start to the next, so that an open page outlives a restart."""
    path = folders.home() / "serve-secret"
    with suppress(FileNotFoundError):
        if len(secret := path.read_text().strip()) >= SECRET_BYTES:
            return secret
    secret = secrets.token_urlsafe(SECRET_BYTES)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(secret)
    return secret


class Guard:
    """The secret is in the path and not in a cookie, which a browser would send to every port of this computer."""

    def __init__(self, app: ASGIApp, secret: str) -> None:
        self._app = app
        self._secret = secret.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope, Headers(scope=scope))
        await (PlainTextResponse(refusal, 403) if refusal else self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope, headers: Headers) -> str | None:
        host = headers.get("host", "")
        if host.partition(":")[0] not in _LOOPBACK_NAMES:  # Another site can point its own name at this computer.
            return "These pages answer only at 127.0.0.1."
        if not secrets.compare_digest(scope["path"].removeprefix("/").partition("/")[0].encode(), self._secret):
            return "Open the whole address that `redraft serve` printed."
        is_reading = scope["method"] in ("GET", "HEAD")
        follows_a_link = is_reading and headers.get("sec-fetch-dest") == "document"
        is_other_site = headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
        is_other_origin = "origin" in headers and urlsplit(headers["origin"]).netloc != host
        if is_other_origin or (is_other_site and not follows_a_link):
            return "Another site's page may not use these pages."
        length = headers.get("content-length", "")
        is_small_json = (
            headers.get("content-type") == "application/json" and length.isdigit() and int(length) <= MAX_BODY_BYTES
        )
        return None if is_reading or is_small_json else "A decision is JSON, of at most 4 MB."
