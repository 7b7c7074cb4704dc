"""How often a loop gets lucky with a noisy judge, alone and in a panel. A seeded simulation over the real decisions."""

import itertools
import random
from dataclasses import dataclass

import click

from redraft import Job
from redraft.core.steps import Mark, Outcome, Step, Vote
from tests.simulation import play

MUSTS = 3
JUDGE_ERROR = 0.15


@dataclass
class Tally:
    false_passes: int = 0
    true_passes: int = 0
    missed_passes: int = 0
    """Runs that made a draft that met every must, yet ended without a pass."""
    judge_calls: int = 0


def simulate(votes: int, runs: int, seed: int = 1) -> Tally:
    """Each must is met by half of first drafts and fixed by half of edits."""
    job = Job.parse({"task": "t", "musts": ["m"] * MUSTS, "models": {"votes": votes}})
    chance, serial, tally = random.Random(seed), itertools.count(), Tally()
    made: list[bool] = []

    def respond(step: Step) -> Outcome:
        if step.kind == "evaluate":
            tally.judge_calls += 1
            found = [met != (chance.random() < JUDGE_ERROR) for met in step.draft["met"]]
            marks = {key: Mark(value=met) for key, met in zip(step.criteria, found, strict=True)}
            return Outcome(checks=[], vote=Vote(marks=marks))
        met = [was or chance.random() < 0.5 for was in (step.draft["met"] if step.draft else [False] * MUSTS)]
        made.append(all(met))
        return Outcome(draft={"met": met, "serial": next(serial)})

    for _ in range(runs):
        made.clear()
        result, _ = play(job, respond)
        tally.true_passes += result.passed and all(result.draft["met"])
        tally.false_passes += result.passed and not all(result.draft["met"])
        tally.missed_passes += not result.passed and any(made)
    return tally


@click.command()
@click.option("--runs", default=20_000)
def main(runs: int) -> None:
    """Simulate a noisy judge, alone and in a panel of three."""
    print("| Judge | False passes | True passes | Missed passes | Judge calls a run |\n|---|---|---|---|---|")
    for name, votes in (("One", 1), ("Panel of three", 3)):
        tally = simulate(votes, runs)
        shares = (f"{count / runs:.1%}" for count in (tally.false_passes, tally.true_passes, tally.missed_passes))
        print(f"| {name} | {' | '.join(shares)} | {tally.judge_calls / runs:.2f} |")
