"""Usage, cost, and the exits that limits bring."""

import pytest

import redraft
from redraft.testing import Reply

VIVID = {"task": "Pitch Lisbon.", "qualities": ["vivid"]}
HUNDRED = {"prompt_tokens": 80, "completion_tokens": 20}


def test_patience_ends_a_run_as_stalled_unless_the_cap_falls_due_too(endpoint):
    endpoint.judge = [2, 1, 3, 3]
    result = redraft.refine(**VIVID, max_rounds=9, limits={"patience": 2})
    assert (result.exit, len(result.rounds), result.best_round) == ("stalled", 5, 2)
    assert redraft.refine(**VIVID, max_rounds=2, limits={"patience": 2}).exit == "max_rounds"


@pytest.mark.parametrize(("tokens", "calls", "score"), [(100, 1, None), (200, 2, 4), (201, 3, 4)])
def test_no_call_starts_once_the_budget_is_spent(endpoint, tokens, calls, score):
    endpoint.writer = endpoint.editor = [Reply(usage=HUNDRED)]
    endpoint.judge = [Reply(2, usage=HUNDRED)]
    result = redraft.refine(**VIVID, max_rounds=1, limits={"tokens": tokens})
    assert (result.exit, result.draft, result.score) == ("budget", "Draft 1 by the writer.", score)
    assert len(endpoint.requests) == calls


def test_a_failed_attempt_that_spends_the_budget_is_not_retried(endpoint):
    endpoint.writer = [Reply(body={"error": {"code": 502}, "usage": HUNDRED})]
    assert (redraft.refine(**VIVID, limits={"tokens": 100}).exit, len(endpoint.requests)) == ("budget", 1)


def test_free_checks_still_run_and_a_pass_beats_the_budget(endpoint):
    assert redraft.refine(task="t", checks={"max_words": 9}, limits={"tokens": 1}).exit == "cleared_bar"


def test_calls_that_report_nothing_are_counted_apart_and_estimated_for_the_budget(endpoint):
    endpoint.writer = [Reply("word " * 400, usage=False)]
    result = redraft.refine(**VIVID, model="gpt-6-luna", limits={"tokens": 300})
    usage = result.usage
    assert (result.exit, usage.calls, usage.unreported_calls, usage.input_tokens, usage.usd) == (
        "budget",
        1,
        1,
        0,
        None,
    )


def test_cost_comes_from_list_prices_or_settings_and_is_otherwise_null(endpoint, monkeypatch):
    monkeypatch.setenv("REDRAFT_PRICES", '{"mine": {"input": 10, "output": 100, "cached": 1}}')
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1200}  # Reasoning is only in the total.
    endpoint.writer = lambda request: Reply(
        usage=usage | {"prompt_tokens_details": {"cached_tokens": 500 * (request.model == "mine")}}
    )
    costs = [
        redraft.refine(task="t", checks={"max_words": 9}, model=m).usage.usd for m in ("gpt-6-luna", "mine", "odd")
    ]
    assert costs == [pytest.approx(0.0002), pytest.approx(0.0255), None]
    assert redraft.refine(**VIVID, model="mine", limits={"usd": 0.02}).exit == "budget"


def test_a_dollar_limit_on_an_unknown_price_is_refused(endpoint):
    with pytest.raises(redraft.InputError, match="price of 'odd' is unknown"):
        redraft.refine(**VIVID, model="gpt-6-luna", judge="odd", limits={"usd": 1})
    assert not endpoint.requests


def test_the_deadline_cancels_the_call_in_flight(endpoint):
    endpoint.editor, endpoint.judge = [Reply(delay=600)], [2]
    result = redraft.refine(**VIVID, max_rounds=1, limits={"minutes": 0.05})
    assert (result.exit, result.score, result.usage.unreported_calls) == ("deadline", 4, 1)
