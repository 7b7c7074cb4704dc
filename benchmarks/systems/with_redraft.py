"""redraft's Python API, with its defaults."""

import asyncio

import redraft
from benchmarks.systems.common import (
    MAX_TOKENS,
    MODEL,
    MUSTS,
    QUALITIES,
    ROUNDS,
    TASK,
    TEMPERATURE,
    check_sentence,
    sentence_task,
    time_runs,
)

JOB = {"task": TASK, "musts": MUSTS, "qualities": QUALITIES, "model": MODEL, "max_rounds": ROUNDS}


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


def sentence(model: str, words: list[str], attempts: int) -> str:
    sampling = {"temperature": TEMPERATURE, "max_tokens": MAX_TOKENS}
    result = redraft.refine(
        task=sentence_task(words),
        checks=[lambda draft: check_sentence(draft, words)],  # The task already says what it checks.
        model=model,
        max_rounds=attempts - 1,
        params={"writer": sampling, "editor": sampling},
    )
    return result.draft or ""
