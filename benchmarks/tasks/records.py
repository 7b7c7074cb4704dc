"""Records of six captions, each with its own rule: a draft with several parts."""

from dataclasses import asdict
from math import inf
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.environments import running, variables
from benchmarks.meter import proxy
from benchmarks.systems.common import CAPTION_WORDS, caption_fix, span
from benchmarks.tasks.figures import PASSES, History, histories, per_pass, print_comparisons, print_systems
from benchmarks.tasks.sampling import BEST_OF_N, at_equal_attempts, read
from benchmarks.tasks.work import Attempts, Task, Trial, Work, concept_lists
from redraft.core.faults import Fault
from redraft.core.replies import object_schema

FIELDS = [f"caption_{n}" for n in range(1, 7)]
ORDER = f"Write six photo captions. Each has {span(CAPTION_WORDS)} words, and uses both of the words given for it."


def read_tasks(data: Path) -> list[Task]:
    def task(concepts: list[str]) -> Task:
        pairs = {field: concepts[2 * n : 2 * n + 2] for n, field in enumerate(FIELDS)}
        lines = [f"{field}: {', '.join(words)}" for field, words in pairs.items()]
        return Task("-".join(concepts[:4]), "\n".join([ORDER, *lines]), pairs)

    return [task(concepts) for concepts in concept_lists(data)]


def faults(draft: Any, pairs: dict[str, list[str]]) -> list[Fault]:
    """One for each field at fault."""
    record = draft if isinstance(draft, dict) else {}
    fixes = {field: caption_fix(str(record.get(field, "")), words) for field, words in pairs.items()}
    return [Fault(path=field, fix=fix) for field, fix in fixes.items() if fix]


def instructor(trial: Trial) -> Attempts:
    with proxy(trial.meter) as url, running("with_instructor", variables(url)) as program:
        program.call("captions", model=trial.model, tasks=[asdict(task) for task in trial.tasks])
    return [[read(trial.work, call) for call in trial.meter.calls_about(task.text)] for task in trial.tasks]


def fields_at_fault(rows: list[History]) -> float:
    return fmean(row[-1].faults for row in rows)


def share_of_best(ours: list[History], *peers: list[History]) -> float:
    """With no pass of its own, redraft has lost even to peers with none."""
    return per_pass(ours) / min(map(per_pass, peers)) if per_pass(ours) < inf else inf


def report(tasks: list[Task], results: dict[str, Attempts], title: str) -> None:
    rows = histories(tasks, results, faults)
    print_systems(title, rows, {**PASSES, "Fields still at fault": (fields_at_fault, ".1f")})
    print_comparisons(rows, list(WORK.peers), {"Tokens a pass, as a share of the best peer's": (share_of_best, ".2f")})


WORK = Work(
    tasks=read_tasks,
    tuning=6,
    held_out=24,
    cap=400,
    job={"task": "{{ text }}", "output": object_schema(**{field: {"type": "string"} for field in FIELDS})},
    faults=faults,
    peers={BEST_OF_N: at_equal_attempts, "instructor": instructor},
    report=report,
)
