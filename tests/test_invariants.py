"""The loop's promises, over random jobs, scores and faults."""

import random

from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.panel import simulate
from redraft import Job
from redraft.core import loop
from redraft.core.result import CheckResult, Round
from redraft.core.state import State
from redraft.core.steps import Mark, Outcome, Vote
from redraft.core.usage import Usage
from tests.simulation import play

jobs = st.builds(
    Job,
    task=st.just("t"),
    start=st.sampled_from([None, "given", "long " * 500]),
    musts=st.lists(st.just("m"), max_size=3),
    qualities=st.lists(st.just("q"), min_size=1, max_size=2),
    bar=st.sampled_from([None, 0, 5, 10]),
    max_rounds=st.integers(0, 8),
    candidates=st.integers(1, 3),
    models=st.fixed_dictionaries({"votes": st.integers(1, 4)}, optional={"editor": st.just(["a", "b"])}),
    limits=st.fixed_dictionaries({}, optional={"tokens": st.integers(1, 300), "patience": st.integers(1, 4)}),
)


class UnreliableWorld:
    def __init__(self, seed, fault_rate):
        self.random, self.fault_rate, self.log = random.Random(seed), fault_rate, []

    def __call__(self, step):
        outcome = Outcome(usage=Usage(calls=1, input_tokens=10))
        if step.run_checks:
            outcome.checks = [CheckResult(name="c", closeness=self.random.choice([0, 0.5, 1, 1, 1, 1]))]
        if outcome.checks and not outcome.checks[0].passed:
            pass
        elif self.random.random() < self.fault_rate:
            outcome.problem = "garbage"
        elif step.kind == "evaluate":
            keys = step.criteria[: self.random.choice([1, None])]  # A small judge takes one criterion a call.
            values = {key: self.random.choice([0, 1, 1] if "must" in key else [1, 3, 4, 5, 5]) for key in keys}
            outcome.vote = Vote(marks={key: Mark(value=value) for key, value in values.items()})
        else:
            outcome.draft = f"draft {self.random.randrange(15)}"
        self.log.append((step, outcome))
        return outcome


@settings(max_examples=400)
@given(jobs, st.integers(), st.sampled_from([0, 0.2, 0.7]))
def test_the_loop_keeps_its_promises(job, seed, fault_rate):
    world = UnreliableWorld(seed, fault_rate)
    result, state = play(job, world)  # It fails unless the loop ends.

    assert len(result.rounds) <= job.max_rounds + 1
    scored = [round for round in result.rounds if round.score is not None]
    if best := max(scored, key=lambda round: (not round.missed_must, round.score), default=None):
        assert (result.best_round, result.score) == (best.round, best.score)
        assert best.missed_must == any(verdict.met is False for verdict in state.best.details(job).verdicts)
    assert (result.exit == "cleared_bar") == bool(best and best.score >= job.pass_mark and not best.missed_must)

    of_best = [(step, outcome) for step, outcome in world.log if step.kind == "evaluate" and step.draft == result.draft]
    if result.exit == "cleared_bar" and job.pass_mark:  # At a bar of 0, one vote settles it.
        marked = {(step.seat, key) for step, outcome in of_best if outcome.vote for key in outcome.vote.marks}
        assert marked >= {(seat, c.key) for seat in range(job.models.votes // 2 + 1) for c in job.criteria}
        assert all(check.passed for _, outcome in of_best for check in outcome.checks or ())

    edits = [
        (step.draft, step.candidate, step.failures, str(step.brief)) for step, _ in world.log if step.kind == "edit"
    ]
    assert len(edits) == len(set(edits))
    checked = [step.draft for step, _ in world.log if step.run_checks]
    assert len(checked) == len(set(checked))
    assert result.usage.calls == len(world.log)
    assert (len(world.log) - 1) * 10 < (job.limits.tokens or 1e9)
    assert (
        State.model_validate_json(state.model_dump_json(exclude_defaults=True)).result("simulated", result.exit)
        == result
    )


def test_a_panel_of_three_cuts_false_passes_to_a_third_for_few_more_calls():
    alone, panel = simulate(votes=1, runs=1500), simulate(votes=3, runs=1500)
    assert panel.false_passes <= alone.false_passes / 3
    assert panel.judge_calls <= alone.judge_calls * 1.7


def test_exits_that_fall_due_together_follow_the_table():
    job = Job(task="t", musts=["m"], max_rounds=0, limits={"patience": 1, "tokens": 1, "minutes": 1})
    state = State(job=job)
    for exit, change in {
        "stopped": {"decision": "stopped"},
        "deadline": {"seconds": 60},
        "budget": {"spent": Usage(input_tokens=1)},
        "stalled": {"stale": 1},
        "max_rounds": {"rounds": [Round(round=0)]},
        "accepted": {"decision": "accepted"},
    }.items():
        state = state.model_copy(update=change)
        assert loop.due_exit(state) == exit
