"""The one function through which every model call goes, with the worker's limits and its meter."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace

from temporalio import activity

from redraft.activities.durable import HandOverError, LimitedRetryError, Meter
from redraft.activities.providers import metering, truncation
from redraft.activities.providers.chat.client import ChatClient
from redraft.activities.providers.prompt import Prompt
from redraft.activities.providers.routes import Route, is_local
from redraft.activities.providers.tracing import chat_span
from redraft.activities.providers.turns import Turns
from redraft.activities.providers.wire import Completion, DisconnectedError, Feature, FeatureRefusedError, RejectedError
from redraft.core.errors import InputError
from redraft.system.settings import Endpoint, Settings

ServeLocal = Callable[[str], tuple[str, str]]
"""Starts a local model, and returns its base URL and its name there."""

LIKELY_BILLED_SECONDS = 10
"""A connection that breaks later than this had a model working on it."""


class Caller:
    """Calls models, within the worker's limits."""

    def __init__(self, settings: Settings, serve_local: ServeLocal | None = None) -> None:
        self._settings = settings
        self._serve_local = serve_local
        self._slots = asyncio.Semaphore(settings.max_calls)
        self._local_turns = Turns(settings.max_local_calls)
        self._client = ChatClient(settings)
        self._refused: defaultdict[str, set[Feature]] = defaultdict(set)
        self._without_probabilities: set[str] = set()
        self._omit_cached_tokens: set[str] = set()

    async def call(self, route: Route, prompt: Prompt, meter: Meter) -> str:
        """The text of `complete`."""
        return (await self.complete(route, prompt, meter)).text

    async def complete(self, route: Route, prompt: Prompt, meter: Meter) -> Completion:
        """One paid call. Its usage goes on the meter, even if the reply then raises `UnusableReplyError`."""
        async with self.turn(route, prompt.stable if prompt.one_token else ""):
            route = await self.started(route)
            with chat_span(self._settings, route, meter):
                completion = await self._send_stepping_down(route, prompt, meter)
                await self._require_whole_prompt(route, prompt, completion, meter)
                if completion.failure:
                    raise completion.failure
                return completion

    def may_give_probabilities(self, route: Route) -> bool:
        return route.name not in self._without_probabilities

    async def first_tokens(self, route: Route, prompt: Prompt, meter: Meter) -> dict[str, float]:
        """The probabilities of the likeliest answers to a prompt for one token. Empty if the server gives none."""
        probabilities = (await self.complete(route, prompt, meter)).probabilities
        if not probabilities:
            self._without_probabilities.add(route.name)
        return probabilities

    @asynccontextmanager
    async def turn(self, route: Route, start: str = "") -> AsyncIterator[None]:
        """Wait until the worker's limits allow one more call to this model. `start` is as for `Turns.take`."""
        async with self._local_turns.take(start) if is_local(route.name) else nullcontext(), self._slots:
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
        await self._client.close()

    async def _send_stepping_down(self, route: Route, prompt: Prompt, meter: Meter) -> Completion:
        """A refusal costs nothing, so the request goes again at once without the feature that was refused."""
        without = set(self._refused[route.name])
        while True:
            try:
                completion = await self._send(route, prompt, without, meter)
            except FeatureRefusedError as refusal:
                without.add(refusal.feature)
            else:
                self._refused[route.name] |= without  # Only an answer proves that these were the cause.
                return completion

    async def _send(self, route: Route, prompt: Prompt, without: set[Feature], meter: Meter) -> Completion:
        meter.begin_call(metering.unanswered(route, prompt))
        started = time.monotonic()
        try:
            async with asyncio.timeout(self._settings.call_seconds):
                completion = await self._client.send(route, prompt, without)
        except RejectedError as rejection:
            meter.in_flight = None
            raise rejection.failure from None
        except DisconnectedError as error:
            if time.monotonic() - started > LIKELY_BILLED_SECONDS:
                raise LimitedRetryError(str(error)) from None
            raise
        except TimeoutError:
            limit = f"{self._settings.call_seconds:g} s (REDRAFT_CALL_SECONDS)"
            raise LimitedRetryError(f"'{route.name}' did not answer within {limit}") from None
        meter.in_flight = None
        meter.usage += metering.answered(route, prompt, completion, time.monotonic() - started)
        return completion

    async def _require_whole_prompt(self, route: Route, prompt: Prompt, completion: Completion, meter: Meter) -> None:
        """Raise if the server cut the prompt. One sign of that is tested with a second call; two are proof."""
        read = truncation.tokens_read(completion)
        is_full = truncation.fills_a_context(prompt, read, any_size=completion.server_cuts_prompts)
        is_low = route.name not in self._omit_cached_tokens and truncation.is_too_few(prompt, read)
        if is_full and is_low:
            raise truncation.cut_error(route, read)
        if not (is_full or is_low):
            return
        probe = await self._send_stepping_down(route, truncation.probe(prompt), meter)
        if not (reread := truncation.tokens_read(probe)):
            return
        if truncation.is_confirmed(prompt, read, reread):
            raise truncation.cut_error(route, read)
        if is_low:
            self._omit_cached_tokens.add(route.name)
