"""The one function through which every model call goes."""

import asyncio
import json
import os
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from temporalio import activity

from redraft.activities.durable import HandOverError, LimitedRetryError, Meter, OutageError
from redraft.activities.providers import responses
from redraft.activities.providers.prompt import Prompt
from redraft.activities.providers.routes import Route, is_local
from redraft.activities.providers.tracing import chat_span
from redraft.core.drafts import clip
from redraft.core.errors import InputError, RedraftError, UnusableReplyError
from redraft.core.usage import Usage
from redraft.system.settings import OPENAI_URL, Endpoint, Settings

if TYPE_CHECKING:
    import openai

ServeLocal = Callable[[str], tuple[str, str]]
"""Starts a local model, and returns its base URL and its name there."""

FORMATS = ("json_schema", "json_object", None)
"""Ways to ask for JSON, best first."""
LIKELY_BILLED_SECONDS = 10
"""A connection that breaks later than this had a model working on it."""
_BILLS_CACHE_WRITES = re.compile(r"gpt-(5\.[6-9]|[6-9])")


class Caller:
    """Calls models, within the worker's limits."""

    def __init__(self, settings: Settings, serve_local: ServeLocal | None = None) -> None:
        self._settings = settings
        self._serve_local = serve_local
        self._slots = asyncio.Semaphore(settings.max_calls)
        self._local_slots = asyncio.Semaphore(settings.max_local_calls)
        self._clients: dict[tuple[str, str], openai.AsyncOpenAI] = {}
        self._refused: set[tuple[str, bool, str | None]] = set()

    async def call(self, route: Route, prompt: Prompt, meter: Meter) -> str:
        """One paid call. Its usage goes on the meter, even if the reply then raises `UnusableReplyError`."""
        async with self.turn(route):
            route = await self.started(route)
            while True:
                usable = (form for form in FORMATS if (route.name, prompt.strict, form) not in self._refused)
                form = next(usable) if prompt.schema else None
                try:
                    return await self._send(route, prompt, form, meter)
                except responses.FormatRefusedError:  # It cost nothing, so step down at once.
                    if form is None:
                        raise
                    self._refused.add((route.name, prompt.strict, form))

    @asynccontextmanager
    async def turn(self, route: Route) -> AsyncIterator[None]:
        """Wait until the worker's limits allow one more call to this model."""
        async with self._local_slots if is_local(route.name) else nullcontext(), self._slots:
            if activity.is_worker_shutdown():
                raise HandOverError("the worker is stopping, so another will make the call")
            yield

    async def started(self, route: Route) -> Route:
        """The route with its address. A local model is downloaded and started first, if need be."""
        if not is_local(route.name):
            return route
        if self._serve_local is None:
            raise InputError(f"this worker cannot serve '{route.name}': use `redraft worker`, or another model")
        url, model = await asyncio.to_thread(self._serve_local, route.name)
        return replace(route, model=model, endpoint=Endpoint(url=url, small=True))

    async def close(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].close()

    async def _send(self, route: Route, prompt: Prompt, form: str | None, meter: Meter) -> str:
        prompt = prompt if form == "json_schema" else prompt.spelling_out_schema()
        text = prompt.text
        with chat_span(self._settings, route, meter):
            body = await self._post(route, _request(route, prompt, form), len(text), meter)
            usage = responses.reported_usage(route, body)
            choice = body["choices"][0] if body.get("choices") and isinstance(body["choices"], list) else None
            choice = choice if isinstance(choice, dict) and isinstance(choice.get("message"), dict) else {}
            if usage or choice:
                meter.usage += usage or responses.estimated_usage(route, len(text), len(str(choice["message"])))
            if (error := body.get("error") or choice.get("error")) or not choice:
                empty = LimitedRetryError(f"'{route.name}' answered with no message: {clip(str(body), 200)}")
                failure = responses.failure(route, responses.embedded_status(error), error, {}) if error else empty
                # A retry leaves no event, so a failure that was billed is asked again instead: then it is in history.
                raise UnusableReplyError(str(failure)) if usage and isinstance(failure, OutageError) else failure
            responses.check_prompt_was_read(route, text, usage.input_tokens if usage else 0)
            return responses.content_of(choice, text, wants_json=prompt.schema is not None)

    async def _post(self, route: Route, request: dict[str, Any], chars: int, meter: Meter) -> dict[str, Any]:
        import httpx2
        import openai

        meter.begin_call(responses.estimated_usage(route, chars))
        client, started = self._client(route), time.monotonic()
        try:
            async with asyncio.timeout(self._settings.call_seconds):  # The client's own limit is for each read.
                # `post` skips the SDK's typed layers, which are slow and hide the replies that break the API.
                raw = await client.post("/chat/completions", body=request, cast_to=bytes)
        except openai.APIStatusError as error:
            meter.in_flight = None
            said: Any = self._settings.without_keys(error.response.text)  # Before anything cuts a key in two.
            with suppress(ValueError):
                said = json.loads(said)
            raise responses.failure(route, error.status_code, said, error.response.headers) from None
        except openai.APIConnectionError as error:
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
                meter.in_flight = None
            kind = (
                LimitedRetryError
                if meter.in_flight and time.monotonic() - started > LIKELY_BILLED_SECONDS
                else OutageError
            )
            cause = str(error.__cause__ or "") or str(error)
            raise kind(f"no answer from '{route.name}' at {error.request.url.netloc.decode()}: {cause}") from None
        except TimeoutError:
            limit = f"{self._settings.call_seconds:g} s (REDRAFT_CALL_SECONDS)"
            raise LimitedRetryError(f"'{route.name}' did not answer within {limit}") from None
        text = self._settings.without_keys(raw.decode("utf-8-sig", "replace"))
        try:
            body = {**json.loads(text)}
        except (ValueError, TypeError):
            start = clip(" ".join(text[:1000].split()), 200)
            raise LimitedRetryError(
                f"'{route.name}' did not answer in JSON; check the endpoint's URL: {start}"
            ) from None
        meter.in_flight = None
        meter.usage += Usage(seconds=round(time.monotonic() - started, 4))
        return body

    def _client(self, route: Route) -> "openai.AsyncOpenAI":
        import openai

        if (key := (route.endpoint.url, route.key_variable)) not in self._clients:
            secret = route.endpoint.key.get_secret_value() if route.endpoint.key else "none"  # The SDK demands one.
            if not (secret.isascii() and secret.isprintable()):
                raise RedraftError(f"{route.key_variable} holds a character that cannot be part of a key")
            # The SDK adds headers from OPENAI_ variables to every client, but those are for one endpoint only.
            custom = re.findall(r"(?m)^\s*([^:\s]+)\s*:", os.environ.get("OPENAI_CUSTOM_HEADERS", ""))
            headers: dict[str, Any] = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *custom], openai.omit)
            self._clients[key] = openai.AsyncOpenAI(
                base_url=route.endpoint.url,
                api_key=secret,
                default_headers=None if route.is_default else headers | {"Authorization": f"Bearer {secret}"},
                max_retries=0,
                timeout=openai.Timeout(None, connect=10),
            )
        return self._clients[key]


def _request(route: Route, prompt: Prompt, form: str | None) -> dict[str, Any]:
    request: dict[str, Any] = {"model": route.model, **prompt.params}
    content: Any = f"{prompt.stable}\n\n{prompt.fresh}".strip()
    if route.endpoint.url == OPENAI_URL and _BILLS_CACHE_WRITES.match(route.model) and prompt.stable and prompt.fresh:
        # By default these models cache through to the last word, at a surcharge, and the draft never repeats.
        explicit = {"mode": "explicit"}
        request["prompt_cache_options"] = explicit
        content = [
            {"type": "text", "text": prompt.stable, "prompt_cache_breakpoint": explicit},
            {"type": "text", "text": f"\n\n{prompt.fresh}"},
        ]
    request["messages"] = [{"role": "system", "content": prompt.system}] if prompt.system else []
    for question, answer in prompt.examples:
        request["messages"] += [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
    request["messages"].append({"role": "user", "content": content})
    if form == "json_schema":
        request["response_format"] = {
            "type": form,
            form: {"name": "reply", "strict": prompt.strict, "schema": prompt.schema},
        }
    elif form:
        request["response_format"] = {"type": form}
    return request
