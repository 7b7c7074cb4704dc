"""What runs, rows, readings and races share: getting ready, finding an ID and a queue, and starting the workflow."""

import asyncio
import logging
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from temporalio.client import WorkflowExecutionDescription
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
from redraft.core.names import ABOUT_MEMO
from redraft.core.schema import Record
from redraft.core.state import State
from redraft.embedded.ollama import ensure_model
from redraft.history.payloads import pack
from redraft.inputs.recipe import Recipe
from redraft.workflows import display
from redraft.workflows.calls import TASK_TIMEOUT

log = logging.getLogger("redraft")


class Attach(Enum):
    BY_FINGERPRINT = auto()
    """In place of an ID: that of the unfinished run of the same work and code, so that a repeated command resumes."""


class Place(NamedTuple):
    id: str
    queue: str
    code: Code


def code_for(recipe: Recipe, *, hosted: bool) -> Code:
    """A job's code files are loaded only by the process that does the work."""
    if not hosted and any(not name.isidentifier() for name in recipe.given):
        raise InputError("a standing worker knows functions only by name, so a lambda cannot go to `task_queue`")
    return recipe.code if hosted else Code(recipe.given)


async def fetch_local_models(routes: Iterable[Route]) -> None:
    """Before the run, so that a download shows its progress and is not on the run's clock."""
    for name in {route.name for route in routes if is_local(route.name)}:
        await asyncio.to_thread(ensure_model, name)


async def find_place(
    session: Session, recipe: Recipe, words: str, identity: str, id: str | Attach | None, task_queue: str | None
) -> Place:
    """Where the work with this `identity` goes: to the run that it attaches to, or else to a new one."""
    fresh = new_id(recipe.file.stem if recipe.file else words)
    if isinstance(id, Attach):
        id, run = await _reserve(session, recipe, fresh, digest([identity, task_queue or recipe.code_digest]))
    else:
        run = None if id is None else await session.find(check_id(id))
        if run and (await run.memo_value(ABOUT_MEMO, {})).get("job") != identity:
            raise InputError(f"'{id}' exists with another job: choose another id, or delete that run")
        id = id or fresh
        if recipe.file:
            records.reserve(id, recipe.file)
    queue = run.task_queue if run else task_queue or session.queue
    return Place(id, queue, code_for(recipe, hosted=is_hosted(queue)))


async def start_run(session: Session, id: str, job: Job, queue: str, identity: str | None = None) -> bool:
    return await start_workflow(session, "Refine", id, [job], queue, display.title(job), identity)


async def reopen_run(session: Session, run: WorkflowExecutionDescription, state: State, queue: str) -> None:
    """Carry on with a finished run, in a new execution under the same ID."""
    state.previous_run = run.run_id
    about = await run.memo_value(ABOUT_MEMO, {})
    title = about.get("title") or display.title(state.job)
    await start_workflow(session, "Refine", run.id, [None, state], queue, title, about.get("job"), reopen=True)


async def start_workflow(
    session: Session,
    kind: str,
    id: str,
    arguments: list[Record | None],
    queue: str,
    title: str,
    identity: str | None,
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
                memo={ABOUT_MEMO: {"title": title, "job": identity}},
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
    if not 0 < len(id.encode()) <= 200 or "/" in id:  # A slash sets off a batch's rows and a race's children.
        raise InputError("an id must be from 1 to 200 bytes long, with no / in it")
    return id


async def _reserve(
    session: Session, recipe: Recipe, fresh: str, fingerprint: str
) -> tuple[str, WorkflowExecutionDescription | None]:
    """The unfinished run with this fingerprint, or else the `fresh` ID. Other unfinished runs of the file are named."""
    open_runs = {}
    for id in records.unfinished(recipe.file, fingerprint):
        if (run := await session.find(id)) and run.close_time:
            records.mark_finished(id)
        elif run:
            open_runs[id] = run
    id = records.reserve(fresh, recipe.file, fingerprint)
    if run := open_runs.get(id):
        log.info("Carrying on with the unfinished run %s.", id)
        say_if_retrying(run)
        return id, run
    for other in list(open_runs)[-3:]:
        log.warning("Starting a new run. The unfinished %s had another job, model or code: resume or stop it.", other)
    return id, None
