"""Running the loop as a child: of a user's workflow, a batch or a race."""

import os
from collections.abc import Mapping
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError, ChildWorkflowError

from redraft.core import versions
from redraft.core.errors import InputError
from redraft.core.job import Job
from redraft.core.result import Result
from redraft.core.template import JobTemplate
from redraft.history.payloads import pack, pack_data
from redraft.workflows import display
from redraft.workflows.calls import TASK_TIMEOUT, StepFailedError, call_activity
from redraft.workflows.guards import refusing

Child = workflow.ChildWorkflowHandle[Any, Any]


async def refine_as_child(
    job: Job | Mapping[str, Any] | str | os.PathLike[str],
    *,
    variables: Mapping[str, object] | None = None,
    id: str | None = None,
    task_queue: str | None = None,
) -> Result[Any]:
    """Run the loop from your own workflow. Every exit, `error` too, comes back as a result.

    Args:
        job: A `Job`, the same as a dict, or the name of a job file that the worker was given.
        variables: Values for `{{ name }}` in the job.
        id: The run's ID.
        task_queue: Where the run goes. Default: your workflow's own queue.
    """
    values = None if variables is None else {name: str(value) for name, value in variables.items()}
    with refusing("InvalidJob"):
        if isinstance(job, str | os.PathLike):
            filled = (await _job_file(os.fspath(job), task_queue)).job(values or {})
        else:
            filled = JobTemplate.of(job).job(values)
    return await result_of(await start_child(filled, new_run(filled), id=id, task_queue=task_queue))


def new_run(job: Job, **state: Any) -> list[RawValue | None]:
    """The arguments of `Refine` for a job that has been filled in and validated."""
    return [pack(job), pack_data({"rules": versions.CURRENT} | state)]


async def start_child(job: Job, arguments: list[RawValue | None], **options: Any) -> Child:
    summary = display.as_markdown(display.title(job))
    return await workflow.start_child_workflow(
        "Refine", args=arguments, task_timeout=TASK_TIMEOUT, static_summary=summary, **options
    )


async def result_of(child: Child) -> Result[Any]:
    return Result.load(await ending_of(child))


async def ending_of(child: Child) -> Any:
    """The result as plain data. Raises `ChildWorkflowError` only if the run was ended from outside, with none."""
    try:
        return await child
    except ChildWorkflowError as error:
        if isinstance(error.cause, ApplicationError) and error.cause.type == "RefineError":
            return error.cause.details[0]
        raise


async def _job_file(name: str, task_queue: str | None) -> JobTemplate:
    try:
        return await call_activity("read_job", pack_data(name), JobTemplate, "job file", task_queue)
    except StepFailedError as error:
        raise InputError(str(error)) from None
