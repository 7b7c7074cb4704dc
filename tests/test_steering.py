"""A person's say in a run."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import redraft
from redraft.client.session import close_sessions
from redraft.system.threads import blocking
from redraft.testing import Reply
from tests.helpers import eventually, with_client


@pytest.fixture
def begin(endpoint, request):
    """Starts a run in the background. Returns its ID and its future result."""
    pool = ThreadPoolExecutor()

    def start(**fields):
        id = request.node.name
        future = pool.submit(redraft.refine, task="Pitch Lisbon.", qualities=["vivid"], id=id, **fields)
        endpoint.wait_for(1)
        return id, future

    yield start
    pool.shutdown(wait=False)


def waiting(id, rounds=1):
    return eventually(lambda: (run := redraft.show(id)).waiting and len(run.rounds) == rounds and run)


@pytest.mark.parametrize(("decide", "exit"), [(redraft.accept, "accepted"), (redraft.stop, "stopped")])
def test_review_waits_for_a_person_even_when_the_bar_is_cleared(begin, decide, exit):
    id, future = begin(review=True)
    assert (waiting(id).exit, waiting(id).score) == (None, 10)
    eventually(lambda: id in [run.id for run in redraft.list_runs(status="waiting")])
    assert decide(id) == future.result(30)
    assert (future.result().exit, future.result().draft) == (exit, "Draft 1 by the writer.")
    with pytest.raises(redraft.InputError, match="has finished"):
        decide(id)


def test_feedback_gets_a_round_past_the_cap_and_its_draft_is_kept(begin, endpoint):
    endpoint.judge = [5, 4]
    id, _ = begin(review=True, max_rounds=0)
    waiting(id)
    redraft.steer(id, "Mention the trams.")
    waiting(id, rounds=2)
    assert "Mention the trams." in endpoint.calls("editor")[0].text
    assert "trams" not in endpoint.calls("judge")[1].text
    assert redraft.accept(id).draft == "Draft 1 by the editor."


def test_a_replacement_is_scored_and_a_new_cap_edits_from_it(begin, endpoint):
    endpoint.judge = [2]
    id, _ = begin(review=True, max_rounds=0)
    waiting(id)
    redraft.steer(id, draft="My own.", max_rounds=2)
    assert [round.action for round in waiting(id, rounds=3).rounds] == ["write", "given", "edit"]
    assert (endpoint.calls("editor")[0].draft, redraft.stop(id).draft) == ("My own.", "My own.")


def test_bad_updates_are_refused_and_change_nothing(begin):
    id, _ = begin(review=True)
    before = waiting(id)
    for changes, said in [
        ({"bar": 11}, "above the scale"),
        ({"max_rounds": -1}, "max_rounds"),
        ({"draft": "Draft 1 by the writer."}, "round 0"),
        ({"draft": " "}, "empty"),
        ({}, "nothing to change"),
    ]:
        with pytest.raises(redraft.InputError, match=said):
            redraft.steer(id, **changes)
    assert redraft.show(id) == before
    redraft.stop(id)


def test_a_lowered_bar_still_needs_the_panel(begin, endpoint):
    endpoint.editor, endpoint.judge = [Reply(delay=60)], [3, 1, 1, 1]
    id, future = begin(max_rounds=1, models={"votes": 3})
    endpoint.wait_for(3)
    redraft.steer(id, bar=6)
    endpoint.release()
    assert (future.result(30).exit, future.result().score, len(endpoint.calls("judge"))) == ("max_rounds", 2, 4)


def test_there_is_nothing_to_accept_before_the_first_draft(begin, endpoint):
    endpoint.writer = [Reply(delay=60)]
    id, _ = begin()
    with pytest.raises(redraft.InputError, match="no draft"):
        redraft.accept(id)
    assert (redraft.stop(id).exit, redraft.show(id).draft) == ("stopped", None)


@pytest.mark.parametrize(("how", "exit"), [("cancel", "stopped"), ("terminate", "stopped")])
def test_ending_a_run_from_temporal_keeps_the_best_draft(begin, endpoint, how, exit):
    endpoint.editor, endpoint.judge = [Reply(delay=600)], [2]
    id, future = begin()
    endpoint.wait_for(3)
    with_client(lambda client: getattr(client.get_workflow_handle(id), how)())
    assert (future.result(30).exit, future.result().draft, future.result().score) == (exit, "Draft 1 by the writer.", 4)


def test_steering_needs_no_worker_and_starts_no_call_and_waiting_is_off_the_clock(begin, endpoint):
    id, _ = begin(review=True, limits={"minutes": 0.08})
    waiting(id)
    blocking(close_sessions)()
    time.sleep(5)
    redraft.steer(id, "Shorter.")
    assert (redraft.accept(id).exit, len(endpoint.requests)) == ("accepted", 2)


def test_an_error_under_review_ends_the_run_and_an_unscored_replacement_cannot_be_accepted(begin, endpoint):
    endpoint.judge = [5, Reply(status=401, delay=600)]
    id, future = begin(review=True)
    waiting(id)
    redraft.steer(id, draft="My own.")
    with pytest.raises(redraft.InputError, match="not been scored"):
        redraft.accept(id)
    endpoint.release()
    assert (future.result(30).exit, future.result().rounds[1].draft) == ("error", "My own.")
