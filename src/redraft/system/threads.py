"""Event loops on threads of their own, so that redraft works the same in a script, a notebook or an async program."""

import asyncio
import functools
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

from temporalio import workflow
from temporalio.exceptions import ApplicationError

from redraft.core.errors import InputError, RedraftError
from redraft.system import folders

P = ParamSpec("P")
T = TypeVar("T")

CTRL_C_SECONDS = 0.2
"""On Windows before Python 3.14, Ctrl-C does not interrupt a wait, so each wait is short."""

_caller_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("caller_loop", default=None)
_loops: dict[str, asyncio.AbstractEventLoop] = {}
_lock = threading.Lock()
_owner: int | None = None
"""The process that started the loops."""


def engine_loop() -> asyncio.AbstractEventLoop:
    """Where the client and the hosted worker live, from one call to the next."""
    return _loop("redraft-engine")


def code_loop() -> asyncio.AbstractEventLoop:
    """Where users' coroutines run: their own loop if they have one, and never where they could block heartbeats."""
    return _caller_loop.get() or _loop("redraft-code")


def blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if threading.current_thread().name == "redraft-engine":
            raise RuntimeError("redraft cannot be called from its own callbacks: hand the call to another thread")
        future = _submit(function, *args, **kwargs)
        try:
            while not wait([future], CTRL_C_SECONDS).done:
                pass
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C. The run itself stays open.

    return call


def awaitable(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    @functools.wraps(function)
    async def call(*args: P.args, **kwargs: P.kwargs) -> T:
        token = _caller_loop.set(asyncio.get_running_loop())
        try:
            return await asyncio.wrap_future(_submit(function, *args, **kwargs))
        finally:
            _caller_loop.reset(token)

    return call


def _submit(function: Callable[P, Coroutine[Any, Any, T]], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
    if workflow.in_workflow():  # Every replay would start another run, and pay for it.
        raise ApplicationError("in a workflow, use `await redraft.refine_as_child(job)`", non_retryable=True)
    if is_forked():
        raise RedraftError(
            "this process was forked from one that had used redraft, and Temporal's threads do not survive a fork. "
            "Use multiprocessing's start method 'spawn', or run side by side with `redraft.aio` or `redraft.batch`"
        )
    return asyncio.run_coroutine_threadsafe(_explaining_full_disk(function, *args, **kwargs), engine_loop())


async def _explaining_full_disk(function: Callable[P, Coroutine[Any, Any, T]], *args: P.args, **kwargs: P.kwargs) -> T:
    """A full disk shows as an error of a file, of SQLite or of the embedded server, and few of those name it."""
    try:
        return await function(*args, **kwargs)
    except InputError:
        raise
    except Exception:
        folders.check_space()
        raise


def is_forked() -> bool:
    return _owner not in (None, os.getpid())


def _loop(name: str) -> asyncio.AbstractEventLoop:
    global _owner
    with _lock:
        if name not in _loops:
            _owner = os.getpid()
            _loops[name] = asyncio.new_event_loop()
            threading.Thread(target=_loops[name].run_forever, name=name, daemon=True).start()
        return _loops[name]
