"""HumanEval (Chen et al., arXiv:2107.03374, MIT): systems see the docstring's examples, and hidden tests score them."""

import ast
import asyncio
import doctest
import json
import re
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.environments import SCRATCH
from benchmarks.meter import save
from benchmarks.tasks.figures import histories, print_at_equal_spend
from benchmarks.tasks.sampling import BEST_OF_N, at_equal_spend
from benchmarks.tasks.work import Attempts, Task, Work, read_lines, tuning_first
from redraft.activities.commands import Command, run_command
from redraft.core.drafts import digest
from redraft.core.faults import Fault

Problem = dict[str, Any]
Examples = list[tuple[str, str]]

FILE = "solution.py"
HARNESS = Path(__file__).with_name("harness.py").read_text(encoding="utf-8")
SECONDS = 120
ORDER = "Complete this Python function. Give the whole function, without its docstring."


def read_tasks(data: Path) -> list[Task]:
    """The first problems with examples that the canonical solution passes. Every sixth is for tuning."""
    problems = read_lines(data / "humaneval" / "problems.jsonl")
    sound = (p for p in problems if examples(p) and not faults(p["canonical_solution"], p))
    chosen = list(islice(sound, WORK.tuning + WORK.held_out))
    tasks = [Task(p["task_id"].replace("/", "-"), f"{ORDER}\n\n{p['prompt'].strip()}", p) for p in chosen]
    return tuning_first(tasks, every=6)


def examples(problem: Problem) -> Examples:
    """Each call after `>>>` in the function's docstring, with what it should return."""
    functions = [node for node in ast.parse(problem["prompt"]).body if isinstance(node, ast.FunctionDef)]
    try:
        found = doctest.DocTestParser().get_examples(ast.get_docstring(functions[-1]) or "")
    except ValueError:
        return []
    return [(example.source.strip(), example.want.strip() or "None") for example in found]


def faults(draft: str, problem: Problem) -> list[Fault]:
    """One for each visible test that fails."""
    return [Fault(fix=fix) for fix in _fixes(draft, problem, examples(problem))]


def passes_hidden_tests(draft: str, problem: Problem) -> bool:
    return not _fixes(draft, problem, [(f"check({problem['entry_point']})", "None")], after=problem["test"])


def _fixes(draft: str, problem: Problem, examples: Examples, after: str = "") -> list[str]:
    """The prompt comes before the draft, as in HumanEval, for its imports and helpers. Verdicts are kept."""
    tests = {"before": problem["prompt"], "after": after, "examples": examples}
    verdict = SCRATCH / "tasks" / "verdicts" / f"{digest([HARNESS, draft, tests])}.json"
    if not verdict.exists():
        save(verdict, json.dumps(_run_in_sandbox(draft, tests)))
    return json.loads(verdict.read_bytes())


def _run_in_sandbox(draft: str, tests: dict[str, Any]) -> list[str]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        save(folder / "harness.py", HARNESS)
        save(folder / "tests.json", json.dumps(tests))
        command = Command(folder, draft_file=FILE, copy_files=())
        result = asyncio.run(run_command("python harness.py tests.json", command, draft, SECONDS))
    if result.passed:
        return []
    return re.findall(r"^FIX (.*)", result.reason, re.MULTILINE) or [result.reason] * len(tests["examples"])


def report(tasks: list[Task], results: dict[str, Attempts], title: str) -> None:
    print_at_equal_spend(f"{title}, by hidden tests", histories(tasks, results, faults, passes_hidden_tests))


WORK = Work(
    tasks=read_tasks,
    tuning=6,
    held_out=30,
    cap=600,
    job={"task": "{{ text }}", "checks": {"draft_file": FILE, "seconds": 2 * SECONDS}},
    faults=faults,
    peers={BEST_OF_N: at_equal_spend},
    report=report,
)
