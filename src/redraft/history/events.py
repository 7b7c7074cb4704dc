"""Fetching a workflow's events, and the base of the classes that make sense of them."""

from collections.abc import AsyncIterator
from typing import Any, Self

from temporalio.api.common.v1 import Payload
from temporalio.api.failure.v1 import Failure
from temporalio.api.history.v1 import HistoryEvent
from temporalio.client import Client, WorkflowExecutionDescription
from temporalio.converter import (
    ActivitySerializationContext,
    DataConverter,
    SerializationContext,
    WorkflowSerializationContext,
)
from temporalio.service import RPCError, RPCStatusCode

from redraft.history.payloads import decode

PASSING_FAULTS = (
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.UNKNOWN,
    RPCStatusCode.RESOURCE_EXHAUSTED,
)


class History:
    """Work as its events tell it. Reading needs no worker, and passes over events that it does not know."""

    def __init__(self, id: str, converter: DataConverter = DataConverter.default, namespace: str = "default") -> None:
        self.id = id
        self._converter = converter
        self._namespace = namespace
        self._workflow_id = id
        """Of the events being read. A run that began as a copy has the events of its original too."""
        self._workflow_type = ""
        self._activities: dict[int, Any] = {}

    @classmethod
    def on(cls, client: Client, id: str) -> Self:
        return cls(id, client.data_converter, client.namespace)

    @classmethod
    async def read(cls, client: Client, id: str) -> Self:
        history = cls.on(client, id)
        async for event in events_of(client, id):
            await history.add(event)
        return history

    async def add(self, event: HistoryEvent) -> None:
        field = event.WhichOneof("attributes") or ""
        kind = field.removesuffix("_event_attributes")
        facts: Any = getattr(event, field, None)
        if kind == "workflow_execution_started":
            self._workflow_id = facts.workflow_id or self.id
            self._workflow_type = facts.workflow_type.name
            self._activities.clear()
        elif kind == "activity_task_scheduled":
            self._activities[event.event_id] = facts
        await self._take(kind, facts, event)

    async def _take(self, kind: str, facts: Any, event: HistoryEvent) -> None:
        """Take in one event. `facts` are its attributes."""

    async def _value(self, payload: Payload, workflow_id: str | None = None) -> Any:
        """A payload of this workflow, or of its child with this ID."""
        return await decode(self._converter_for(workflow_id or self._workflow_id), payload)

    async def _arguments(self, started: Any) -> list[Any]:
        return [await self._value(payload) for payload in started.input.payloads]

    async def _message(self, failure: Failure) -> str:
        copy = Failure()
        copy.CopyFrom(failure)  # Decoding changes it in place.
        error = await self._converter_for(self._workflow_id).decode_failure(copy)
        return str(getattr(error, "message", error))

    def _activity_name(self, scheduled_event_id: int) -> str:
        return str(self._activities[scheduled_event_id].activity_type.name)

    async def _activity_value(self, scheduled_event_id: int, payload: Payload) -> Any:
        scheduled = self._activities[scheduled_event_id]
        context: SerializationContext = ActivitySerializationContext(
            namespace=self._namespace,
            workflow_id=self._workflow_id,
            workflow_type=self._workflow_type,
            activity_id=scheduled.activity_id,
            activity_type=scheduled.activity_type.name,
            activity_task_queue=scheduled.task_queue.name,
            is_local=False,
        )
        return await decode(self._converter.with_context(context), payload)

    def _converter_for(self, workflow_id: str) -> DataConverter:
        return self._converter.with_context(WorkflowSerializationContext(self._namespace, workflow_id))


async def find_execution(client: Client, id: str) -> WorkflowExecutionDescription | None:
    """The latest execution with this ID."""
    try:
        return await client.get_workflow_handle(id).describe()
    except RPCError as error:
        if error.status in (RPCStatusCode.NOT_FOUND, RPCStatusCode.INVALID_ARGUMENT):
            return None
        raise


async def arguments_of(client: Client, id: str, run_id: str | None = None) -> list[Any]:
    """What an execution was started with."""
    started = await anext(client.get_workflow_handle(id, run_id=run_id).fetch_history_events(page_size=1))
    return await History.on(client, id)._arguments(started.workflow_execution_started_event_attributes)


async def events_of(client: Client, id: str, *, follow: bool = False) -> AsyncIterator[HistoryEvent]:
    """The events of the latest execution and of those that it carries on, oldest first. With `follow`, to the end."""
    run_id = None
    while True:
        is_first = run_id is None
        handle = client.get_workflow_handle(id, run_id=run_id)
        async for event in handle.fetch_history_events(wait_new_event=follow):
            if is_first and event.event_id == 1:
                async for earlier in _earlier_events(client, id, event):
                    yield earlier
            yield event
            run_id = event.workflow_execution_continued_as_new_event_attributes.new_execution_run_id
        if not run_id:
            return


async def _earlier_events(client: Client, id: str, started: HistoryEvent) -> AsyncIterator[HistoryEvent]:
    """Whatever is left of them: one may have outlived the cluster's retention, or be in the middle of its deletion.

    That loses little, since each execution was handed the scores and the best draft.
    """
    payloads = started.workflow_execution_started_event_attributes.input.payloads
    state = await History.on(client, id)._value(payloads[1]) if len(payloads) > 1 else None
    executions = []
    try:
        while isinstance(state, dict) and (run_id := state.get("previous_run")):
            id = state.get("previous_id") or id
            _, state, *_ = *await arguments_of(client, id, run_id), None, None
            executions.append(client.get_workflow_handle(id, run_id=run_id))
    except RPCError as error:
        _raise_if_passing(error)
    for execution in reversed(executions):
        try:
            history = await execution.fetch_history()
        except RPCError as error:
            _raise_if_passing(error)
            continue
        for event in history.events:
            yield event


def _raise_if_passing(error: RPCError) -> None:
    """The server is in trouble, and the execution may well be there."""
    if error.status in PASSING_FAULTS:
        raise error
