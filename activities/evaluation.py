"""Evaluating a draft: the checks, and then one reading by the judge."""

import asyncio
from contextlib import suppress
from copy import deepcopy
from typing import Any

from redraft.activities import prompts, small_prompts
from redraft.activities.commands import run_command
from redraft.activities.durable import LimitedRetryError, off_the_loop
from redraft.activities.functions import call_function, describe_crash, number_and_reason, takes
from redraft.activities.providers.routes import route_to
from redraft.activities.toolkit import Toolkit
from redraft.activities.values import Shape
from redraft.core import screening
from redraft.core.checks.running import found, run_checks
from redraft.core.drafts import Draft, as_text, clip
from redraft.core.errors import RedraftError, UnusableReplyError
from redraft.core.job import PythonCheck
from redraft.core.replies import read_vote
from redraft.core.result import CheckResult
from redraft.core.steps import Outcome, Step, Vote


async def evaluate_draft(step: Step, kit: Toolkit) -> Outcome:
    outcome = Outcome()
    if step.run_checks:
        if (record := _validated_record(step, kit)) != step.draft:
            step.draft = outcome.draft = record
        outcome.checks = await _check(step, kit)
        if not all(check.passed for check in outcome.checks):
            return outcome
        # A job whose own words look like remarks is about such things, and its drafts may need them.
        own_words = [step.job.task, *(criterion.text for criterion in step.job.criteria)]
        is_suspect = step.job.has_model_judge and screening.has_remarks(step.draft)
        outcome.has_remarks = is_suspect and not screening.has_remarks(own_words)
    if step.job.functions.judge:
        outcome.number, reason = await _ask_function(step.job.functions.judge, step, kit)
        outcome.vote = Vote(feedback=clip(reason, 2000))
    elif step.criteria:
        try:
            outcome.vote = await _ask_model(step, kit)
        except UnusableReplyError as error:  # Caught here, so that the checks need not run again.
            outcome.reject(error)
    return outcome


def _validated_record(step: Step, kit: Toolkit) -> Draft:
    """A draft that a person gave as plain data is stored as its type's validators leave it, like any other."""
    if isinstance(step.job.output, str):
        with suppress(RedraftError):  # One that does not fit is there to be edited.
            return Shape.of(step.job, kit.code).checked(step.draft)
    return step.draft


async def _check(step: Step, kit: Toolkit) -> list[CheckResult]:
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
        value = await _call_on_draft(name, step, kit, step.job.checks.seconds)
    except Exception as error:
        raise RedraftError(f"the check {name} crashed: {describe_crash(error)}") from None
    number, reason = number_and_reason(value, f"the check {name}")
    if not 0 <= number <= 1:
        raise RedraftError(f"the check {name} returned {number:g}, which is not from 0 to 1")
    return found(name, min(1, number / check.pass_at), reason or f"fails the check {name}")


async def _ask_function(name: str, step: Step, kit: Toolkit) -> tuple[float, str]:
    try:
        value = await _call_on_draft(name, step, kit, kit.settings.call_seconds)
    except Exception as error:
        raise LimitedRetryError(f"the judge {name} raised {describe_crash(error)}") from None
    return number_and_reason(value, f"the judge {name}")


async def _call_on_draft(name: str, step: Step, kit: Toolkit, seconds: float) -> Any:
    job, shape = step.job, Shape.of(step.job, kit.code)
    draft = shape.typed(step.draft)
    offered = {"draft": draft, "task": job.task, "round": step.round, "variables": job.variables}
    if takes(kit.code, name, "start"):
        # An original that does not fit the type, which may be why it is being edited, stays plain JSON.
        fits = job.start is not None and not shape.problem(job.start)
        offered["start"] = shape.typed(job.start) if fits else deepcopy(job.start)
    return await call_function(kit.code, name, draft, offered, seconds)


async def _ask_model(step: Step, kit: Toolkit) -> Vote:
    route = route_to(step.job.models.panel[step.seat], kit.settings)
    draft = screening.without_remarks(step.draft) if step.without_remarks else step.draft
    criteria = [criterion for criterion in step.job.criteria if criterion.key in step.criteria]
    changes = await _changes(step, draft)
    if route.endpoint.small:
        changes = changes if small_prompts.needs_changes(step.job.start, draft) else ""
        asked = criteria[0]._replace(key="must" if criteria[0].is_must else "quality")
        reply = await kit.caller.call(route, small_prompts.judge_prompt(step, draft, asked, changes), kit.meter)
        return Vote(marks={criteria[0].key: read_vote(reply, [asked]).marks[asked.key]})
    reply = await kit.caller.call(route, prompts.judge_prompt(step, draft, criteria, changes), kit.meter)
    return read_vote(reply, criteria)


async def _changes(step: Step, draft: Draft) -> str:
    """How the draft differs from the user's original, whose own remarks to the judge are left out."""
    original = step.job.start
    if original in (None, "", step.draft):
        return ""
    return await off_the_loop(
        lambda: prompts.changes_since(screening.without_remarks(original), draft), original, draft
    )
