"""The SDK's clients for one endpoint: their URL, headers and proxy."""

import ipaddress
import os
import re
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from redraft.activities.providers.routes import Route
from redraft.activities.providers.wire import RejectedError
from redraft.core.errors import RedraftError

if TYPE_CHECKING:
    import ssl

    import httpx2
    import openai

CALLS_PER_CLIENT = 16
"""A client looks through all of its connections twice a call, so several small ones cost less than one large one."""
CONNECT_SECONDS = 10


class Connections:
    def __init__(self, route: Route) -> None:
        self._route = route
        base = urlsplit(route.endpoint.url)
        # The SDK would put the path after a query, such as Azure's `?api-version=`.
        self._url = base._replace(path=f"{base.path.rstrip('/')}/chat/completions").geturl()
        self._is_loopback = _is_loopback(base.hostname or "")
        self._clients: list[openai.AsyncOpenAI] = []
        self._free: list[openai.AsyncOpenAI] = []
        """Each client, once for every further call that it may take."""

    async def post(self, content: bytes) -> "httpx2.Response":
        import httpx2

        if not self._free:
            self._clients.append(self._new_client())
            self._free = [self._clients[-1] for _ in range(CALLS_PER_CLIENT)]
        client = self._free.pop()
        try:
            # `post` skips the SDK's typed layers, which are slow and hide the replies that break the API.
            return await client.post(self._url, content=content, cast_to=httpx2.Response)
        finally:
            self._free.append(client)

    async def close(self) -> None:
        for client in self._clients:
            await client.close()

    def _new_client(self) -> "openai.AsyncOpenAI":
        import openai

        route = self._route
        secret = route.endpoint.key.get_secret_value() if route.endpoint.key else "none"  # The SDK demands one.
        if not (secret.isascii() and secret.isprintable()):
            raise RejectedError(RedraftError(f"{route.key_variable} holds a character that cannot be part of a key"))
        try:
            http_client = openai.DefaultAsyncHttpxClient(verify=_tls_context(), trust_env=not self._is_loopback)
        except ValueError:  # Its message can hold the proxy's user name.
            advice = "HTTP_PROXY, HTTPS_PROXY and ALL_PROXY must start with http://, https:// or socks5://"
            raise RejectedError(RedraftError(f"the proxy cannot be used: {advice}")) from None
        return openai.AsyncOpenAI(
            base_url=route.endpoint.url,
            api_key=secret,
            default_headers=_headers(route, secret),
            max_retries=0,
            timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
            http_client=http_client,
        )


def _headers(route: Route, secret: str) -> dict[str, Any]:
    import openai

    # Each header is checked by three layers on every call, and these only describe this computer.
    telemetry = ("Lang", "Package-Version", "OS", "Arch", "Runtime", "Runtime-Version", "Async")
    headers: dict[str, Any] = {f"X-Stainless-{name}": openai.omit for name in telemetry}
    if route.is_default:
        return headers
    # The SDK adds headers from OPENAI_ variables to every client, but those are for one endpoint only.
    custom = re.findall(r"(?m)^\s*([^:\s]+)\s*:", os.environ.get("OPENAI_CUSTOM_HEADERS", ""))
    headers |= dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *custom], openai.omit)
    return headers | {"Authorization": f"Bearer {secret}"}


@cache
def _tls_context() -> "ssl.SSLContext":
    """Shared, since loading the certificates takes as long as thirty calls."""
    import httpx2

    return httpx2.create_ssl_context()


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
