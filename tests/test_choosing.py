"""Editing or writing afresh, and by which editor: seeded simulations through the real decisions."""

import heapq
import itertools
import random
from collections import Counter
from dataclasses import dataclass

import pytest

from redraft import Job
from redraft.core.batch.budget import Budget
from redraft.core.batch.queue import RowQueue
from redraft.core.batch.result import Progress
from redraft.core.batch.rows import RowResult
from redraft.core.batch.schedule import Schedule
from redraft.core.choosing import weighted_tokens
from redraft.core.payoffs import Payoff, edit_by
from redraft.core.result import CheckResult
from redraft.core.steps import Mark, Outcome, Vote
from redraft.core.usage import Usage
from redraft.history.payloads import pack, unpack
from tests.simulation import play

CHECKED = Job(task="t", checks={"contains": ["word"]})
WRITE_TOKENS, EDIT_TOKENS = 230, 350


@dataclass
class Task:
    """The chances that a fresh draft and an edit pass."""

    fresh: float
    edit: float


def uneven_tasks(chance, fresh, edit, rows=60):
    """Around these means, from nearly hopeless to easy."""
    eases = [chance.gammavariate(2, 1 / 2) for _ in range(rows)]
    return [Task(1 - (1 - fresh) ** ease, 1 - (1 - edit) ** ease) for ease in eases]


def model(chance, task, kinds):
    """A draft that fails comes anything from a quarter to three quarters of the way."""
    serial = itertools.count()

    def respond(step):
        if step.kind == "evaluate":
            return Outcome(checks=[CheckResult(name="c", closeness=step.draft[0])])
        kinds[step.kind if step.round else "first"] += 1
        odds, tokens = (task.edit, EDIT_TOKENS) if step.kind == "edit" else (task.fresh, WRITE_TOKENS)
        closeness = 1 if chance.random() < odds else chance.choice([0.25, 0.5, 0.75])
        return Outcome(draft=[closeness, next(serial)], usage=Usage(input_tokens=tokens))

    return respond


def new_schedule(rows):
    return Schedule(queue=RowQueue(rows=rows, first_retry=rows), budget=Budget(), progress=Progress(total=rows))


def play_batch(chance, tasks, job=CHECKED, concurrency=8, schedule=None):
    """Its progress, and its drafts by kind. A row takes as long as its tokens, and is learned from when it ends."""
    schedule, kinds, under_way, now = schedule or new_schedule(len(tasks)), Counter(), [], 0
    while not schedule.is_over:
        if schedule.can_start and len(under_way) < concurrency:
            position = schedule.start_row()
            respond = model(chance, tasks[position], kinds)
            result, state = play(job, respond, **schedule.advice_for(position))
            ending = RowResult.load(dict(result) | {"payoffs": state.payoffs})
            heapq.heappush(under_way, (now + weighted_tokens(result.usage), position, ending))
        else:
            now, position, ending = heapq.heappop(under_way)
            schedule.end_row(position, ending, job)
    return schedule.progress, kinds


def best_of_n(tasks, tokens):
    """The expected passes of sampling until a pass, with the cap on samples that spends these tokens."""
    passes, failing = 0, [1] * len(tasks)
    while tokens > 0 and sum(failing) > 0.01:
        share = min(1, tokens / (sum(failing) * WRITE_TOKENS))
        tokens -= sum(failing) * WRITE_TOKENS
        passes += share * sum(left * task.fresh for left, task in zip(failing, tasks, strict=True))
        failing = [left * (1 - task.fresh) for left, task in zip(failing, tasks, strict=True)]
    return passes


def lead_over_best_of_n(make_tasks, batches=40, job=CHECKED):
    """In points of pass rate, at equal spend."""
    chance, lead, rows = random.Random(1), 0, 0
    for _ in range(batches):
        tasks = make_tasks(chance)
        progress, _ = play_batch(chance, tasks, job)
        lead += progress.passed - best_of_n(tasks, weighted_tokens(progress.usage))
        rows += len(tasks)
    return 100 * lead / rows


def test_a_batch_keeps_up_with_best_of_n_where_edits_do_not_pay():
    assert lead_over_best_of_n(lambda chance: uneven_tasks(chance, fresh=0.2, edit=0.12)) > -5


