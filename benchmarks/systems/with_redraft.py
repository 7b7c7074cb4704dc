"""redraft's Python API, with its defaults."""

import asyncio
from pkgutil import resolve_name
from typing import Any

import redraft
from benchmarks.systems.common import IN_FLIGHT, MODEL, MUSTS, QUALITIES, ROUNDS, TASK, time_runs

JOB = {"task": TASK, "musts": MUSTS, "qualities": QUALITIES, "model": MODEL, "max_rounds": ROUNDS}
JOB["fresh_after"] = 0  # Like the peers, it edits in every round.


def refine(start: str | None) -> str:
    return redraft.refine(**JOB, start=start).draft


async def waves(at_once: int, repeats: int) -> list[float]:
    return await time_runs(lambda: redraft.aio.refine(**JOB), at_once, repeats)


async def store(runs: int) -> None:
    """Fill the server with the quickest kind of run."""
    slots = asyncio.Semaphore(100)

    async def one() -> None:
        async with slots:
            await redraft.aio.refine(start="A stored draft.", checks={"max_words": 5}, model=MODEL, max_rounds=0)

    await asyncio.gather(*(one() for _ in range(runs)))


def batch(job: dict[str, Any], tasks: list[dict[str, Any]], check: str | None) -> dict[str, Any]:
    """One row for each task. `check` names a function of a draft and its task's rules."""
    rules = {task["name"]: task["rules"] for task in tasks}
    if check:
        faults = resolve_name(check)
        # A lambda adds nothing to the prompt, where the task already says what is checked.
        python = [lambda draft, variables: faults(draft, rules[variables["name"]])]
        job["checks"] = job.get("checks", {}) | {"python": python}
    rows = [{"name": task["name"], "text": task["text"]} for task in tasks]
    return redraft.batch(None, rows, concurrency=IN_FLIGHT, **job).model_dump(mode="json")
