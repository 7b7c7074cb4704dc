"""What every kind of work shares: getting ready, finding an ID and a queue, and starting the workflow."""

import asyncio
import logging
import re
import secrets
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import timedelta
from enum import Enum, auto
from typing import Any, NamedTuple, Self

from pydantic import Field
from temporalio.client import WorkflowExecution, WorkflowExecutionDescription, WorkflowExecutionStatus
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError

from redraft.activities.code import Code
from redraft.activities.providers.routes import Route, is_local
from redraft.client import records
from redraft.client.session import Session, is_hosted
from redraft.client.watching import say_if_retrying
from redraft.core.drafts import digest
from redraft.core.errors import InputError
from redraft.core.job import Job
from redraft.core.names import ABOUT_MEMO, batch_of
from redraft.core.schema import Record
from redraft.embedded.ollama import ensure_model
from redraft.inputs.recipe import Recipe
from redraft.workflows import display
from redraft.workflows.calls import TASK_TIMEOUT

log = logging.getLogger("redraft")

NAMED_RUNS = 3
"""Of the unfinished runs of a job file, when another starts."""


class About(Record):
    """What a piece of work is. It goes in its workflow's memo, where a list can read it."""

    title: str = ""
    job: str | None = None
    """The fingerprint of the job or the race. For a batch, of its job before any row fills it in."""
    keys: dict[str, str] = Field(default_factory=dict)
    code: dict[str, str] = Field(default_factory=dict)
    """With `keys`, a digest of each part of work that was given an ID, so that a change can be named."""

    @classmethod
    async def of(cls, execution: WorkflowExecution) -> Self:
        return cls.load(await execution.memo_value(ABOUT_MEMO, {}))


class Attach(Enum):
    BY_FINGERPRINT = auto()
    """In place of an ID: that of the unfinished run of the same work and code, so that a repeated command resumes."""


class Place(NamedTuple):
    id: str
    queue: str
    code: Code
    about: About
    existing: WorkflowExecutionDescription | None = None


def code_for(recipe: Recipe, *, hosted: bool) -> Code:
    """A job's code files are loaded only by the process that does the work."""
    if not hosted and any(not name.isidentifier() for name in recipe.given):
        raise InputError("a standing worker knows functions only by name, so a lambda cannot go to `task_queue`")
    return recipe.code if hosted else Code(recipe.given)


def recover_code(id: str, job: Job, **fields: Any) -> Code:
    """The code of stored work: from the job file that this computer has noted, and from objects passed again."""
    if not job.code_names and not job.checks.command:
        return Code()
    try:
        code = Recipe.of(records.job_file(batch_of(id) or id), **fields).code
        if missing := code.missing(job):
            raise InputError(f"'{missing}' is neither in a job file known to this computer, nor passed to `resume`")
    except InputError as error:
        raise InputError(f"the code of '{id}' is gone, so it stays as it is: {error}") from None
    return code


async def fetch_local_models(routes: Iterable[Route]) -> None:
    """Before the run, so that a download shows its progress and is not on the run's clock."""
    for name in {route.name for route in routes if is_local(route.name)}:
        await asyncio.to_thread(ensure_model, name)


async def find_place(
    session: Session, recipe: Recipe, work: Record, title: str, id: str | Attach | None, task_queue: str | None
) -> Place:
    """Where a job or a race goes: to the workflow that it attaches to, or else to a new one."""
    about, existing = About(title=title, job=fingerprint(work)), None
    fresh = new_id(recipe.file.stem if recipe.file else title)
    if isinstance(id, Attach):
        id, existing = await _reserve(session, recipe, fresh, about.job, task_queue)
    else:
        if id is not None:
            about.keys = {key: digest(value) for key, value in _as_data(work).items()}
            about.code = {} if task_queue else recipe.code_digests
            if existing := await session.find(check_id(id)):
                await _check_same_work(existing, about)
        id = id or fresh
        if recipe.file:
            records.reserve(id, recipe.file)
    queue = existing.task_queue if existing else task_queue or session.queue
    return Place(id, queue, code_for(recipe, hosted=is_hosted(queue)), about, existing)


