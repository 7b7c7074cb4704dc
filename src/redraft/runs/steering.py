"""A person's say in an unfinished run. None of these starts a paid call."""

from typing import Any

from redraft.activities.values import plain
from redraft.client.workers import answering
from redraft.core.drafts import parse_json
from redraft.core.errors import InputError
from redraft.core.steering import Steering
from redraft.history.payloads import pack
from redraft.runs.handle import RunHandle


async def steer(run: RunHandle, feedback: str | None, draft: Any, bar: float | None, max_rounds: int | None) -> None:
    if isinstance(draft, str) and (job := (await run.history()).job) and job.drafts_are_values:
        try:
            draft = parse_json(draft)
        except ValueError as error:
            raise InputError(f"this run's drafts are JSON values, and the replacement is not JSON: {error}") from None
    changes = Steering.parse({"feedback": feedback, "draft": plain(draft), "bar": bar, "max_rounds": max_rounds})
    async with answering(run.session, run.execution.task_queue):
        await run.update("steer", pack(changes))
