"""What every system shares: the jobs, the rules for words and the stopwatch."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Iterable
from multiprocessing.pool import ThreadPool
from typing import TypeVar

Item = TypeVar("Item")
Made = TypeVar("Made")

ROUNDS = 3

# The job for the scripted endpoint.
MODEL = "scripted"
TASK = "Write a memo that proposes moving our database to a new region."
MUSTS = ["names who owns the rollback", "states the expected downtime"]
QUALITIES = ["concrete, not generic", "easy for a manager to follow"]
BAR = 8
RUBRIC = f"It must meet: {'; '.join(MUSTS)}. It should be: {'; '.join(QUALITIES)}."
BRIEF = f"{TASK}\n{RUBRIC}"

# For a real model.
TEMPERATURE = 0.8
IN_FLIGHT = 8
CALL_SECONDS = 1800
CAPTION_WORDS = range(5, 10)


def judge_prompt(draft: str, ask: str = "Score this draft from 1 to 10") -> str:
    return f"{BRIEF}\n\n{ask} and give feedback.\n\n{draft}"


def edit_prompt(draft: str, feedback: str) -> str:
    return f"{BRIEF}\n\nRevise this draft. Reply with the draft only.\n\n{draft}\n\nFeedback: {feedback}"


def word_fixes(text: str, words: list[str], length: range) -> list[str]:
    """What `text` needs in order to use all of `words`, in an allowed number of words."""
    fixes = [f'Add the word "{word}".' for word in words if not _uses(text, word)]
    if (count := len(text.split())) not in length:
        fixes.append(f"{'Lengthen' if count < length[0] else 'Shorten'} it to {span(length)} words.")
    return fixes


def caption_fix(caption: str, words: list[str]) -> str:
    """Nothing if it passes. The order ends with the whole rule, so that obeying one half does not break the other."""
    fixes = word_fixes(caption, words, CAPTION_WORDS)
    rule = f'It must use "{words[0]}" and "{words[1]}" in {span(CAPTION_WORDS)} words.'
    return " ".join([*fixes, rule]) if fixes else ""


def span(length: range) -> str:
    return f"{length[0]} to {length[-1]}"


def _uses(text: str, word: str) -> bool:
    """Regular inflections count, as in CommonGen: serves, serving, dipped, carries."""
    stems = f"{word}{word[-1]}?|{word.removesuffix('e')}"
    forms = f"{word}(?:s|es)?|(?:{stems})(?:ed|ing)|{word.removesuffix('y')}ie[sd]"
    return re.search(rf"\b(?:{forms})\b", text, re.IGNORECASE) is not None


def side_by_side(function: Callable[[Item], Made], items: Iterable[Item]) -> list[Made]:
    with ThreadPool(IN_FLIGHT) as pool:  # Unlike an executor, it does not hold up Ctrl-C.
        return pool.map(function, items, chunksize=1)


async def time_runs(run: Callable[[], Awaitable[object]], at_once: int, repeats: int) -> list[float]:
    """The seconds that each of `repeats` waves of concurrent runs takes, after one run to warm up."""
    await run()
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        await asyncio.gather(*(run() for _ in range(at_once)))
        seconds.append(time.perf_counter() - began)
    return seconds
