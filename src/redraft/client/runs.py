"""Starting runs, and carrying on with them."""

import asyncio
import logging
import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Unpack

from temporalio.client import WorkflowExecutionDescription
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from typing_extensions import TypeVar

from redraft.activities.code import Code
from redraft.activities.routes import is_local
from redraft.activities.toolkit import preflight
from redraft.activities.values import Shape
from redraft.batches import ledger
from redraft.client import records
from redraft.client.history import read_run
from redraft.client.session import Session, get_session, is_hosted, own_settings
from redraft.client.watching import OnRound, delay_of, explaining_delays, watch
from redraft.core.drafts import digest
from redraft.core.errors import InputError
from redraft.core.job import MAX_ROUNDS, Job
from redraft.core.names import ABOUT_MEMO
from redraft.core.result import Result
from redraft.core.schema import Record
from redraft.core.state import State
from redraft.embedded.ollama import ensure_model
from redraft.recipe import JobFields, JobSource, Recipe
from redraft.settings import Settings
from redraft.wire import pack
from redraft.workflows import display
from redraft.workflows.calls import TASK_TIMEOUT

log = logging.getLogger("redraft")

T = TypeVar("T", default=Any)


async def refine(
    job: JobSource | None = None,
    /,
    *,
    output: type[T] | Mapping[str, Any] | None = None,
    variables: Mapping[str, object] | None = None,
    id: str | None = None,
    task_queue: str | None = None,
    on_round: OnRound | None = None,
    **fields: Unpack[JobFields],
) -> Result[T]:
    """Write, score and edit a draft until an exit fires. Every exit, `error` too, comes back as a result.

    Args:
        job: A `Job`, the same as a dict, or the path of a job file. Keywords such as `task=` add to it and beat it.
        output: The type of a draft that is not text, or its JSON Schema.
        variables: Values for `{{ name }}` in the job.
        id: The run's ID. If that run exists, this waits for it instead of paying again.
        task_queue: Hands the work to the standing workers on this queue, instead of doing it in this process.
        on_round: Called with each round as it ends.
    """
    recipe = Recipe.of(job, output=output, **fields)
    rendered, code = await prepare(recipe, variables, task_queue)
    session = await get_session()
    if id is not None and (existing := await session.find(check_id(id))):
        about = await existing.memo_value(ABOUT_MEMO, {})
        if about.get("job", fingerprint(rendered)) != fingerprint(rendered):
            raise InputError(f"the run '{id}' exists with another job: choose another id, or delete that run")
        task_queue = existing.task_queue
        code = recipe.code if is_hosted(task_queue) else code
    id = id or new_id(recipe.file.stem if recipe.file else rendered.task)
    if recipe.file:
        records.reserve(id, recipe.file)
    result = await see_through(session, id, rendered, code, task_queue or session.queue, on_round)
    return typed(result, rendered, code)


async def refine_once(
    recipe: Recipe, variables: Mapping[str, str], task_queue: str | None, on_round: OnRound | None
) -> Result[Any]:
    """As a command does it: attach to the unfinished run of the same job and code, if there is one."""
    job, code = await prepare(recipe, variables, task_queue)
    session = await get_session()
    id, existing = await reserve_id(
        session, recipe, job.task, digest([fingerprint(job), task_queue or recipe.code_digest])
    )
    result = await see_through(
        session, id, job, code, existing.task_queue if existing else task_queue or session.queue, on_round
    )
    records.mark_finished(id)
    return result


async def resume(
    id: str,
    /,
    *,
    output: type[T] | None = None,
    on_round: OnRound | None = None,
    **fields: Unpack[JobFields],
) -> Result[T]:
    """Carry on with an unfinished run, or with a finished one from its best draft.

    A finished run needs `max_rounds`, the number of further edits, unless it ended as `error`. It gets its `limits`
    afresh, and `bar`, `limits` and the models can be changed. Functions that were passed as objects must be passed
    again; those from a job file are found by themselves.
    """
    session = await get_session()
    run = await session.describe(id)
    if run.workflow_type != "Refine":
        raise InputError(f"'{id}' is a {run.workflow_type} workflow, not a run")
    history = await read_run(session.client, id)
    state, ended = history.state(), history.result()
    more = fields.pop("max_rounds", None)
    if not ended.exit and (more is not None or fields.keys() & {"model", "bar", "limits"}):
        raise InputError(f"the run '{id}' is unfinished: resume it as it is, or change it with `redraft steer`")
    if ended.exit and (more is not None or ended.exit == "error"):
        state.job, state.previous_run = _reopened(state, more, fields), run.run_id
    elif ended.exit:
        log.warning("The run has finished. To go on from its best draft, add --max-rounds N.")
        return ended

    code = _recover_code(id, state.job, output=output, **fields) if is_hosted(run.task_queue) else Code()
    if is_hosted(run.task_queue):
        await get_ready(state.job, session.settings, code)
    _say_delay(run)
    ledger.reopen_row(id)
    result = await see_through(session, id, state if ended.exit else None, code, run.task_queue, on_round)
    return typed(result, state.job, code)


async def prepare(recipe: Recipe, variables: Mapping[str, object] | None, task_queue: str | None) -> tuple[Job, Code]:
    """The job and, if this process is to do the work, its code. Bad input is found here, before anything starts."""
    settings = own_settings()
    if task_queue:
        if any(not name.isidentifier() for name in recipe.given):
            raise InputError("a standing worker knows functions only by name, so a lambda cannot go to `task_queue`")
        return recipe.render(variables, settings.model), Code(recipe.given)
    job = recipe.render(variables, settings.default_model)
    await get_ready(State.begin(job).job, settings, recipe.code)
    return job, recipe.code


