"""How our workflows call activities, and the time-outs that make a dead worker a short pause."""

from datetime import timedelta
from typing import TypeVar

from pydantic import BaseModel
from temporalio import workflow
from temporalio.common import RawValue, RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

from redraft.core.errors import RedraftError
from redraft.core.usage import Usage
from redraft.history.payloads import pack, unpack

M = TypeVar("M", bound=BaseModel)

HEARTBEAT_TIMEOUT = timedelta(seconds=6)
TASK_TIMEOUT = timedelta(seconds=6)
"""For a workflow task, in case its worker dies holding it."""


class StepFailedError(RedraftError):
    """An activity failed for good."""

    def __init__(self, message: str, usage: Usage) -> None:
        super().__init__(message)
        self.usage = usage


async def call_activity(name: str, request: BaseModel, reply: type[M], summary: str) -> M:
    try:
        raw = await workflow.execute_activity(
            f"redraft.{name}",
            pack(request),
            result_type=RawValue,
            summary=summary,
            # No time-out covers the wait for a worker. The activity limits its own time and its own failures, and
            # chooses its own back-off, so this policy only governs taking over from a worker that died.
            start_to_close_timeout=timedelta(days=1),
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            retry_policy=RetryPolicy(initial_interval=timedelta(seconds=0.2), backoff_coefficient=1),
        )
    except ActivityError as error:
        if not isinstance(cause := error.cause, ApplicationError):
            raise
        raise StepFailedError(cause.message, Usage.model_validate(cause.details[0] if cause.details else {})) from None
    return unpack(reply, raw)
