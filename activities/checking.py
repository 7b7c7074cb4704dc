"""Running a job's checks on a draft."""

import asyncio
from contextlib import suppress
from copy import deepcopy
from typing import Any

from redraft.activities.commands import run_command
from redraft.activities.functions import call_function, describe_crash, number_and_reason, takes
from redraft.activities.toolkit import Toolkit
from redraft.activities.values import Shape
from redraft.core import screening
from redraft.core.checks.running import found, run_checks
from redraft.core.drafts import Draft, as_text
from redraft.core.errors import RedraftError
from redraft.core.job import PythonCheck
from redraft.core.result import CheckResult
from redraft.core.steps import Step


def validated_record(step: Step, kit: Toolkit) -> Draft:
    """A draft that a person gave as plain data is stored as its type's validators leave it, like any other."""
    if isinstance(step.job.output, str):
        with suppress(RedraftError):  # One that does not fit is there to be edited.
            return Shape.of(step.job, kit.code).checked(step.draft)
    return step.draft


async def check_draft(step: Step, kit: Toolkit) -> list[CheckResult]:
    job, draft = step.job, step.draft
    if job.output and (problem := Shape.of(job, kit.code).problem(draft)):
        return [found("output", 0, f"is not of the right type: {problem}")]
    # With their own editor and no model judge, users decide what counts as content. So does a schema for a value.
    is_prose = isinstance(draft, str) and not job.functions.editor and job.checks.json_schema is None
    if (job.has_model_judge or is_prose) and screening.is_contentless(draft):
        return [found("content", 0, "has no content")]
    built_in = run_checks(job.checks, draft)
    may_be_slow = job.checks.matches or job.checks.json_schema is not None
    results = await asyncio.to_thread(lambda: list(built_in)) if may_be_slow else list(built_in)
    results += [await _run_python(check, step, kit) for check in job.checks.python]
    for line in job.checks.command:
        results.append(await run_command(line, kit.code.commands[line], as_text(draft), job.checks.seconds))
    return results


async def _run_python(check: PythonCheck, step: Step, kit: Toolkit) -> CheckResult:
    name = check.function
    try:
        value = await call_on_draft(name, step, kit, step.job.checks.seconds)
    except Exception as error:
        raise RedraftError(f"the check {name} crashed: {describe_crash(error)}") from None
    number, reason = number_and_reason(value, f"the check {name}")
    if not 0 <= number <= 1:
        raise RedraftError(f"the check {name} returned {number:g}, which is not from 0 to 1")
    return found(name, min(1, number / check.pass_at), reason or f"fails the check {name}")


async def call_on_draft(name: str, step: Step, kit: Toolkit, seconds: float) -> Any:
    job, shape = step.job, Shape.of(step.job, kit.code)
    draft = shape.typed(step.draft)
    offered = {"draft": draft, "task": job.task, "round": step.round, "variables": job.variables}
    if takes(kit.code, name, "start"):
        # An original that does not fit the type, which may be why it is being edited, stays plain JSON.
        fits = job.start is not None and not shape.problem(job.start)
        offered["start"] = shape.typed(job.start) if fits else deepcopy(job.start)
    return await call_function(kit.code, name, draft, offered, seconds)
