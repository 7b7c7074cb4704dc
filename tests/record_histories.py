"""Record a history for each way that a run can go: `make histories`.

Histories from a release are users' stored data. Never replace those to make a test pass: add a version to
`redraft.core.versions`, and record the new histories under a new format number.
"""

import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from temporalio.worker import Worker

import redraft
from redraft.client.session import close_sessions
from redraft.embedded import stop_all
from redraft.embedded.temporal import DYNAMIC_CONFIG
from redraft.system.threads import blocking
from redraft.testing import Reply, ScriptedEndpoint
from tests.helpers import ROOT, eventually, executions_of, history_of, with_client
from tests.test_race_history import record_race

FOLDER = ROOT / "tests" / "histories" / "format-4"
JOB = {"task": "Pitch a weekend in Lisbon.", "musts": ["names a place"], "qualities": ["vivid"], "model": "scripted"}
HANG = Reply(delay=600)
LONG = "".join(f"Line {n} of the guide. " for n in range(100))


def play(id, *, writer=(), judge=(), editor=(), person=None, **fields):
    with ScriptedEndpoint(writer=writer, judge=judge, editor=editor) as endpoint, ThreadPoolExecutor() as pool:
        os.environ["OPENAI_BASE_URL"] = os.environ["REDRAFT_ENDPOINT_TINY_URL"] = endpoint.url
        run = pool.submit(redraft.refine, id=id, **JOB | fields)
        if person:
            person(id, endpoint)
        run.result()
    return id


def review(id, endpoint):
    endpoint.wait_for(1)
    for rounds, changes in enumerate([{"feedback": "Shorter."}, {"draft": "My own.", "bar": 9}, {}], 1):
        eventually(lambda rounds=rounds: (run := redraft.show(id)).waiting and len(run.rounds) == rounds)
        redraft.steer(id, **changes) if changes else redraft.accept(id)


def signal(id, endpoint):
    endpoint.wait_for(1)
    for rounds, (name, given) in enumerate([("steer", "Shorter."), ("accept", {"round": 0}), ("accept", 1)], 1):
        eventually(lambda rounds=rounds: (run := redraft.show(id)).waiting and len(run.rounds) == min(rounds, 2))
        with_client(lambda client, name=name, given=given: client.get_workflow_handle(id).signal(name, given))


def correct(id, endpoint):
    """A worse draft is held although rounds are left, and then accepted."""
    endpoint.wait_for(1)
    eventually(lambda: redraft.show(id).exit)
    run = redraft.open(id)
    run.steer(draft="My own.")
    run.result()
    run.accept(round=1)


def during_the_edit(action):
    return lambda id, endpoint: (endpoint.wait_for(3), action(id))


def cancel(id):
    with_client(lambda client: client.get_workflow_handle(id).cancel())


def reopen(id, endpoint):
    endpoint.wait_for(1)
    eventually(lambda: redraft.show(id).exit)
    redraft.resume(id)


def record_all():
    yield play("cleared_bar", judge=[2, 5], models={"votes": 3})
    yield play("max_rounds", judge=[2], max_rounds=1, candidates=2)
    yield play("stalled", judge=[2], limits={"patience": 1}, start=LONG, editor=[{"edits": []}])
    yield play("budget", limits={"tokens": 1})
    yield play("deadline", judge=[2], editor=[HANG], limits={"minutes": 0.05})
    yield play("accepted", review=True, person=review)
    yield play("signalled", review=True, person=signal)
    yield play("corrected", judge=[5, 2], person=correct)
    yield play("stopped", judge=[2], editor=[HANG], person=during_the_edit(redraft.stop))
    yield play("cancelled", judge=[2], editor=[HANG], person=during_the_edit(cancel))
    yield play("error", judge=[99])
    yield play("reopened", judge=[Reply(status=401), 5], person=reopen)
    yield play("continued_as_new", judge=[2], max_rounds=8)
    yield from record_close_calls()
    yield from record_repairs()


