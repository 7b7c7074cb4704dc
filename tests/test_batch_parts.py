"""A batch's queue, budget and output, without a server."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft.batches.budget import Budget
from redraft.batches.queue import RowQueue
from redraft.core.job import Limits
from redraft.core.result import Result
from redraft.core.usage import Usage
from redraft.inputs.rows.output import added_names, as_cell


def play(queue, fails):
    played = []
    while (row := queue.take(running=0)) is not None:
        played.append(row)
        queue.record(row, failed=fails(row))
    return played


@given(st.integers(0, 99), st.integers(1, 20))
def test_a_block_of_bad_rows_does_not_stop_the_rest(start, length):
    queue = RowQueue(range(300), [])
    assert sorted(play(queue, lambda row: start <= row < start + length)) == list(range(300))


def test_a_cause_that_appears_halfway_stops_the_rest():
    queue, answers = RowQueue(range(1000), []), iter([False] * 500)
    assert len(play(queue, lambda _: next(answers, True))) == 509 and queue.has_given_up


def test_rows_that_always_fail_do_not_bar_the_way():
    assert play(RowQueue([50, 51], range(50)), lambda row: row < 49) == [50, 51, *range(50)]


@given(st.integers(1, 5000), st.lists(st.integers(0, 500), max_size=40))
def test_rows_that_keep_to_their_allowances_keep_to_the_budget(tokens, costs):
    budget, waiting, running, spent = Budget(Limits(tokens=tokens)), list(enumerate(costs)), [], 0
    while True:
        while waiting and budget.has_room:
            budget.allow(str(waiting[0][0]))
            running.append(waiting.pop(0))
        if not running:
            break
        id, cost = running.pop(0)
        cost = min(cost, budget.limits(str(id), Limits(), Usage()).tokens)
        budget.charge(Result(id=str(id), exit="cleared_bar", usage=Usage(input_tokens=cost)))
        spent += cost
    assert spent == tokens if waiting else spent <= tokens


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "- a bullet"])
def test_a_formula_stays_text(text):
    assert as_cell(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-5", "-1,5", "+4420", "-1e-3", "-15%", "-", "007", "a=b", ""])
def test_other_cells_stay_as_typed(text):
    assert as_cell(text) == text


def test_added_columns_never_take_a_name_in_use():
    names = added_names(["Draft", "redraft_draft", "Run ID"])
    assert (names["draft"], names["run_id"], names["score"]) == ("redraft_draft_2", "redraft_run_id", "score")