def test_a_batch_beats_best_of_n_where_edits_pay():
    assert lead_over_best_of_n(lambda chance: uneven_tasks(chance, fresh=0.2, edit=0.6), batches=10) > 15


def test_easy_rows_that_pass_at_once_are_no_reason_to_write_the_hard_ones_afresh():
    tasks = [Task(1, 1), Task(1, 1), Task(0.02, 0.4)] * 100
    _, kinds = play_batch(random.Random(1), tasks)
    assert kinds["edit"] > 3 * kinds["write"]


def test_a_batch_recovers_from_bad_luck_and_what_it_knows_stays_small():
    schedule = new_schedule(600)
    schedule.payoffs.add(edit_by(0), Payoff(rounds=20, tokens=20 * EDIT_TOKENS))
    schedule = unpack(Schedule, pack(schedule))
    _, kinds = play_batch(random.Random(1), [Task(0.1, 0.9)] * 600, schedule=schedule)
    assert kinds["edit"] > kinds["write"]
    assert len(pack(schedule.payoffs).payload.data) < 400


def actions(job, edit_tokens=100, length=1):
    """Of a run in which no draft is better than the first, and a fresh one costs 100 tokens."""
    kinds, serial = [], itertools.count()

    def respond(step):
        if step.kind == "evaluate":
            return Outcome(checks=[CheckResult(name="c", closeness=1 / (2 + step.round))])
        kinds.append(step.kind[0])
        tokens = edit_tokens if step.kind == "edit" else 100
        return Outcome(draft=f"{next(serial)}" * length, usage=Usage(input_tokens=tokens))

    play(job, respond)
    return "".join(kinds)


@pytest.mark.parametrize("fresh_after", [1, 2, 5, 20])
def test_at_equal_cost_fresh_after_counts_the_fruitless_edits(fresh_after):
    job = CHECKED.but(fresh_after=fresh_after, max_rounds=fresh_after + 1)
    assert actions(job) == "w" + "e" * fresh_after + "w"


def test_edits_that_keep_gaining_go_on():
    def respond(step):
        if step.kind == "evaluate":
            return Outcome(checks=[CheckResult(name="c", closeness=step.round / 10)])
        assert (step.kind == "write") == (step.round == 0)
        return Outcome(draft=f"Draft {step.round}.", usage=Usage(input_tokens=200 if step.round else 100))

    assert play(CHECKED.but(max_rounds=10), respond)[0].passed


def test_expensive_edits_give_way_sooner_and_cheap_patches_later():
    assert actions(CHECKED, edit_tokens=200) == "weww"
    assert actions(CHECKED.but(max_rounds=8), edit_tokens=30, length=3000) == "w" + "e" * 8


@pytest.mark.parametrize("change", [{"fresh_after": 0}, {"start": "Mine."}, {"functions": {"editor": "my.py:edit"}}])
def test_some_drafts_are_never_written_afresh(change):
    assert actions(CHECKED.but(max_rounds=8, **change), edit_tokens=10_000).removeprefix("w") == "e" * 8


def editors(*marks):
    """Who edits in each round, where each draft gets these marks for two musts and a quality."""
    job = Job(start="Mine.", musts=["a", "b"], qualities=["q"], bar=10, models={"editor": ["x", "y", "z"]})
    names = []

    def respond(step):
        if step.kind == "edit":
            names.append(job.models.editors[step.editor])
            return Outcome(draft=f"Draft {step.round}.")
        found = {key: Mark(value=value) for key, value in zip(step.criteria, marks[step.round], strict=True)}
        return Outcome(checks=[], vote=Vote(marks=found))

    play(job.but(max_rounds=len(marks) - 1), respond)
    return "".join(names)


def test_each_edit_without_gain_goes_one_editor_up_until_the_last():
    assert editors(*[(0, 0, 5)] * 5) == "xyzz"


def test_after_a_gain_the_cheapest_editor_gets_only_what_it_has_not_failed_at():
    assert editors((0, 0, 5), (0, 0, 5), (1, 0, 5), (1, 1, 4), (1, 1, 5)) == "xyyx"


def test_an_untried_editor_is_not_blamed_for_a_cheaper_one():
    job = CHECKED.but(models={"editor": ["x", "y", "z"]})
    assert actions(job, edit_tokens=200) == "weee"
