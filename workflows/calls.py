"""How our workflows call activities, and the time-outs that make a dead worker a short pause."""

from datetime import timedelta
from typing import TypeVar

from pydantic import BaseModel
from temporalio import workflow
from temporalio.common import RawValue, RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError
from temporalio.worker import (
    Interceptor,
    StartActivityInput,
    WorkflowInboundInterceptor,
    WorkflowInterceptorClassInput,
    WorkflowOutboundInterceptor,
)

from redraft.core.errors import RedraftError
from redraft.core.schema import Record
from redraft.core.usage import Usage
from redraft.history.payloads import pack, unpack
from redraft.system.settings import TAKEOVER_SECONDS

R = TypeVar("R", bound=Record)

ACTIVITY_PREFIX = "redraft."
TASK_TIMEOUT = timedelta(seconds=6)
"""For a workflow task, in case its worker dies holding it."""
# The activity limits its own time and its own failures, and chooses its own back-off, so this policy only governs
# taking over from a worker that died.
_TAKE_OVER = RetryPolicy(initial_interval=timedelta(seconds=0.2), backoff_coefficient=1)


class StepFailedError(RedraftError):
    """An activity failed for good."""

    def __init__(self, message: str, usage: Usage) -> None:
        super().__init__(message)
        self.usage = usage


async def call_activity(
    name: str, request: BaseModel | RawValue, reply: type[R], summary: str, task_queue: str | None = None
) -> R:
    try:
        raw = await workflow.execute_activity(
            ACTIVITY_PREFIX + name,
            request if isinstance(request, RawValue) else pack(request),
            result_type=RawValue,
            summary=summary,
            task_queue=task_queue,
            start_to_close_timeout=timedelta(days=1),  # No time-out covers the wait for a worker.
            heartbeat_timeout=timedelta(seconds=TAKEOVER_SECONDS),
            retry_policy=_TAKE_OVER,
        )
    except ActivityError as error:
        if not isinstance(cause := error.cause, ApplicationError):
            raise
        raise StepFailedError(cause.message, Usage.load(cause.details[0] if cause.details else {})) from None
    return unpack(reply, raw)


class TakeoverTime(Interceptor):
    """Gives our activities a worker's own heartbeat time-out. Replay ignores time-outs, so workers may differ."""

    def __init__(self, timeout: timedelta) -> None:
        class Outbound(WorkflowOutboundInterceptor):
            def start_activity(self, input: StartActivityInput) -> workflow.ActivityHandle[object]:
                if input.activity.startswith(ACTIVITY_PREFIX):
                    input.heartbeat_timeout = timeout
                return super().start_activity(input)

        class Inbound(WorkflowInboundInterceptor):
            def init(self, outbound: WorkflowOutboundInterceptor) -> None:
                super().init(Outbound(outbound))

        self._inbound = Inbound

    def workflow_interceptor_class(self, input: WorkflowInterceptorClassInput) -> type[WorkflowInboundInterceptor]:
        return self._inbound