async def start_workflow(
    session: Session,
    kind: str,
    id: str,
    arguments: Sequence[Any],
    queue: str,
    about: About | None = None,
    *,
    reopen: bool = False,
    task_timeout: timedelta = TASK_TIMEOUT,
) -> bool:
    """Start a workflow, unless one with this ID is running or, without `reopen`, has ever run. True if it did."""
    reuse = WorkflowIDReusePolicy.ALLOW_DUPLICATE if reopen else WorkflowIDReusePolicy.REJECT_DUPLICATE
    with suppress(WorkflowAlreadyStartedError):
        await session.persistently(
            lambda: session.client.start_workflow(
                kind,
                args=arguments,
                id=id,
                task_queue=queue,
                id_reuse_policy=reuse,
                task_timeout=task_timeout,
                static_summary=display.as_markdown(about.title) if about else None,
                static_details=display.HOW_TO_STEER if kind == "Refine" else None,
                memo={ABOUT_MEMO: _as_data(about)} if about else None,
                request_eager_start=is_hosted(queue),
            )
        )
        return True
    return False


def announce(session: Session, kind: str, id: str) -> None:
    log.info("%s %s  %s", kind, id, session.connection.link(id) or "", extra={"run_id": id})


def fingerprint(work: Record) -> str:
    return digest(_as_data(work))


def new_id(words: str) -> str:
    """Readable in a list, and safe in a shell and a URL."""
    return f"{slug(words)}-{secrets.token_hex(5)}"


def slug(words: str) -> str:
    first_words = re.findall(r"[a-z0-9]+", words[:200].lower())[:4]
    return "-".join(first_words)[:24].strip("-") or "run"


def check_id(id: str) -> str:
    if not 0 < len(id.encode()) <= 200 or "/" in id:  # A slash sets off a batch's rows and a race's children.
        raise InputError("an id must be from 1 to 200 bytes long, with no / in it")
    return id


def _as_data(record: Record) -> dict[str, Any]:
    return record.model_dump(mode="json", exclude_defaults=True)


async def _check_same_work(existing: WorkflowExecutionDescription, now: About) -> None:
    before = await About.of(existing)
    remedy = "choose another id, or delete that run"
    if before.job != now.job:
        changed = [key for key in before.keys | now.keys if before.keys.get(key) != now.keys.get(key)]
        named = f" (changed: {', '.join(changed)})" if before.keys else ""
        raise InputError(f"'{existing.id}' exists with another job{named}: {remedy}")
    changed = [name.partition("@")[0] for name in now.code if before.code.get(name, now.code[name]) != now.code[name]]
    may_be_a_fix = existing.status == WorkflowExecutionStatus.FAILED
    if changed and not may_be_a_fix:
        raise InputError(f"'{existing.id}' exists, and the code of '{changed[0]}' has changed since: {remedy}")


async def _reserve(
    session: Session, recipe: Recipe, fresh: str, job: str | None, task_queue: str | None
) -> tuple[str, WorkflowExecutionDescription | None]:
    """The unfinished run of this job and code, or else the `fresh` ID. Other unfinished runs of the file are named."""
    current = digest([job, task_queue or recipe.code_digest])
    former = digest([job, task_queue or recipe.format_1_code_digest])
    open_runs = {}
    for id in records.unfinished(recipe.file, (current, former)):
        if (run := await session.find(id)) and run.close_time:
            records.mark_finished(id)
        elif run:
            open_runs[id] = run
    id = records.reserve(fresh, recipe.file, current, former)
    if run := open_runs.get(id):
        log.info("Carrying on with the unfinished run %s.", id)
        say_if_retrying(run)
        return id, run
    for other in list(open_runs)[-NAMED_RUNS:]:
        log.warning("Starting a new run. The unfinished %s had another job, model or code: resume or stop it.", other)
    return id, None