async def get_ready(job: Job, settings: Settings, code: Code) -> None:
    """Check that this process can do the job, and fetch any local model before the run's clock starts."""
    for route in preflight(job, settings, code):
        if is_local(route.name):
            await asyncio.to_thread(ensure_model, route.name)


async def reserve_id(
    session: Session, recipe: Recipe, words: str, fingerprint: str
) -> tuple[str, WorkflowExecutionDescription | None]:
    """The unfinished run with this fingerprint, or else a new ID. Other unfinished runs of the file are named."""
    open_runs = {}
    for id in records.unfinished(recipe.file):
        if (run := await session.find(id)) and run.close_time:
            records.mark_finished(id)
        elif run:
            open_runs[id] = run
    id = records.reserve(new_id(recipe.file.stem if recipe.file else words), recipe.file, fingerprint)
    if run := open_runs.get(id):
        log.info("Carrying on with the unfinished run %s.", id)
        _say_delay(run)
        return id, run
    for other in list(open_runs)[-3:]:
        log.warning("Starting a new run. The unfinished %s had another job, model or code: resume or stop it.", other)
    return id, None


async def see_through(
    session: Session, id: str, start: Job | State | None, code: Code, queue: str, on_round: OnRound | None
) -> Result[Any]:
    """Start the run if need be, work on it if its queue is ours, and wait for its result."""
    async with session.hosting(id, queue, code), explaining_delays(session, id, queue):
        if isinstance(start, Job):
            await start_workflow(session, "Refine", id, [start], queue, display.title(start), fingerprint(start))
        elif start:
            await start_workflow(session, "Refine", id, [None, start], queue, display.title(start.job), reopen=True)
        log.info("Run %s  %s", id, session.connection.link(id) or "", extra={"run_id": id})
        return await watch(session, id, on_round)


async def start_workflow(
    session: Session,
    kind: str,
    id: str,
    arguments: list[Record | None],
    queue: str,
    title: str,
    fingerprint: str | None = None,
    *,
    reopen: bool = False,
) -> bool:
    """Start a workflow, unless one with this ID is running or, without `reopen`, has ever run. Says if it did."""
    reuse = WorkflowIDReusePolicy.ALLOW_DUPLICATE if reopen else WorkflowIDReusePolicy.REJECT_DUPLICATE
    with suppress(WorkflowAlreadyStartedError):
        await session.persistently(
            lambda: session.client.start_workflow(
                kind,
                args=[argument and pack(argument) for argument in arguments],
                id=id,
                task_queue=queue,
                id_reuse_policy=reuse,
                task_timeout=TASK_TIMEOUT,
                static_summary=display.as_markdown(title),
                memo={ABOUT_MEMO: {"title": title} | ({"job": fingerprint} if fingerprint else {})},
                request_eager_start=is_hosted(queue),
            )
        )
        return True
    return False


def fingerprint(job: Record) -> str:
    return digest(job.model_dump(mode="json", exclude_defaults=True))


def new_id(words: str) -> str:
    """Readable in a list, and safe in a shell and a URL."""
    slug = "-".join(re.findall(r"[a-z0-9]+", words[:200].lower())[:4])[:24].strip("-")
    return f"{slug or 'run'}-{secrets.token_hex(5)}"


def check_id(id: str) -> str:
    if not 0 < len(id.encode()) <= 200:
        raise InputError("an id must be from 1 to 200 bytes long")
    return id


def typed(result: Result[Any], job: Job, code: Code) -> Result[Any]:
    """The result with its drafts in the user's own type."""
    if isinstance(job.output, str) and job.output in code.objects:
        shape = Shape.of(job, code)
        holders: list[Any] = [result, *result.rounds]
        for holder in holders:
            if holder.draft is not None and not shape.problem(holder.draft):
                holder.draft = shape.typed(holder.draft)
    return result


def _say_delay(run: WorkflowExecutionDescription) -> None:
    if (delay := delay_of(run)) and delay.startswith("Retrying"):
        log.warning("%s", delay)


def _reopened(state: State, more: int | None, fields: JobFields) -> Job:
    changes = {
        key: value for key, value in fields.items() if key in ("model", "bar", "limits") or isinstance(value, str)
    }
    if more is not None:
        played = max(0, len(state.rounds) - (state.unfinished is None))
        if not 0 <= more <= MAX_ROUNDS - played:
            raise InputError(
                f"max_rounds must be from 0 to {MAX_ROUNDS - played}: a run has at most {MAX_ROUNDS:,} rounds"
            )
        changes["max_rounds"] = played + more
    if "model" in changes and state.job.models.judge == [state.job.models.editor]:
        changes.setdefault("judge", changes["model"])  # It only followed the model, so it follows the new one.
    return Recipe.of(state.job, **changes).render()


def _recover_code(id: str, job: Job, **fields: Any) -> Code:
    if not job.code_names and not job.checks.command:
        return Code()
    try:
        code = Recipe.of(records.job_file(ledger.batch_of(id) or id), **fields).code
        if missing := code.missing(job):
            raise InputError(f"'{missing}' is neither in a job file known to this computer, nor passed to `resume`")
    except InputError as error:
        raise InputError(f"the code of the run '{id}' is gone, so the run stays as it is: {error}") from None
    return code
