"""One sentence that uses four given words: a draft with a single part."""

import re
from pathlib import Path

from benchmarks.systems.common import span, word_fixes
from benchmarks.tasks.figures import histories, print_at_equal_spend
from benchmarks.tasks.prose import split_sentences
from benchmarks.tasks.sampling import BEST_OF_N, at_equal_spend
from benchmarks.tasks.work import Attempts, Task, Work, concept_lists
from redraft.core.faults import Fault

CONCEPTS = 4
LENGTH = range(6, 26)
ORDER = f"Write one sentence of {span(LENGTH)} words that uses all of these words"


def read_tasks(data: Path) -> list[Task]:
    """The end of each list, since the records have its beginning."""
    lists = [concepts[-CONCEPTS:] for concepts in concept_lists(data)]
    return [Task("-".join(words), f"{ORDER}: {', '.join(words)}.", words) for words in lists]


def faults(draft: str, words: list[str]) -> list[Fault]:
    fixes = word_fixes(draft, words, LENGTH)
    if len(split_sentences(draft)) > 1:
        fixes.append("Make it one sentence.")
    # Without this, a copy of the task would pass.
    if re.search(r"\W+(?:and\W+)?".join(words), draft, re.IGNORECASE):
        fixes += [f'Use "{word}" in the sentence, not in a list.' for word in words]
    return [Fault(fix=fix) for fix in fixes]


def report(tasks: list[Task], results: dict[str, Attempts], title: str) -> None:
    print_at_equal_spend(title, histories(tasks, results, faults))


WORK = Work(
    tasks=read_tasks,
    tuning=15,
    held_out=60,
    cap=150,
    job={"task": "{{ text }}"},
    faults=faults,
    peers={BEST_OF_N: at_equal_spend},
    report=report,
)
