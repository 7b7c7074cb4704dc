import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft import Job
from redraft.core.score import misses_a_must, needs_another_vote, passes, score, tally

THREE_MUSTS = Job(task="t", musts=["a", "b", "c"])


def marks(job, *values):
    return {criterion.key: value for criterion, value in zip(job.criteria, values, strict=True)}


def would_pass(job, marks):
    return passes(job.pass_mark, score(job, marks), misses_a_must(job, marks))


@pytest.mark.parametrize(("met", "expected"), [((1, 1, 1), 10), ((1, 0, 1), 7), ((0, 0, 1), 4), ((0, 0, 0), 1)])
def test_three_musts_alone(met, expected):
    assert score(THREE_MUSTS, marks(THREE_MUSTS, *met)) == expected


def test_weights_and_the_floor():
    job = Job(task="t", musts=["a", "b"], qualities=["x", {"text": "y", "weight": 3}])
    assert score(job, marks(job, 1, 1, 1, 5)) == 8
    assert score(job, marks(job, 0, 0, 2, 2)) == 1


@given(st.lists(st.floats(0.01, 100), min_size=1, max_size=8), st.floats(2, 1000))
def test_all_fours_clear_the_default_bar_and_a_missed_must_never_does(weights, scale):
    job = Job(task="t", scale=scale, musts=["m"], qualities=[{"text": "q", "weight": w} for w in weights])
    assert would_pass(job, marks(job, 1, *[4] * len(weights)))
    assert not would_pass(job, marks(job, 0, *[5] * len(weights)))


def test_an_explicit_bar_of_zero_is_honoured_and_forgives_no_must():
    job = Job(task="t", musts=["m"], qualities=["q"], bar=0)
    assert would_pass(job, marks(job, 1, 1))
    assert not would_pass(job, marks(job, 0, 5))


def test_a_panel_takes_the_majority_and_the_median_and_a_tie_fails():
    assert tally([{"m": 1, "q": 5}, {"m": 0, "q": 1}, {"m": 1, "q": 4}]) == {"m": 1, "q": 4}
    assert tally([{"m": 1, "q": 5}, {"m": 0, "q": 2}]) == {"m": 0, "q": 2}


@given(
    st.lists(st.tuples(st.integers(0, 1), st.integers(1, 5), st.integers(1, 5)), min_size=2, max_size=7),
    st.sampled_from([0, 5, 8]),
)
def test_stopping_early_never_changes_the_outcome_of_a_confirmation(ballots, bar):
    job = Job(task="t", musts=["m"], qualities=["x", "y"], bar=bar, models={"votes": len(ballots)})
    votes = [marks(job, *ballot) for ballot in ballots]
    asked = next(n for n in itertools.count() if not needs_another_vote(job, votes[:n]))
    by_first, by_those_asked, by_all = (would_pass(job, tally(votes[:n])) for n in (1, asked, len(votes)))
    assert by_those_asked == (by_first and by_all)
    assert by_first or asked == 1
