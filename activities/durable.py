"""What makes a paid step safe to retry: heartbeats, a running total, and a bound on provider failures."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

from pydantic import BaseModel, Field
from temporalio import activity
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError

from redraft.core.drafts import Draft, clip, size
from redraft.core.errors import RedraftError
from redraft.core.schema import Record
from redraft.core.usage import Usage
from redraft.history.events import PASSING_FAULTS
from redraft.history.payloads import pack
from redraft.system.settings import Settings

log = logging.getLogger("redraft.worker")

T = TypeVar("T")

LONG_BYTES = 4096
BEATS_PER_TIMEOUT = 4
LINGER_SECONDS = 30
MAX_BACKOFF_SECONDS = 30
MAX_LIMITED_TRIES = 5
MAX_UNCLAIMED_SECONDS = 5
MAX_RESULT_BYTES = 1900 * 1024
"""Temporal would retry a step whose result is over 2 MiB for ever."""


class OutageError(Exception):
    """A failure that should pass and cost nothing. It is retried for as long as the settings allow."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class LimitedRetryError(OutageError):
    """A failure that may have been billed, or may never pass. It is retried only a few times."""


class HandOverError(Exception):
    """This worker will not do the step. That is no failure of the step's, so it is not counted."""


class UnclaimedError(HandOverError):
    """The step's run shares this worker's queue, but nobody has asked to go on with it."""


class Meter(Record):
    """A step's running total. Retried attempts leave no events, so it travels in the heartbeat."""

    usage: Usage = Field(default_factory=Usage)
    in_flight: Usage | None = None
    """What to count if the call under way never reports."""
    attempt: int = 0
    """The last attempt that was heard from."""
    silent_attempts: int = 0
    """Those that died before their first heartbeat. Each is taken to have made the call that the next one makes."""
    failures: int = 0
    limited_tries: int = 0
    waited: float = 0

    def begin_attempt(self, attempt: int) -> None:
        self.write_off()
        self.silent_attempts += max(0, attempt - self.attempt - 1)
        self.attempt = attempt

    def begin_call(self, estimate: Usage) -> None:
        """A paid call is about to be sent."""
        for _ in range(self.silent_attempts):
            self.usage += estimate
        self.silent_attempts = 0
        self.in_flight = estimate

    def write_off(self) -> None:
        self.usage += self.in_flight or Usage()
        self.in_flight = None


Work = Callable[[Meter], Awaitable[BaseModel]]


class Durable:
    """Runs the work of activities.

    Temporal retries without limit, because a worker's death must not use up attempts; provider failures are counted
    here. Work also outlives its attempt for a while: when a busy or restarted server times out an attempt that is
    alive, the retry joins the call under way instead of paying for it again.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._running: dict[tuple[str | None, str], tuple[asyncio.Task[RawValue], Meter]] = {}
        self._expiries: dict[tuple[str | None, str], asyncio.TimerHandle] = {}

    async def run(self, work: Work) -> RawValue:
        info = activity.info()
        key = (info.workflow_run_id, info.activity_id)
        if key not in self._running:
            meter = Meter.load(info.heartbeat_details[0]) if info.heartbeat_details else Meter()
            meter.begin_attempt(info.attempt)
            self._running[key] = asyncio.create_task(self._finish(work, meter)), meter
        if expiry := self._expiries.pop(key, None):
            expiry.cancel()
        task, meter = self._running[key]
        meter.attempt = info.attempt
        beat = info.heartbeat_timeout and info.heartbeat_timeout.total_seconds() / BEATS_PER_TIMEOUT
        try:
            # No heartbeat at the start: it is a database write, which a quick step does not need.
            while not (await asyncio.wait([task], timeout=beat or None))[0]:
                activity.heartbeat(pack(meter))
            return task.result()
        except ApplicationError:
            activity.heartbeat(pack(meter))
            self._forget(key)
            raise
        except asyncio.CancelledError:
            if not await _retry_is_coming():
                self._forget(key)
            raise
        finally:
            if key in self._running and key not in self._expiries:
                self._expiries[key] = asyncio.get_running_loop().call_later(LINGER_SECONDS, self._forget, key)

    def abandon(self) -> None:
        """Cancel all work under way. Its steps are retried by the next worker."""
        for key in list(self._running):
            self._forget(key)

    def _forget(self, key: tuple[str | None, str]) -> None:
        self._expiries.pop(key, None)
        if running := self._running.pop(key, None):
            running[0].cancel()

    async def _finish(self, work: Work, meter: Meter) -> RawValue:
        """The work's result or its failure, with no key in either."""
        started = time.monotonic()
        try:
            raw = pack(await work(meter))
            if (count := len(raw.payload.data)) > MAX_RESULT_BYTES:
                raise RedraftError(f"the step's result is {count // 1024:,} KB, which is more than Temporal can store")
        except Exception as error:
            if not isinstance(error, LimitedRetryError | HandOverError):
                meter.waited += time.monotonic() - started
            meter.write_off()
            raise self._failure(error, meter) from None  # A chained cause would enter history unredacted.
        if self._settings.keys:
            raw.payload.data = self._settings.without_keys(raw.payload.data.decode()).encode()
        return raw

    def _failure(self, error: Exception, meter: Meter) -> ApplicationError:
        if isinstance(error, UnclaimedError):
            delay = timedelta(seconds=min(meter.attempt, MAX_UNCLAIMED_SECONDS))
            return ApplicationError(str(error), type="Unclaimed", next_retry_delay=delay)
        if isinstance(error, RPCError) and error.status in PASSING_FAULTS:
            return ApplicationError(f"Temporal did not answer: {error}", type="HandOver")
        if isinstance(error, HandOverError):
            return ApplicationError(str(error), type="HandOver")
        is_ours = isinstance(error, RedraftError | OutageError)
        message = clip(self._settings.redact(str(error) if is_ours else f"{type(error).__name__}: {error}"), 2000)
        if isinstance(error, OutageError):
            backoff = min(0.5 * 2 ** min(meter.failures, 10), MAX_BACKOFF_SECONDS) * random.uniform(0.8, 1.2)
            wait = max(error.wait, backoff)
            meter.failures += 1
            meter.limited_tries += isinstance(error, LimitedRetryError)
            meter.waited += wait
            if meter.waited <= self._settings.retry_seconds and meter.limited_tries < MAX_LIMITED_TRIES:
                log.warning("%s: retrying in %.0f s: %s", activity.info().workflow_id, wait, message)
                return ApplicationError(message, type="Retrying", next_retry_delay=timedelta(seconds=wait))
            asked = f"; it asked for a wait of {error.wait:.0f} s" if error.wait else ""
            message += f" (gave up after try {meter.failures}{asked})"
        log.debug("%s: failed: %s", activity.info().workflow_id, message)
        return ApplicationError(message, pack(meter.usage), type="StepFailed", non_retryable=True)


async def off_the_loop(work: Callable[[], T], *drafts: Draft) -> T:
    """Work on long drafts goes to a thread, so that heartbeats go on. For short ones, the thread would cost more."""
    is_long = any(size(draft) > LONG_BYTES for draft in drafts)
    return await asyncio.to_thread(work) if is_long else work()


async def _retry_is_coming() -> bool:
    """Whether the attempt was cancelled only because the server gave up on it, while the run still wants its work."""
    details = activity.cancellation_details()
    if not details or not (details.timed_out or details.not_found):
        return False
    info = activity.info()
    with suppress(RPCError):
        run = activity.client().get_workflow_handle(info.workflow_id or "", run_id=info.workflow_run_id)
        return (await run.describe(rpc_timeout=timedelta(seconds=2))).close_time is None
    return True
