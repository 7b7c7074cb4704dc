"""A stored batch: reading it, carrying on with it, and ending it, from any machine on the cluster."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, TypeVar

from temporalio.client import WorkflowExecution

from redraft.activities.code import Code
from redraft.batches.batching import batch
from redraft.batches.exporting import check_out, deliver, export
from redraft.batches.following import OnProgress
from redraft.batches.setup import BatchSetup, BatchState
from redraft.batches.starting import carry_out
from redraft.batches.stored import StoredBatch, for_each, load_stored
from redraft.client import records
from redraft.client.handle import Handle, Listener, list_executions, quoted
from redraft.client.locks import locked
from redraft.client.starting import recover_code
from redraft.client.watching import wait_for_end
from redraft.client.workers import answering
from redraft.core.batch.result import BatchResult
from redraft.core.errors import InputError
from redraft.core.names import page_prefix, row_prefix
from redraft.history.batch import BatchHistory
from redraft.history.pages import read_page
from redraft.inputs.recipe import split_code
from redraft.runs.refining import default_model, get_ready

R = TypeVar("R")


class RowsHandle(Handle[R]):
    """What batches and calibrations share. They differ in what they make of their rows."""

    @abstractmethod
    def _result(self, state: BatchState) -> R: ...

    async def stored(self) -> StoredBatch:
        if stored := await load_stored(self.session, self.id):
            return stored
        raise self.without_workflow()

    async def read(self) -> R:
        return self._result(await (await self.stored()).state(self.session))

    async def stop(self) -> R:
        if self.execution.close_time:
            raise InputError(f"the {self.kind} '{self.id}' is not running")
        async with answering(self.session, self.execution.task_queue):
            await self.session.client.get_workflow_handle(self.id).signal("stop")
            await wait_for_end(self.session, self.id)
            history = await BatchHistory.read(self.session.client, self.id)
            await for_each(history.cancelled, lambda id: wait_for_end(self.session, id))
        return await self.read()

    async def executions(self) -> list[WorkflowExecution]:
        """With its rows and its pages."""
        prefixes = [row_prefix(self.id), page_prefix(self.id)]
        conditions = [f"WorkflowId = {quoted(self.id)}", *(f"WorkflowId STARTS_WITH {quoted(p)}" for p in prefixes)]
        found = [self._execution] if self._execution else []
        return [*found, *await list_executions(self.session, " OR ".join(conditions))]

    async def _resume_as_stored(
        self, on_progress: OnProgress | None, objects: dict[str, Any]
    ) -> tuple[BatchState, BatchSetup, Code]:
        async with locked(self.id):
            stored = await self.stored()
            if stored.ledger:
                raise self.without_workflow()
            setup, code = stored.setup, Code()
            if setup.context_page:
                setup.context = await read_page(self.session.client, setup.context_page)
            if not setup.task_queue and await stored.has_rows_to_run(self.session):
                code = recover_code(self.id, setup.first_job, **objects)
                await get_ready(setup.strictest_job, code)
            command = self._last_command(stored)
            state = await carry_out(self.session, setup, stored, code, on_progress=on_progress, command=command)
        return state, setup, code

    def _last_command(self, stored: StoredBatch) -> dict[str, Any]:
        """This computer's, unless another has changed the batch since."""
        if stored.ledger:
            return stored.ledger.fact("call") or {}
        command = records.last_command(self.id) or {}
        command.pop("is_unfinished", None)
        return command if command.pop("digest", None) == stored.digest else {}

    def _only_code(self, keywords: dict[str, Any]) -> dict[str, Any]:
        objects, changes = split_code(keywords)
        self._refuse_changes(changes, "repeat its command with the new flags")
        return objects


class BatchHandle(RowsHandle[BatchResult]):
    kind = "batch"

    def _result(self, state: BatchState) -> BatchResult:
        return state.result()

    async def resume(self, listener: Listener | None = None, **keywords: Any) -> BatchResult:
        """Where this computer has the files that the batch was made from, they are read again."""
        out, force = keywords.pop("out", None), keywords.pop("force", False)
        objects = self._only_code(keywords)
        stored = await self.stored()
        command = self._last_command(stored)
        last_out = command.pop("out", None)
        target = Path(out or last_out) if out or last_out else None
        job, rows = command.pop("job", None), command.pop("rows", None)
        model = default_model(command.get("task_queue"))
        has_same_model = command.pop("default_model", model) == model  # Another would make every row new.
        if job and rows and Path(job).exists() and Path(rows).exists() and has_same_model:
            return await batch(job, rows, out=target, force=force, id=self.id, on_progress=listener, **command)
        if target and not out and not target.parent.exists():  # It has moved with the other files.
            target = None
        await check_out(self.session, target, stored.setup, stored, force)
        state, setup, code = await self._resume_as_stored(listener, objects)
        return await deliver(state.result(), setup, code, target, force)

    async def export(self, out: Path, force: bool) -> BatchResult:
        stored = await self.stored()
        await check_out(self.session, out, stored.setup, stored, force)
        result = (await stored.state(self.session)).result()
        await export(result, out, force)
        return result
