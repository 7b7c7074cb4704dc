"""Intervals, and what a race concludes from its runs."""

import random
from datetime import date
from decimal import Decimal
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft.activities.code import Code
from redraft.activities.races.types import UnknownTypeError, kind_of, with_type
from redraft.activities.values import plain
from redraft.core.intervals import difference_interval, mean_interval, wilson
from redraft.core.race.plan import RacePlan
from redraft.core.race.result import RaceRun
from redraft.core.race.standings import standings
from redraft.core.usage import Usage
from redraft.reports.race import race_page
from tests.test_report_words import words_of


def race(*, inputs=10, **entrants):
    """Each entrant is its price, and the fields of its rows in turn."""
    plan = RacePlan(task="Go.", models=list(entrants), judge="j", scorer="s", runs=1, inputs=[{}] * inputs)
    rows = [
        RaceRun(model=model, input=n, usage=Usage(input_tokens=len(model), usd=usd), seconds=1 / len(model)).model_copy(
            update=fields[n % len(fields)]
        )
        for model, (usd, *fields) in entrants.items()
        for n in range(inputs)
    ]
    return standings("id", plan, rows)


GOOD, BAD, FAILED = {"judge": 5, "scorer": 1}, {"judge": 1, "scorer": 0}, {"error": "no"}


def test_wilson_agrees_with_the_published_figures():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe (1998), table I.
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    assert wilson(0, 0) == (0, 1)


@pytest.mark.parametrize("count", [2, 3, 8, 30])
@pytest.mark.parametrize("chance", [0.05, 0.5, 0.8])
def test_intervals_cover_the_truth_with_few_runs(count, chance):
    rng = random.Random(0)
    samples = [[float(rng.random() < chance) for _ in range(count)] for _ in range(400)]
    means = [mean_interval(sample) for sample in samples]
    gaps = [difference_interval(a, b) for a, b in pairwise(samples)]
    assert sum(low <= chance <= high for low, high in means) >= 0.93 * len(means)
    assert sum(low <= 0 <= high for low, high in gaps) >= 0.93 * len(gaps)


@pytest.mark.parametrize(
    ("cheap", "inputs", "model", "words"),
    [
        ([GOOD], 10, "cheap", "not measurably worse"),
        ([BAD], 10, "costly", "not measurably worse"),
        ([GOOD | {"scorer": 0}], 10, "costly", "not measurably worse"),
        ([GOOD, FAILED], 40, "costly", "not measurably worse"),
        ([GOOD], 3, None, "too few runs"),
        ([GOOD, GOOD, GOOD, BAD], 10, None, "too few runs"),
    ],
)
def test_the_recommendation(cheap, inputs, model, words):
    advice = race(inputs=inputs, costly=(9, GOOD), cheap=(1, *cheap)).recommendation
    assert advice.model == model and words in advice.text


@pytest.mark.parametrize(
    ("fields", "words"),
    [(BAD, "by the judge is 1 of 5"), (GOOD | {"scorer": 0.2}, "by the scorer is 0.2 of 1"), (FAILED, "run failed")],
)
def test_models_that_are_equally_bad_are_not_good_enough(fields, words):
    result = race(a=(1, fields), b=(2, fields))
    assert (result.recommendation.model, result.recommendation.all_fall_short) == (None, True)
    assert words in result.recommendation.text
    assert "good enough? None." in words_of(race_page(result))


def test_a_cheap_model_within_noise_must_be_good_enough_itself():
    three, four = GOOD | {"judge": 3}, GOOD | {"judge": 4}
    result = race(inputs=20, cheap=(1, three, four, three, three), costly=(9, three, four))
    assert result.entrants[0].judge_gap.within_noise
    assert result.recommendation.model == "costly"


def test_it_says_who_was_left_out_and_what_the_jobs_judge_would_change():
    busy = GOOD | {"job_judging": Usage(calls=1, usd=5)}
    text = race(cheap=(1, busy), costly=(2, GOOD), unjudged=(0.1, {})).recommendation.text
    assert text.startswith("cheap is the cheapest")
    assert "own judge spent on each, costly costs less" in text
    assert "left out: unjudged" in text


def test_the_judge_and_the_scorer_are_not_blended():
    advice = race(a=(1, GOOD | {"scorer": 0}), b=(1, GOOD | {"judge": 1})).recommendation
    assert advice.model is None and "disagree" in advice.text


@pytest.mark.parametrize(("usd", "model", "words"), [(0, "longer", "fastest"), (None, "a", "fewest tokens")])
def test_without_prices_it_says_what_cheapest_means(usd, model, words):
    advice = race(a=(usd, GOOD), longer=(usd, GOOD)).recommendation
    assert advice.model == model and words in advice.text


def test_failures_count_and_missing_verdicts_do_not():
    mixed, unmeasured = race(inputs=3, mixed=(1, GOOD, FAILED, {}), unmeasured=(1, FAILED, {}, {})).entrants
    assert (mixed.judge, mixed.scorer, mixed.failed, mixed.unjudged, mixed.unscored) == (3, 0.5, 1, 1, 1)
    assert (unmeasured.judge, unmeasured.unjudged) == (None, 2)


@given(
    st.recursive(
        st.integers(-9, 9) | st.just(date(2027, 1, 2)) | st.just(Decimal("1.5")) | st.text("ab"),
        lambda part: (
            st.tuples(part, part) | st.dictionaries(st.integers(0, 3), part, max_size=1) | st.lists(part, max_size=1)
        ),
        max_leaves=5,
    )
)
def test_values_come_back_in_their_own_types(value):
    assert with_type(plain(value), kind_of(value, Code()), Code()) == value


def test_a_type_is_only_a_name():
    with pytest.raises(UnknownTypeError):
        with_type({"args": "true"}, "subprocess.Popen", Code())
