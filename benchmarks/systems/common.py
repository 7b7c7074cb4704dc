"""What every system shares: the jobs, the checker and the stopwatch."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable

ROUNDS = 3

# The job for the scripted endpoint.
MODEL = "scripted"
TASK = "Write a memo that proposes moving our database to a new region."
MUSTS = ["names who owns the rollback", "states the expected downtime"]
QUALITIES = ["concrete, not generic", "easy for a manager to follow"]
BAR = 8
RUBRIC = f"It must meet: {'; '.join(MUSTS)}. It should be: {'; '.join(QUALITIES)}."
BRIEF = f"{TASK}\n{RUBRIC}"

# The job for a real model.
MIN_WORDS, MAX_WORDS = 6, 25
TEMPERATURE = 1.0  # dspy.Refine samples at 1.0 whatever it is told, so everyone does
MAX_TOKENS = 120


def judge_prompt(draft: str, ask: str = "Score this draft from 1 to 10") -> str:
    return f"{BRIEF}\n\n{ask} and give feedback.\n\n{draft}"


def edit_prompt(draft: str, feedback: str) -> str:
    return f"{BRIEF}\n\nRevise this draft. Reply with the draft only.\n\n{draft}\n\nFeedback: {feedback}"


def sentence_task(words: list[str]) -> str:
    return f"Write one sentence of {MIN_WORDS} to {MAX_WORDS} words that uses all of these words: {', '.join(words)}."


def check_sentence(text: str, words: list[str]) -> tuple[float, str]:
    """The share of the task's constraints that `text` meets, and what it misses."""
    faults = [f'the word "{word}" is missing' for word in words if not _uses(text, word)]
    length = len(text.split())
    if not MIN_WORDS <= length <= MAX_WORDS:
        faults.append(f"it has {length} words, not {MIN_WORDS} to {MAX_WORDS}")
    # Without this, a copy of the task would pass.
    if re.search(r"\W+(?:and\W+)?".join(words), text, re.IGNORECASE):
        faults = ["it lists the words instead of using them"] * (len(words) + 1)
    return 1 - len(faults) / (len(words) + 1), "; ".join(dict.fromkeys(faults))


def _uses(text: str, word: str) -> bool:
    """Regular inflections count, as in CommonGen: serves, serving, dipped, carries."""
    forms = rf"{word}(?:s|es|d|{word[-1]}?(?:ed|ing))?|{word.removesuffix('e')}ing|{word.removesuffix('y')}ie[sd]"
    return re.search(rf"\b(?:{forms})\b", text, re.IGNORECASE) is not None


async def time_runs(run: Callable[[], Awaitable[object]], at_once: int, repeats: int) -> list[float]:
    """The seconds that each of `repeats` waves of concurrent runs takes, after one run to warm up."""
    await run()
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        await asyncio.gather(*(run() for _ in range(at_once)))
        seconds.append(time.perf_counter() - began)
    return seconds
