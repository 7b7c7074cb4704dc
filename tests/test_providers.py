"""Whole runs against servers that misbehave: retries, usage and keys."""

import json
import time

import pytest

import redraft
from redraft.testing import Reply, ScriptedEndpoint
from tests.helpers import history_of

JOB = {"task": "Pitch Lisbon.", "musts": ["names a place"]}
KEY = "sk-dummy-0123456789abcdef"


def refusal(status, message, **error):
    return Reply(status=status, body={"error": {"message": message, **error}})


def message(**fields):
    return Reply(body={"choices": [{"message": fields, "finish_reason": "stop"}]})


def test_passing_failures_are_retried_by_one_layer_after_the_requested_wait(endpoint):
    script, times = [Reply(status=503), Reply(status=429, headers={"Retry-After": "2"}), "Lisbon."], []
    endpoint.writer = lambda _: times.append(time.monotonic()) or script[len(times) - 1]
    result = redraft.refine(**JOB)
    assert (result.exit, result.usage.calls, result.usage.unreported_calls) == ("cleared_bar", 2, 0)
    assert times[2] - times[1] >= 1.9
    assert max(e.activity_task_started_event_attributes.attempt for e in history_of(result.id).events) == 3


@pytest.mark.parametrize(
    "mishap",
    [
        Reply(hang_up=True),
        Reply(body=b"<html>Bad gateway</html>"),
        Reply(body=b""),
        Reply(body={"choices": []}),
        Reply(body={"error": {"code": 502, "message": "upstream"}}),
        Reply(delay=30),
    ],
)
def test_garbage_resets_and_hangs_are_retried(endpoint, monkeypatch, mishap):
    monkeypatch.setenv("REDRAFT_CALL_SECONDS", "1.5")
    endpoint.writer = [mishap, "Lisbon."]
    result = redraft.refine(**JOB)
    assert (result.exit, result.draft, result.usage.calls) == ("cleared_bar", "Lisbon.", 2)
    assert result.usage.unreported_calls == (not isinstance(mishap.body, dict))


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (refusal(401, "Bad key"), "Check OPENAI_API_KEY"),
        (Reply(status=429, headers={"Retry-After": "86400"}), "wait of 86400 s"),
    ],
)
def test_permanent_errors_fail_at_once_with_the_cause(endpoint, reply, said):
    endpoint.writer = lambda _: reply
    result = redraft.refine(**JOB)
    assert (result.exit, len(endpoint.requests)) == ("error", 1)
    assert said in result.error


def test_a_judge_outage_is_an_error_and_not_a_bad_draft(endpoint, monkeypatch):
    monkeypatch.setenv("REDRAFT_RETRY_SECONDS", "1")
    endpoint.judge = [Reply(status=503)]
    result = redraft.refine(**JOB)
    assert (result.exit, result.draft, result.score) == ("error", "Draft 1 by the writer.", None)
    assert [request.role for request in endpoint.requests] == ["writer", "judge", "judge"]


def test_the_usage_of_a_failed_attempt_is_counted(endpoint):
    billed = {"error": {"code": 502}, "usage": {"prompt_tokens": 100_000, "completion_tokens": 7}}
    endpoint.writer = [Reply(body=billed), refusal(401, "No")]
    assert redraft.refine(**JOB).usage.input_tokens == 100_000


@pytest.mark.parametrize("accepted", ["json_object", None])
def test_a_server_without_json_schemas_is_asked_another_way_from_then_on(endpoint, accepted):
    def form(request):
        return request.body.get("response_format", {}).get("type")

    endpoint.judge = lambda request: form(request) == accepted or refusal(400, "This response_format is unavailable")
    assert redraft.refine(**JOB).passed
    endpoint.requests.clear()
    assert redraft.refine(**JOB).passed
    assert [form(request) for request in endpoint.calls("judge")] == [accepted]


@pytest.mark.parametrize(
    "unusable",
    [
        message(content=None, reasoning_content="Hmm."),
        message(content=None, refusal="No."),
        refusal(400, "Filtered", code="content_filter"),
        refusal(400, "Failed to generate JSON", code="json_validate_failed"),
    ],
)
def test_a_withheld_verdict_is_asked_for_again(endpoint, unusable):
    endpoint.judge = [unusable, False]
    assert redraft.refine(**JOB, max_rounds=0).score == 7


