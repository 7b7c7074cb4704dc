"""How a judge is asked: every criterion in one call, or for a small model one token at a time."""

import asyncio
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.activities.providers.turns import Turns
from redraft.core.job import Criterion, Job
from redraft.core.verdicts import SURE, in_own_words, mark_from, probability_of_yes
from redraft.testing import Reply

QUALITY = Criterion("quality_1", "vivid", 1)


@pytest.fixture
def judge(endpoint, monkeypatch, request):
    """Scores a draft with a small judge. What a worker learns of a server goes by the model's name."""
    monkeypatch.setenv("REDRAFT_ENDPOINT_TINY_URL", endpoint.url)
    monkeypatch.setenv("REDRAFT_ENDPOINT_TINY_SMALL", "1")
    return lambda **job: redraft.refine(
        **{"start": "Lisbon.", "max_rounds": 0} | job, model=f"tiny:{request.node.name}"
    )


def looks(endpoint):
    return ["first" if request.is_yes_or_no else "second" for request in endpoint.calls("judge")]


def test_a_small_judge_gives_one_token_for_each_criterion_after_the_same_draft(endpoint, judge):
    endpoint.judge = [0.98, 0.01, 0.5]
    result = judge(musts=["names a city", "names a price"], qualities=["vivid"])
    found = [(v.met, v.grade, v.probability) for v in result.rounds[0].verdicts]
    assert found == [(True, None, 0.98), (False, None, 0.01), (None, 3, 0.5)]
    assert looks(endpoint) == ["first"] * 3
    assert len({request.text.rpartition("</draft")[0] for request in endpoint.requests}) == 1
    assert result.usage.calls == 3


@pytest.mark.parametrize(("first", "second"), [(0.7, False), (0.7, True), (0.3, True)])
def test_an_unsure_answer_is_settled_by_a_second_look(endpoint, judge, first, second):
    endpoint.judge = [first, second]
    result = judge(musts=["names a city"])
    (verdict,) = result.rounds[0].verdicts
    assert (result.passed, verdict.probability, verdict.evidence) == (second, first, "As scripted.")
    assert looks(endpoint) == ["first", "second"]


def test_a_call_for_quotes_cannot_overrule_a_sure_no(endpoint, judge):
    endpoint.judge = [0.001, True, 0.001, True]
    result = judge(start="Lisbon is a city. " * 60, musts=["names a price"], max_rounds=1)
    assert (result.rounds[0].verdicts[0].met, result.passed) == (False, False)


def test_an_answer_that_is_only_quoted_is_no_verdict(endpoint, judge):
    endpoint.judge = [0.7, 'It says "So: Yes" of itself.', "It names none. So: **No**."]
    (verdict,) = judge(musts=["names a city"]).rounds[0].verdicts
    assert (verdict.met, verdict.evidence, len(endpoint.requests)) == (False, "It names none.", 3)


async def test_a_local_model_finishes_with_one_draft_before_it_reads_the_next():
    turns, order = Turns(1), []

    async def judge(draft):
        for _ in range(3):
            async with turns.take(draft):
                order.append(draft)
                await asyncio.sleep(0)
            await asyncio.sleep(0)

    await asyncio.gather(judge("a"), judge("b"))
    assert "".join(order) == "aaabbb"


def test_the_terminal_and_the_page_say_how_sure_the_judge_was(endpoint, judge, cli, tmp_path):
    endpoint.judge = [0.97, 0.3, True]
    id = judge(musts=["names a city", "is short"]).id
    cli("report", id, "--out", "page.html")
    for shown in (cli("show", id).stdout, (tmp_path / "page.html").read_text()):
        assert "Yes, 97% sure" in shown
        assert "As scripted. (at first: No, 70% sure)" in shown


def test_the_editor_learns_what_a_small_judge_missed(endpoint, judge):
    endpoint.judge = [0.01, 0.4, False, True]
    assert judge(musts=["names a price", "names a day"], max_rounds=1).passed
    (edit,) = endpoint.calls("editor")
    assert "names a price" in edit.text
    assert "names a day: As scripted." in edit.text


REFUSAL = Reply(status=400, body={"error": {"message": "`logprobs` is not supported with this model"}})


@pytest.mark.parametrize("without", [["Yes"], [REFUSAL, True]], ids=["ignored", "refused"])
def test_a_server_without_probabilities_is_asked_for_them_once(endpoint, judge, without):
    endpoint.judge = [*without, False, True, 4]
    result = judge(musts=["a", "b"], qualities=["c"])
    found = [(v.met, v.grade, v.probability) for v in result.rounds[0].verdicts]
    assert found == [(False, None, None), (True, None, None), (None, 4, None)]
    assert looks(endpoint) == ["first"] * len(without) + ["second"] * 3


def test_a_model_that_votes_again_is_not_asked_for_the_same_probabilities(endpoint, judge):
    endpoint.judge = [0.99, False, False]
    assert not judge(musts=["names a city"], models={"votes": 3}).passed
    assert looks(endpoint) == ["first", "second", "second"]


@pytest.mark.parametrize(
    ("tokens", "yes"),
    [
        ({"Yes": 0.6, " yes": 0.2, "No": 0.2}, 0.8),
        ({"**No": 0.9, "YES": 0.1}, 0.1),
        ({"Yes": 0.99, "The": 0.009}, 0.99 / 0.991),
        ({"<think>": 0.9, "Yes": 0.1}, None),
        ({}, None),
    ],
)
def test_the_probability_of_yes(tokens, yes):
    assert probability_of_yes(tokens) == (None if yes is None else pytest.approx(yes))


@given(st.floats(0, 1), st.floats(0, 1))
def test_a_likelier_yes_never_gets_a_lower_grade(one, other):
    low, high = (mark_from(yes, QUALITY).value for yes in sorted([one, other]))
    assert 1 <= low <= high <= 5


def test_a_quality_reaches_the_usual_bar_where_the_judge_is_sure():
    assert [mark_from(yes, QUALITY).value for yes in (SURE - 0.01, SURE)] == [3.96, 4]
    assert mark_from(1 - math.exp(-7), QUALITY).value < mark_from(1 - math.exp(-8), QUALITY).value


def test_a_hosted_judge_answers_under_each_criterions_own_words(endpoint):
    endpoint.judge = [[True, False, 5]]
    result = redraft.refine(
        start="Lisbon.", musts=["States a price, in $", "说明价格"], qualities=["vivid"], max_rounds=0
    )
    assert list(endpoint.requests[0].criteria) == ["States a price, in $?", "说明价格?", "vivid?"]
    assert [verdict.met for verdict in result.rounds[0].verdicts] == [True, False, None]


@given(
    st.lists(st.sampled_from(["feedback", "faults", "?", "!", "a b", "A, b", "must 1", "x" * 99, "x" * 98]), min_size=1)
)
def test_no_two_criteria_share_a_key(musts):
    keys = [criterion.key for criterion in in_own_words(Job.parse({"task": "t", "musts": musts}).criteria)]
    assert len({*keys, "feedback", "faults", ""}) == len(musts) + 3
