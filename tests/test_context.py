"""Files that every role may read."""

import json
from pathlib import Path

import pytest
from temporalio.client import WorkflowFailureError
from temporalio.worker import Worker

import redraft
from redraft.activities.providers.chat.request import build_request
from redraft.activities.providers.prompt import Prompt
from redraft.activities.providers.routes import Route
from redraft.system.settings import Endpoint
from redraft.testing import Reply
from tests.batches import COMMAND, JOB, batch_id, hold, output, products
from tests.helpers import eventually, history_of, with_client

GLOSSARY = "A {{ cart }} is a Warenkorb."


@pytest.fixture
def glossary(cli):
    Path("terms").mkdir()
    Path("terms/glossary.md").write_text(GLOSSARY)
    Path("terms/.env").write_text("KEY=hidden")


@pytest.mark.parametrize("small", ["0", "1"])
@pytest.mark.parametrize("named", ["terms/glossary.md", "terms/*", "terms", "**/*.md"])
def test_every_role_reads_it_before_the_task(glossary, endpoint, monkeypatch, named, small):
    monkeypatch.setenv("REDRAFT_ENDPOINT_OWN_URL", endpoint.url)
    monkeypatch.setenv("REDRAFT_ENDPOINT_OWN_SMALL", small)
    endpoint.judge = [False, True]
    job = {"task": "Name the {{ thing }}.", "musts": ["is German"], "context": [named]}
    assert redraft.refine(job, variables={"thing": "basket"}, model="own:m").passed
    assert {request.role for request in endpoint.requests} == {"writer", "judge", "editor"}
    for request in endpoint.requests:
        assert request.text.index("terms/glossary.md") < request.text.index(GLOSSARY) < request.text.index("basket")
        assert "hidden" not in request.text


def test_a_repair_reads_it_once_for_several_parts(endpoint):
    endpoint.editor = lambda request: [text.replace("very ", "") for text in request.drafts.values()]
    start = " ".join(f"Part {n} of the {'very ' * (n % 10 == 0)}old machine turns." for n in range(30))
    result = redraft.refine(start=start, checks={"forbids": "very"}, context={"guide": "Be plain. " * 200})
    assert result.draft == start.replace("very ", "")
    assert [request.text.count("Be plain.") for request in endpoint.calls("editor")] == [200]


def test_functions_get_it_by_name_and_cannot_change_it(glossary):
    def writer(prompt, context):
        assert GLOSSARY in prompt
        return context.pop("terms/glossary.md")

    def check(draft, context):
        return context == {"terms/glossary.md": draft}

    assert redraft.refine(writer=writer, checks=check, context=Path("terms"), max_rounds=0).passed


def test_paths_start_from_the_job_file_and_a_keyword_adds_to_them(glossary, endpoint):
    Path("terms/job.toml").write_text('task = "t"\ncontext = "glossary.md"\n[checks]\nmin_words = 1')
    Path("more.txt").write_text("One more.")
    redraft.refine("terms/job.toml", context="more.txt")
    assert all(text in endpoint.requests[0].text for text in (GLOSSARY, "One more."))


def test_a_batch_stores_it_once_and_runs_again_when_it_changes(batch_job, glossary, cli, endpoint):
    Path("job.toml").write_text(JOB + 'context = "terms"')
    products("mug", "lamp")
    id = batch_id(cli(*COMMAND).stderr)
    assert all(GLOSSARY in request.text for request in endpoint.requests)

    async def everything(client):
        return [each async for each in client.list_workflows(f"WorkflowId STARTS_WITH 'batch-page/{id}/'")]

    ids = [id, *(row["run_id"] for row in output()), *(page.id for page in eventually(lambda: with_client(everything)))]
    stored = b"".join(event.SerializeToString() for each in ids for event in history_of(each).events)
    assert stored.count(b"Warenkorb") == 1

    cli(*COMMAND)
    assert len(endpoint.calls("writer")) == 2
    Path("terms/glossary.md").write_text("A cart is a Korb.")
    cli(*COMMAND)
    assert ["Korb." in request.text for request in endpoint.calls("writer")] == [False, False, True, True]
    assert "Korb." not in json.dumps(redraft.load_batch(id).job)


def test_another_machine_carries_on_with_the_stored_context(batch_job, glossary, cli, endpoint, another_machine):
    Path("job.toml").write_text(JOB + 'context = "terms"')
    products("mug")
    endpoint.writer = [Reply(status=401)]
    id = batch_id(cli(*COMMAND).stderr)
    endpoint.writer = hold()
    with another_machine():
        assert cli("resume", id).exit_code == 0
    assert GLOSSARY in endpoint.requests[-1].text


def test_a_dry_run_counts_it(batch_job, glossary, cli):
    products("mug")
    plain = json.loads(cli(*COMMAND, "--dry-run", "--json").stdout)
    Path("terms/glossary.md").write_text("word " * 6000)
    Path("job.toml").write_text(JOB + 'context = "terms"')
    assert json.loads(cli(*COMMAND, "--dry-run", "--json").stdout)["tokens"] >= plain["tokens"] + 6000 * plain["calls"]


@pytest.mark.parametrize(
    ("named", "said"),
    [
        ('"gone.md"', "cannot read"),
        ('"logo.png"', "logo.png is not a text file"),
        ('"docs/*.md"', "no file matches docs/*.md"),
        ('["one.txt", "two.txt"]', "with two.txt, it is larger than the limit of 300 KB"),
        ("[3]", "should name files or globs"),
    ],
)
def test_bad_context_is_one_message_before_any_call(cli, endpoint, named, said):
    Path("logo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    for name in ("one.txt", "two.txt"):
        Path(name).write_text("word " * 40_000)
    Path("job.toml").write_text(f'task = "t"\nmusts = "m"\ncontext = {named}')
    done = cli("run", "job.toml")
    assert (done.exit_code, done.stderr.count("\n"), endpoint.requests) == (2, 1, [])
    assert said in done.stderr


def test_a_workflows_input_cannot_name_a_workers_file(glossary, endpoint):
    async def start(client):
        job = {"task": "t", "musts": ["m"], "context": [str(Path("terms/glossary.md").absolute())]}
        async with Worker(client, task_queue="context", plugins=[redraft.RedraftPlugin()]):
            await client.execute_workflow("Refine", job, id="names-a-file", task_queue="context")

    with pytest.raises(WorkflowFailureError) as failure:
        with_client(start)
    assert "reads no file" in str(failure.value.cause)
    assert endpoint.requests == []


def test_it_has_a_cache_breakpoint_of_its_own():
    prompt = Prompt("system", "task", "draft", context="glossary")
    parts = build_request(Route("gpt-6", "gpt-6", Endpoint()), prompt, set()).body["messages"][-1]["content"]
    marked = [(part["text"].strip(), "prompt_cache_breakpoint" in part) for part in parts]
    assert marked == [("glossary", True), ("task", True), ("draft", False)]


def test_a_batchs_own_output_is_no_part_of_it(batch_job, glossary, cli, endpoint):
    Path("job.toml").write_text(JOB + 'context = "terms"')
    products("mug")
    for _ in range(2):
        cli("batch", "job.toml", "rows.csv", "--out", "terms/out.csv")
    assert len(endpoint.calls("writer")) == 1
