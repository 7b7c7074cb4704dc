"""Who makes each draft and what they are asked, from end to end."""

import json
from pathlib import Path

import pytest

import redraft
from redraft import Job
from redraft.activities import prompts, small_prompts
from redraft.batches.batching import dry_run
from redraft.core.steps import Outcome
from redraft.system.threads import blocking
from tests.batches import COMMAND, JOB, products
from tests.simulation import play

pytestmark = pytest.mark.usefixtures("batch_job", "endpoint")

STUCK = {"start": "Mine.", "musts": ["m"]}


def editors(endpoint):
    return [request.model for request in endpoint.calls("editor")]


def test_one_editor_is_stored_as_a_name_however_it_is_given():
    stored = [Job(**STUCK, models={"editor": names}).models.model_dump()["editor"] for names in ("a", ["a"], [])]
    assert stored == ["a", "a", None]
    with pytest.raises(redraft.InputError, match=r"models\.editor\.1: is blank$"):
        Job.parse(STUCK | {"models": {"editor": ["a", " "]}})


def test_a_resumed_run_goes_on_up_its_editors_until_a_model_replaces_them(endpoint):
    endpoint.judge = [False]
    id = redraft.refine(**STUCK, editor=["a", "b", "c"], max_rounds=1).id
    redraft.resume(id, max_rounds=1)
    redraft.resume(id, max_rounds=1, model="z")
    assert editors(endpoint) == ["a", "b", "z"]
    assert len({request.text for request in endpoint.calls("editor")}) == 3


def test_every_editor_is_checked_before_anything_is_paid_for(endpoint, monkeypatch):
    monkeypatch.setenv("REDRAFT_PRICES", json.dumps({"a": {"input": 1, "output": 1}}))
    with pytest.raises(redraft.InputError, match="'b' is unknown"):
        redraft.refine(**STUCK, judge="a", editor=["a", "b"], limits={"usd": 1})
    assert not endpoint.requests


@pytest.mark.parametrize("is_small", [False, True])
def test_a_model_that_always_gives_the_same_draft_never_gets_the_same_request(is_small):
    requests = []

    def respond(step):
        if step.kind == "evaluate":
            return Outcome(checks=[], number=1)
        usual = prompts.drafting_prompt(step, [], None, False)
        prompt = small_prompts.drafting_prompt(step, [], usual) if is_small else usual
        requests.append(prompt.stable + prompt.fresh)
        return Outcome(draft="The same.")

    play(Job(task="t", functions={"judge": "my.py:judge"}, max_rounds=20), respond)
    assert len(set(requests)) == len(requests) == 21


def test_a_dry_run_counts_on_the_most_expensive_editor(cli, monkeypatch):
    monkeypatch.setenv("REDRAFT_PRICES", json.dumps({"a": {"input": 1, "output": 1}, "b": {"input": 9, "output": 9}}))
    products("mug")

    def usd(editor):
        Path("job.toml").write_text(f'{JOB}models = {{writer = "a", judge = "a", editor = {editor}}}')
        return json.loads(cli(*COMMAND, "--dry-run", "--json").stdout)["usd"]

    assert usd(["a", "b"]) == usd(["b"]) > usd(["a"])


def test_a_dry_run_finds_the_finished_rows_of_a_batch_with_its_own_id():
    products("mug")
    redraft.batch("job.toml", "rows.csv", id="forecast-by-id")
    assert blocking(dry_run)("job.toml", "rows.csv", id="forecast-by-id").finished_rows == 1


def test_a_row_learns_from_the_rows_before_it_and_is_finished_all_the_same(endpoint):
    products("mug", "lamp")
    endpoint.judge = [False]
    rows = redraft.batch("job.toml", "rows.csv", concurrency=1).rows
    second_drafts = [row.result.rounds[1].action for row in rows]
    assert second_drafts == ["edit", "write"]
    paid = len(endpoint.requests)
    assert redraft.batch("job.toml", "rows.csv").rows == rows
    assert len(endpoint.requests) == paid
