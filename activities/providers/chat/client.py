"""Sending a request over HTTP."""

from collections.abc import Set

from pydantic_core import to_json

from redraft.activities.durable import OutageError
from redraft.activities.providers.chat.connections import Connections
from redraft.activities.providers.chat.reply import read_reply
from redraft.activities.providers.chat.request import build_request
from redraft.activities.providers.prompt import Prompt
from redraft.activities.providers.routes import Route
from redraft.activities.providers.wire import Completion, DisconnectedError, Feature, RejectedError
from redraft.system.settings import Settings


class ChatClient:
    """Sends each request once. It has no retries, limits or meter."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._endpoints: dict[tuple[str, str], Connections] = {}

    async def send(self, route: Route, prompt: Prompt, without: Set[Feature]) -> Completion:
        """Raises `RejectedError` if the request cost nothing. After any other error, it may have been billed."""
        import httpx2
        import openai

        request = build_request(route, prompt, without)
        if (key := (route.endpoint.url, route.key_variable)) not in self._endpoints:
            self._endpoints[key] = Connections(route)
        try:
            response = await self._endpoints[key].post(to_json(request.body))
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            cause = str(error.__cause__ or "") or str(error)
            said = f"no answer from '{route.name}' at {error.request.url.netloc.decode()}: {cause}"
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                raise RejectedError(OutageError(said)) from None
            raise DisconnectedError(said) from None
        # Keys go first, before anything can cut one in two.
        text = self._settings.without_keys(response.content.decode("utf-8-sig", "replace"))
        return read_reply(request, response.status_code, text, response.headers)

    async def close(self) -> None:
        while self._endpoints:
            await self._endpoints.popitem()[1].close()
