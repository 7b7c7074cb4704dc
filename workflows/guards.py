"""What all our workflows do with bad input and with cancellation."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from temporalio import workflow
from temporalio.exceptions import ApplicationError

from redraft.core.errors import InputError
from redraft.core.schema import Input

I = TypeVar("I", bound=Input)  # noqa: E741


@contextmanager
def refusing(kind: str) -> Iterator[None]:
    """Temporal would retry any other exception for ever."""
    try:
        yield
    except InputError as error:
        raise ApplicationError(str(error), type=kind, non_retryable=True) from None


def validated(kind: type[I], data: Any) -> I:
    """A workflow's input. What was accepted when the workflow began stays accepted under stricter rules."""
    try:
        return kind.parse(data)
    except InputError:
        if workflow.patched("input-refused"):  # False only in the replay of a history that went on.
            raise
        return kind.load(data)


async def is_cancelled_before(condition: Callable[[], bool], timeout: float | None = None, summary: str = "") -> bool:
    """Wait for the condition. A cancellation ends the wait, and leaves the workflow free to end with a result."""
    try:
        await workflow.wait_condition(condition, timeout=timeout, timeout_summary=summary)
    except asyncio.CancelledError:
        if workflow.cancellation_reason() is None:  # The worker is only evicting the workflow from its cache.
            raise
        return True
    return False