@pytest.mark.parametrize(("tokens_read", "exit"), [(4096, "error"), (700, "error"), (5100, "cleared_bar")])
def test_a_prompt_that_the_server_cut_yields_no_verdict(endpoint, tokens_read, exit):
    endpoint.judge = [Reply(True, usage={"prompt_tokens": tokens_read, "completion_tokens": 9})]
    result = redraft.refine(**JOB, start="The trams climb steep hills. " * 850)
    assert (result.exit, "cut the prompt" in (result.error or "")) == (exit, exit == "error")


def test_each_endpoint_gets_only_its_own_key(endpoint, monkeypatch):
    with ScriptedEndpoint() as keyless, ScriptedEndpoint() as keyed:
        for name, value in {
            "OPENAI_API_KEY": KEY,
            "OPENAI_ORG_ID": "org-secret",
            "OPENAI_CUSTOM_HEADERS": "X-Token: secret\nAuthorization: Bearer secret",
            "REDRAFT_ENDPOINT_HOME_URL": keyless.url,
            "REDRAFT_ENDPOINT_AWAY_URL": keyed.url,
            "REDRAFT_ENDPOINT_AWAY_KEY": "away-key",
        }.items():
            monkeypatch.setenv(name, value)
        assert redraft.refine(**JOB, writer="llama3:8b", judge=["home:qwen:7b", "away:big"]).passed
    assert [[request.model for request in e.requests] for e in (endpoint, keyless, keyed)] == [
        ["llama3:8b"],
        ["qwen:7b"],
        ["big"],
    ]
    assert keyed.requests[0].headers["authorization"] == "Bearer away-key"
    sent = str([keyless.requests[0].headers, keyed.requests[0].headers])
    assert KEY not in sent
    assert "secret" not in sent


def test_a_blank_from_a_small_editor_is_not_scored(endpoint, monkeypatch):
    monkeypatch.setenv("REDRAFT_ENDPOINT_TINY_URL", endpoint.url)
    monkeypatch.setenv("REDRAFT_ENDPOINT_TINY_SMALL", "1")
    endpoint.editor, endpoint.judge = ["At [address].", "At 4 Elm Road."], [False, True]
    assert redraft.refine(start="Come!", musts=["gives an address"], model="tiny:m").draft == "At 4 Elm Road."


def test_a_masked_key_in_a_refusal_stays_out_of_the_round(endpoint):
    endpoint.editor, endpoint.judge = [message(refusal="Not for dummy-ke************cdef")], [False]
    assert redraft.refine(**JOB, max_rounds=1).rounds[1].note == "the model refused: Not for [key]"


def test_a_failure_that_may_be_billed_is_tried_five_times(endpoint, monkeypatch):
    monkeypatch.setattr("redraft.activities.durable.MAX_BACKOFF_SECONDS", 0.01)
    endpoint.writer = [Reply(body=b"<html>")] * 6
    result = redraft.refine(**JOB)
    assert (result.exit, len(endpoint.requests), result.usage.unreported_calls) == ("error", 5, 5)


@pytest.mark.parametrize(
    "echo",
    [
        refusal(401, "Bearer%20{key}"),
        refusal(401, "x" * 470 + "{key}"),
        refusal(400, "\ud83d {key}"),
        Reply(body="t:\n{key}"),
    ],
)
def test_no_part_of_an_echoed_key_is_kept(endpoint, monkeypatch, echo):
    monkeypatch.setenv("OPENAI_API_KEY", key := "gsk_0123456789abcdefghijklmnopqrstuv")
    monkeypatch.setenv("REDRAFT_RETRY_SECONDS", "0")
    endpoint.writer = [Reply(status=echo.status, body=json.dumps(echo.body).replace("{key}", key).encode())]
    result = redraft.refine(**JOB)
    assert ("[key]" in result.error, "gsk_0" in result.error, len(endpoint.requests)) == (True, False, 1)


def test_a_billed_failure_is_counted_even_if_the_run_is_then_cut_short(endpoint):
    endpoint.writer = [Reply(body={"error": {"code": 502}, "usage": {"prompt_tokens": 9000}}), Reply(delay=600)]
    result = redraft.refine(**JOB, limits={"minutes": 0.04})
    assert (result.exit, result.usage.input_tokens) == ("deadline", 9000)


def test_a_verdict_that_groq_cut_off_is_counted_and_given_more_room(endpoint):
    cut = "max completion tokens reached before generating a valid document"
    endpoint.judge = [refusal(400, "Failed to generate JSON", code="json_validate_failed", failed_generation=cut), True]
    result = redraft.refine(**JOB, params={"judge": {"max_completion_tokens": 100}})
    assert (result.passed, result.usage.calls, result.usage.unreported_calls) == (True, 3, 1)
    assert [request.body["max_tokens"] for request in endpoint.calls("judge")] == [100, 200]
