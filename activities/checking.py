"""Running a job's checks on a draft."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from redraft.activities.commands import run_command
from redraft.activities.durable import off_the_loop
from redraft.activities.functions import (
    call_function,
    describe_crash,
    facts_of,
    is_fault_list,
    number_and_reason,
    read_faults,
    takes,
)
from redraft.activities.toolkit import Toolkit
from redraft.activities.values import Shape
from redraft.core import screening
from redraft.core.checks.results import found, found_faults, within_limits
from redraft.core.checks.running import run_checks
from redraft.core.drafts import Draft, as_text
from redraft.core.errors import RedraftError
from redraft.core.job import Job, PythonCheck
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
    # A user's pattern may be slow on the shortest draft.
    has_patterns = job.checks.matches or job.checks.forbids or job.checks.json_schema or isinstance(job.output, dict)

    async def run(work: Callable[[], list[CheckResult]]) -> list[CheckResult]:
        return await (asyncio.to_thread(work) if has_patterns else off_the_loop(work, draft))

    if refusal := await run(lambda: _wrong_type(job, draft, kit) or _no_content(job, draft)):
        return within_limits(refusal)
    results = await run(lambda: list(run_checks(job.checks, draft)))
    results += [await _run_python(check, step, kit) for check in job.checks.python]
    for line in job.checks.command:
        results.append(await run_command(line, kit.code.commands[line], as_text(draft), job.checks.seconds))
    return within_limits(results)


def _wrong_type(job: Job, draft: Draft, kit: Toolkit) -> list[CheckResult]:
    """No other check runs then. The closeness is below 0, so that any draft that fits ranks higher."""
    shape = Shape.of(job, kit.code)
    if not job.output or not (faults := shape.faults(draft)):
        return []
    result = found_faults("output", faults, draft, "is not of the right type")
    result.closeness = result.closeness - 1 if shape.is_right_kind(draft, faults) else -1
    return [result]


def _no_content(job: Job, draft: Draft) -> list[CheckResult]:
    # With their own editor and no model judge, users decide what counts as content. So does a schema for a value.
    is_prose = isinstance(draft, str) and not job.functions.editor and job.checks.json_schema is None
    is_empty = (job.has_model_judge or is_prose) and screening.is_contentless(draft)
    return [found("content", 0, "has no content")] if is_empty else []


async def _run_python(check: PythonCheck, step: Step, kit: Toolkit) -> CheckResult:
    name = check.function
    try:
        value = await call_on_draft(name, step, kit, step.job.checks.seconds)
    except Exception as error:
        raise RedraftError(f"the check {name} crashed: {describe_crash(error)}") from None
    if is_fault_list(value):
        return await asyncio.to_thread(lambda: found_faults(name, read_faults(value, f"the check {name}"), step.draft))
    number, reason = number_and_reason(value, f"the check {name}")
    if not 0 <= number <= 1:
        raise RedraftError(f"the check {name} returned {number:g}, which is not from 0 to 1")
    return found(name, min(1, number / check.pass_at), reason or f"fails the check {name}")


async def call_on_draft(name: str, step: Step, kit: Toolkit, seconds: float) -> Any:
    job, shape = step.job, Shape.of(step.job, kit.code)
    draft = shape.typed(step.draft)
    offered = facts_of(step) | {"draft": draft}
    if takes(kit.code, name, "start"):
        offered["start"] = shape.typed(job.start)
    return await call_function(kit.code, name, draft, offered, seconds)
