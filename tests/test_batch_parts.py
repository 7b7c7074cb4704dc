"""A batch's queue, budget and rows, without a server."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft import Job
from redraft.core.batch.budget import Budget
from redraft.core.batch.lookups import RowPage
from redraft.core.batch.queue import RowQueue
from redraft.core.batch.result import Progress
from redraft.core.batch.rows import Row, RowResult, RowRun, content_of, is_finished
from redraft.core.batch.schedule import Schedule
from redraft.core.job import Limits
from redraft.core.result import Result, Round
from redraft.core.usage import Usage
from redraft.history.pages import PAGE_BYTES, row_pages
from redraft.history.payloads import pack, unpack


def play(queue, fails):
    played = []
    while queue.can_take(open_rows=0):
        played.append(row := queue.take())
        queue.record(row, failed=fails(row))
    return played


@given(st.integers(0, 99), st.integers(1, 20))
def test_a_block_of_bad_rows_does_not_stop_the_rest(start, length):
    queue = RowQueue(rows=300, first_retry=300)
    assert sorted(play(queue, lambda row: start <= row < start + length)) == list(range(300))


@given(st.lists(st.booleans(), max_size=60), st.integers(0, 60))
def test_no_row_is_taken_twice_or_passed_over(failures, retries):
    queue = RowQueue(rows=len(failures), first_retry=max(0, len(failures) - retries))
    played = play(queue, failures.__getitem__)
    assert len(played) == len(set(played))
    assert queue.has_given_up or sorted(played) == list(range(len(failures)))


def test_a_cause_that_appears_halfway_stops_the_rest():
    queue, answers = RowQueue(rows=1000, first_retry=1000), iter([False] * 500)
    assert len(play(queue, lambda _: next(answers, True))) == 509 and queue.has_given_up


def test_rows_that_always_fail_do_not_bar_the_way():
    assert play(RowQueue(rows=52, first_retry=2), lambda row: 2 <= row < 51) == list(range(52))


@given(
    st.integers(1, 5000),
    st.lists(st.lists(st.integers(0, 300), min_size=1, max_size=4), min_size=1, max_size=30),
    st.integers().map(random.Random),
)
def test_the_budget_is_passed_by_one_call_at_most(tokens, rows, chance):
    """Each row is a list of calls. Its run makes the next while it is under its limit."""
    budget = Budget.of(Limits(tokens=tokens), {"tokens": 300})
    queue = RowQueue(rows=len(rows), first_retry=len(rows))
    schedule = Schedule(queue=queue, budget=budget, progress=Progress(total=len(rows)))
    spent, unmade = [0] * len(rows), [list(calls) for calls in rows]
    while not schedule.is_over:
        while schedule.can_start and len(schedule.open) < 16:
            schedule.start_row()
        schedule = unpack(Schedule, pack(schedule))  # As when it continues as new.
        position = chance.choice(sorted(schedule.open))
        limit = schedule.budget.limits_for(position, Limits(), Usage(input_tokens=spent[position])).tokens
        while unmade[position] and spent[position] < limit:
            spent[position] += unmade[position].pop()
        exit = "budget" if unmade[position] else "cleared_bar"
        result = RowResult(id="", exit=exit, score=10, usage=Usage(input_tokens=spent[position]))
        schedule.end_row(position, result, Job(task="t", musts=["m"]))
    assert sum(spent) < tokens + 300
    assert sum(spent) >= tokens if any(unmade) else schedule.progress.done == len(rows)


JOB = Job(task="t", musts=["m"], limits={"patience": 2, "minutes": 1, "tokens": 100})


@pytest.mark.parametrize(
    ("exit", "score", "goes_on_with"),
    [
        ("cleared_bar", 8, {"bar": 9}),
        ("max_rounds", 7, {"max_rounds": 4}),
        ("max_rounds", 7, {"bar": 7}),
        ("budget", 7, {"limits": {"tokens": 101}}),
        ("stalled", 7, {"limits": {"patience": 3}}),
        ("deadline", None, {"limits": {}}),
    ],
)
def test_a_finished_row_goes_on_only_when_what_ended_it_has_changed(exit, score, goes_on_with):
    result = Result(id="", exit=exit, score=score, rounds=[Round(round=0)] * 4, usage=Usage(input_tokens=100))
    run = RowRun(result=result, limits=JOB.limits)
    assert is_finished(run, JOB) and is_finished(run, JOB.but(max_rounds=2, bar=7.5))
    assert not is_finished(run, JOB.but(**goes_on_with))
    assert content_of(JOB.but(**goes_on_with)) == content_of(JOB) != content_of(JOB.but(musts=["other"]))


@given(st.lists(st.integers(0, 300_000), max_size=12))
def test_pages_hold_every_row_in_order_and_stay_small(sizes):
    rows = [Row(run=str(number), variables={"text": "x" * size}) for number, size in enumerate(sizes)]
    read = []
    for start, page in row_pages(rows):
        assert start == len(read) and len(page.payload.data) < PAGE_BYTES + 1000
        read += unpack(RowPage, page).rows
    assert read == rows