def record_repairs():
    """With a second try, a comparison of meaning, and a stop in mid-round."""
    job = {
        "start": LONG.replace("Line 7 of", "Line 7 off").replace("Line 9 of", "Line 9 off"),
        "checks": {"forbids": "off"},
    }

    def mend(request):
        if "Line 7" in request.draft:
            return request.draft.replace("off", "not of")
        return request.draft.replace("off", "of") if "was refused" in request.text else request.draft

    def stop(id, endpoint):
        eventually(lambda: len(endpoint.requests) == 3 and redraft.show(id).usage.calls == 2)
        redraft.stop(id)

    yield play("repaired", editor=mend, **job)
    yield play("stopped_repair", editor=lambda r: HANG if "Line 9" in r.draft else mend(r), person=stop, **job)
    os.environ["REDRAFT_ENDPOINT_TINY_SMALL"] = "1"
    yield play("second_look", judge=[0.7, False, 0.5, 0.99, 0.95], model="tiny:scripted")
    del os.environ["REDRAFT_ENDPOINT_TINY_SMALL"]


def record_close_calls():
    """Runs that would go another way under a slightly different rule."""
    terms = {"contains": ["one", "two", "three", "four"]}
    yield play("written_afresh", judge=[2], max_rounds=5)
    yield play("cannot_edit", checks=terms, writer=["one", "one two"], editor=["one again"], max_rounds=2)
    yield play("closeness", checks=terms, writer=["one"], editor=["one two three", "one two"], max_rounds=2)
    yield play("failing_tie", checks={"matches": "^Z"}, max_rounds=1)
    yield play("missed_must", judge=[[False, 5], [True, 4]])
    yield play("just_below", qualities=["vivid", "short"], judge=[[True, 4, 3], [True, 3, 4], [True, 5, 3]])
    yield play("split_panel", models={"votes": 3}, judge=[4, 3, 3, 4, 3, 4])


def record_others():
    """Workflows that no `Result` describes, by name."""
    yield "race", record_race()
    with ScriptedEndpoint(judge=[Reply(status=400), 5]) as endpoint:
        os.environ["OPENAI_BASE_URL"] = endpoint.url
        job, rows = {"task": "Pitch {{ city }}.", "qualities": ["vivid"]}, [{"city": number} for number in range(12)]
        for budget in (400, None):
            redraft.batch(job, rows, id="batch", model="scripted", concurrency=3, budget_tokens=budget)
        yield "batch", "batch"
        with_client(start_plainly)
        yield "plain_client", "plain_client"


async def start_plainly(client):
    job = {"task": "Pitch {{ city }}.", "checks": {"min_words": 1}, "variables": {"city": "Porto"}}
    os.environ["REDRAFT_MODEL"] = "scripted"
    async with Worker(client, task_queue="plain", plugins=[redraft.RedraftPlugin()]):
        await client.execute_workflow("Refine", job, id="plain_client", task_queue="plain")


def save(id, name):
    for number, execution in enumerate(executions_of(id), 1):
        history = json.loads(history_of(id, execution.run_id).to_json(), object_hook=without_identity)
        (FOLDER / f"{name}.{number}.json").write_text(json.dumps({"id": id} | history, separators=(",", ":")) + "\n")


def save_run(id):
    """Every execution of the run, and the result that it must go on giving."""
    save(id, id)
    (FOLDER / f"{id}.result").write_text(redraft.show(id).model_dump_json(exclude_defaults=True) + "\n")


def without_identity(fields):
    """Without the host names and file paths of the computer that made the recording."""
    return {key: value for key, value in fields.items() if key not in ("identity", "stackTrace", "stickyTaskQueue")} | (
        {"name": "sticky"} if fields.get("kind") == "TASK_QUEUE_KIND_STICKY" else {}
    )


def main():
    FOLDER.mkdir(parents=True, exist_ok=True)
    DYNAMIC_CONFIG["limit.historyCount.suggestContinueAsNew"] = 70  # So that a short history can continue as new.
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, {"REDRAFT_HOME": home}):
        for name in [name for name in os.environ if name.startswith(("TEMPORAL_", "OPENAI_"))]:
            del os.environ[name]
        try:
            runs, others = list(record_all()), dict(record_others())
            eventually(lambda: not redraft.list_runs(status="unfinished"))
            for id in runs:
                save_run(id)
            for name, id in others.items():
                save(id, name)
        finally:
            blocking(close_sessions)()
            stop_all()


if __name__ == "__main__":
    main()
