"""Decisions that name their round, that come as signals, and that reopen a finished run."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.client.session import close_sessions
from redraft.core import loop
from redraft.core.attempt import Attempt
from redraft.core.corrections import corrected, with_fields
from redraft.core.job import Job
from redraft.core.state import State
from redraft.core.steering import Accept
from redraft.embedded import stop_all
from redraft.system.threads import blocking
from redraft.testing import Reply
from tests.helpers import eventually, history_of, with_client
from tests.test_steering import waiting

JOB = {"task": "Pitch Lisbon.", "qualities": ["vivid"]}
SHORT = {"task": "Pitch Lisbon.", "checks": {"max_words": 3}, "max_rounds": 0}


def signal(id, name, *arguments):
    with_client(lambda client: client.get_workflow_handle(id).signal(name, args=arguments))


def test_a_decision_on_a_round_that_is_no_longer_the_best_is_refused(endpoint):
    run = redraft.start(JOB, review=True)
    waiting(run.id)
    endpoint.editor = [Reply(delay=60)]
    run.steer("Shorter.", round=0)
    with pytest.raises(redraft.InputError, match="still being worked on"):
        run.accept(round=0)
    endpoint.release()
    waiting(run.id, rounds=2)
    for decide in (lambda: run.accept(round=0), lambda: run.steer(draft="Mine.", round=0)):
        with pytest.raises(redraft.InputError, match="changed since you saw it"):
            decide()
    assert [round.asked_for for round in run.accept(round=1).rounds] == ["", "Shorter."]


def test_a_better_draft_that_lands_with_the_acceptance_does_not_take_its_place():
    state = State.begin(Job(task="t", functions={"judge": "j"}))
    loop.close_round(state, [Attempt(round=0, draft="seen", checks=[], number=1)])
    Accept(round=0).apply(state)
    loop.close_round(state, [Attempt(round=1, draft="unseen", checks=[], number=2)])
    assert state.result("id", loop.due_exit(state)).draft == "seen"


def test_a_signal_with_no_worker_outlives_the_server(own_home, endpoint):
    id = redraft.start(JOB, review=True).id
    waiting(id)
    blocking(close_sessions)()
    signal(id, "steer", "Mention the trams.")
    stop_all()
    assert not eventually(lambda: redraft.show(id)).waiting
    run = redraft.open(id)
    rounds = run.watch()
    assert [next(rounds).asked_for, next(rounds).asked_for] == ["", "Mention the trams."]
    signal(id, "accept", {"round": 1})
    assert (run.result(30).exit, run.result().draft) == ("accepted", "Draft 1 by the editor.")


def test_a_signal_that_is_refused_is_kept_with_its_reason(endpoint, cli):
    run = redraft.start(JOB, review=True)
    waiting(run.id)
    signal(run.id, "steer", {"feedback": "My words.", "bar": 9, "round": 7})
    signal(run.id, "steer", {"nonsense": 1}, "more")
    signal(run.id, "accept", [1])
    signal(run.id, "steer", {"bar": 7})
    signal(run.id, "stop")
    result = run.result(30)
    assert (result.exit, result.bar, len(result.refused), len(endpoint.requests)) == ("stopped", 7, 3, 2)
    assert "My words." in cli("show", run.id).stdout


def test_an_update_takes_plain_text_and_a_wait_shows_in_temporal(endpoint):
    run = redraft.start(JOB, review=True)
    waiting(run.id)
    query = f"WorkflowId = '{run.id}' AND RedraftExit = 'waiting'"
    eventually(lambda: with_client(lambda client: client.count_workflows(query)).count)
    timer = next(event for event in history_of(run.id).events if event.HasField("timer_started_event_attributes"))
    assert "Waiting for a person" in json.loads(timer.user_metadata.summary.data)
    shown = with_client(lambda client: client.get_workflow_handle(run.id).query("__temporal_workflow_metadata"))
    assert all(
        words in shown.current_details for words in ("Waiting for a person", "Draft 1 by the writer.", "`steer`")
    )
    with_client(lambda client: client.get_workflow_handle(run.id).execute_update("steer", "Shorter."))
    assert waiting(run.id, rounds=2).rounds[1].asked_for == "Shorter."
    run.stop()


def test_a_finished_run_is_accepted_with_no_call(endpoint):
    failed = redraft.refine(SHORT)
    accepted = redraft.accept(failed.id, round=0)
    assert (accepted.exit, accepted.draft, len(endpoint.requests)) == ("accepted", failed.draft, 1)
    with pytest.raises(redraft.InputError, match="already been accepted"):
        redraft.accept(failed.id)


def test_a_correction_is_kept_even_if_it_is_worse_and_is_edited_only_on_request(endpoint):
    id = redraft.refine(SHORT, max_rounds=5, limits={"tokens": 1}).id
    run, mine = redraft.open(id), "This is a good deal longer than the limit."
    run.steer(draft=mine)
    result = run.result(30)
    assert (result.exit, result.draft, result.by_person, len(endpoint.requests)) == ("max_rounds", mine, True, 1)
    assert result.unmet == ["max_words: has 9 words; the limit is 3"]
    endpoint.editor = ["Now short."]
    result = redraft.resume(id, max_rounds=1)
    assert (result.draft, result.by_person, endpoint.calls("editor")[0].draft) == ("Now short.", False, mine)


def test_feedback_on_a_finished_run_waits_for_resume_and_outlives_an_error(endpoint):
    id = redraft.refine(SHORT).id
    redraft.steer(id, "Three words.")
    assert (redraft.show(id).exit, len(endpoint.requests)) == (None, 1)
    endpoint.editor = [Reply(status=401), "See sunny Lisbon."]
    assert redraft.resume(id).exit == "error"
    result = redraft.resume(id)
    assert (result.exit, result.rounds[1].asked_for) == ("cleared_bar", "Three words.")


def test_a_correction_outlives_a_judge_that_is_down(endpoint):
    endpoint.judge = [3, Reply(status=401), 2]
    id = redraft.refine(JOB, max_rounds=0).id
    redraft.steer(id, draft="My own.")
    assert redraft.resume(id).exit == "error"
    result = redraft.resume(id)
    assert (result.draft, result.score, result.by_person) == ("My own.", 4, True)


@given(st.text("ab\n ", min_size=1), st.sampled_from(["\n", "\r\n"]))
def test_a_draft_that_a_browser_sends_back_untouched_is_the_same(text, line_end):
    draft = text.replace("\n", line_end)
    assert corrected(Job(task="t", musts="m"), draft, text) == draft


def test_typed_fields_keep_their_kinds():
    job = Job(task="t", output={"properties": {"sku": {"type": "string"}, "count": {"anyOf": [{"type": "integer"}]}}})
    record = {"sku": 7, "count": "many", "name": "a", "price": 1.5, "sold": False, "tags": [], "extra": 1}
    typed = {"sku": "7", "count": "3", "name": "12", "price": "2", "sold": "TRUE", "tags": '["x"]', "extra": ""}
    assert with_fields(job, record, typed) == {
        "sku": "7",
        "count": 3,
        "name": "12",
        "price": 2,
        "sold": True,
        "tags": ["x"],
    }


def test_feedback_that_failed_does_not_rewrite_a_later_correction(endpoint):
    id = redraft.refine(SHORT).id
    endpoint.editor = [Reply(status=401)]
    redraft.steer(id, "Shorter.")
    assert redraft.resume(id).exit == "error"
    redraft.steer(id, draft="My own words.")
    result = redraft.resume(id)
    assert (result.draft, result.rounds[1].asked_for, len(endpoint.calls("editor"))) == ("My own words.", "", 1)
    assert result.refused == ["steer Shorter.: another decision came first"]


def test_feedback_on_a_finished_run_pays_for_one_round_and_not_for_those_that_were_left(endpoint):
    id = redraft.refine(SHORT, max_rounds=9, limits={"tokens": 10**6, "patience": 1}, fresh_after=0).id
    before = len(endpoint.requests)
    redraft.steer(id, "Shorter.")
    assert (redraft.resume(id).exit, len(endpoint.requests)) == ("max_rounds", before + 1)


def test_accepting_before_feedback_has_had_its_round_says_so(endpoint):
    id = redraft.refine(JOB).id
    redraft.steer(id, "Shorter.")
    assert "Shorter." in redraft.show(id).delay
    result = redraft.accept(id)
    assert (result.exit, result.refused) == ("accepted", ["steer Shorter.: the run was accepted first"])
