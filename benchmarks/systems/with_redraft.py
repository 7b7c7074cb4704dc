"""redraft's Python API, with its defaults."""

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


def sentence(model: str, words: list[str], attempts: int) -> str:
    def constraints(draft: str) -> tuple[float, str]:
        return check_sentence(draft, words)

    sampling = {"temperature": TEMPERATURE, "max_tokens": MAX_TOKENS}
    result = redraft.refine(
        task=sentence_task(words),
        checks=[constraints],
        model=model,
        max_rounds=attempts - 1,
        params={"writer": sampling, "editor": sampling},
    )
    return result.draft or ""
