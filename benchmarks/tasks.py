"""Tokens per passed task on a real model, beside dspy.Refine and best-of-n.

The tasks are CommonGen-Hard (Madaan et al., arXiv:2303.17651), each list cut to its first three concepts so that a
small model passes some but not all. The first 15 lists are for tuning; the next 40 are held out.
"""

import json
import random
import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from benchmarks.environments import SCRATCH, fresh_home, running, variables
from benchmarks.meter import metered
from benchmarks.systems.common import ROUNDS, check_sentence
from benchmarks.tables import print_table, weighted
from redraft.activities.prompts import AS_TEXT, WRITER
from redraft.embedded.ollama import ensure_model

LOCAL_MODEL = "local"
SPLITS = {"tuning": slice(0, 15), "held-out": slice(15, 55)}
CONCEPTS = 3
RESAMPLES = 2000

# Module and arguments. dspy gets the three attempts of its guide; best-of-n gets enough to match redraft's spend.
SYSTEMS: dict[str, tuple[str, dict[str, Any]]] = {
    "redraft": ("with_redraft", {"attempts": ROUNDS + 1}),
    "dspy.Refine": ("with_dspy", {"attempts": 3}),
    "best-of-n": ("plain", {"attempts": 10}),
    # With redraft's own first prompt, which tells what the loop adds from what the wording adds.
    "prompted-best-of-n": ("plain", {"attempts": 7, "system": f"{WRITER} {AS_TEXT}"}),
}


@dataclass(frozen=True)
class Outcome:
    passed: bool
    costs: list[float]  # weighted tokens of each call


Results = dict[str, list[Outcome]]


def measure(system: str, tasks: list[list[str]], url: str, model: str, folder: Path) -> list[Outcome]:
    """Run the tasks that `folder` has no record of yet. A record holds every request and reply."""
    module, arguments = SYSTEMS[system]
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"{'-'.join(words)}.json" for words in tasks]
    missing = [(words, file) for words, file in zip(tasks, files, strict=True) if not file.exists()]
    if missing:
        with metered(url) as (proxy, calls), running(module, variables(proxy)) as program:
            for words, file in missing:
                calls.clear()
                draft = program.call("sentence", model=model, words=words, **arguments)
                record = {"draft": draft, "passed": check_sentence(draft, words)[0] == 1, "calls": calls}
                file.write_text(json.dumps(record), encoding="utf-8")
                click.echo(f"{system}: {file.stem} {'passed' if record['passed'] else 'failed'}", err=True)
    records = [json.loads(file.read_text(encoding="utf-8")) for file in files]
    return [Outcome(r["passed"], [weighted(c["input"], c["output"]) for c in r["calls"]]) for r in records]


def pass_rate(outcomes: list[Outcome]) -> float:
    return statistics.fmean(outcome.passed for outcome in outcomes)


def spend(outcomes: list[Outcome]) -> float:
    return statistics.fmean(sum(outcome.costs) for outcome in outcomes)


def per_pass(outcomes: list[Outcome]) -> float:
    return spend(outcomes) / pass_rate(outcomes) if pass_rate(outcomes) else float("inf")


def first(n: int, outcomes: list[Outcome]) -> list[Outcome]:
    """What best-of-n would have done with a smaller n: it stops at a pass, so only its last sample can be one."""
    return [Outcome(outcome.passed and len(outcome.costs) <= n, outcome.costs[:n]) for outcome in outcomes]


def rate_at(budget: float, outcomes: list[Outcome]) -> float:
    """Best-of-n's pass rate at a mean spend of `budget`, between the two nearest n."""
    cost = rate = 0.0
    for n in range(1, max(len(outcome.costs) for outcome in outcomes) + 1):
        next_cost, next_rate = spend(first(n, outcomes)), pass_rate(first(n, outcomes))
        if next_cost >= budget:
            return rate + (next_rate - rate) * (budget - cost) / (next_cost - cost)
        cost, rate = next_cost, next_rate
    return rate


def estimate(results: Results, figure: Callable[[Results], float], style: str) -> str:
    """A figure with its 95% interval, from resampling the tasks, the same ones for every system."""
    size, rng = len(next(iter(results.values()))), random.Random(0)
    draws = (rng.choices(range(size), k=size) for _ in range(RESAMPLES))
    values = sorted(figure({name: [rows[i] for i in draw] for name, rows in results.items()}) for draw in draws)
    tail = RESAMPLES // 40
    return f"{figure(results):{style}} ({values[tail]:{style}} to {values[-tail - 1]:{style}})"


def report(results: Results, title: str) -> None:
    def row(name: str, outcomes: list[Outcome]) -> list[str]:
        figures = (pass_rate, ".0%"), (spend, ",.0f"), (per_pass, ",.0f")
        return [name, *(estimate({name: outcomes}, lambda r, f=f: f(r[name]), style) for f, style in figures)]

    rows = [
        row(f"{name}, up to {SYSTEMS[name][1]['attempts']} attempts", outcomes) for name, outcomes in results.items()
    ]
    print_table(title, ["System", "Passed", "Weighted tokens a task", "Weighted tokens a pass"], rows)
    if "redraft" in results and len(results) > 1:
        rows = [row for rival in results if rival != "redraft" for row in compare(results, rival)]
        print_table("Comparisons", ["Figure", "Measured (95% interval)"], rows)


def compare(results: Results, rival: str) -> list[tuple[str, str]]:
    if rival == "dspy.Refine":
        ratio = estimate(results, lambda r: per_pass(r["redraft"]) / per_pass(r[rival]), ".2f")
        return [(f"redraft's tokens a pass over those of {rival}", ratio)]

    def rate(r: Results) -> float:
        return rate_at(spend(r["redraft"]), r[rival])

    lead = estimate(results, lambda r: 100 * (pass_rate(r["redraft"]) - rate(r)), "+.0f")
    return [(f"Passed by {rival} at redraft's spend", estimate(results, rate, ".0%")), ("redraft's lead, points", lead)]


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", default=LOCAL_MODEL, show_default=True)
@click.option("--url", help="An endpoint that serves --model and needs no key, in place of the embedded one.")
@click.option("--split", type=click.Choice(list(SPLITS)), default="held-out", show_default=True)
@click.option("--system", "systems", type=click.Choice(list(SYSTEMS)), multiple=True, default=list(SYSTEMS))
def main(data: Path, model: str, url: str | None, split: str, systems: list[str]) -> None:
    """Tokens per passed task on a real model. DATA holds commongen_hard/concepts.jsonl.

    Results are kept, so a repeated command carries on. Delete a system's folder to measure it again.
    """
    lines = (data / "commongen_hard" / "concepts.jsonl").read_text(encoding="utf-8").splitlines()
    tasks = [json.loads(line)["concepts"][:CONCEPTS] for line in lines[SPLITS[split]]]
    folder = SCRATCH / "tasks" / re.sub(r"[^\w.-]", "-", model) / split
    click.echo(f"Results are kept in {folder}", err=True)
    with fresh_home():
        url, served = (url, model) if url else ensure_model(model)
        results = {system: measure(system, tasks, url, served, folder / system) for system in systems}
    report(results, f"{len(tasks)} {split} tasks on {model} (real model)")
