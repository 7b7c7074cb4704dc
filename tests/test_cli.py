"""The commands, as a user types them."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

import redraft
from redraft.inputs.jobfile import read_toml
from redraft.testing import Reply
from tests.helpers import ROOT, eventually

PITCH = 'task = "Pitch {{ city }}."\nmusts = ["names a place"]\n'


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def test_run_prints_only_the_draft_and_ends_by_naming_the_exit(cli, endpoint):
    endpoint.judge = [False, True]
    ran = cli("run", write("pitch.toml", PITCH), "--var", "city=Lisbon")
    assert (ran.exit_code, ran.stdout) == (0, "Draft 1 by the editor.\n")
    assert all(part in ran.stderr for part in ("/workflows/pitch-", "score 7", "unmet: names a place", "2 calls"))
    assert ran.stderr.splitlines()[-1].startswith("cleared_bar")


@pytest.mark.parametrize(("judge", "status", "exit"), [(False, 3, "max_rounds"), (Reply(status=401), 1, "error")])
def test_the_status_follows_the_exit(cli, endpoint, judge, status, exit):
    endpoint.judge = [judge]
    ran = cli("run", "--task", "t", "--must", "m", "--max-rounds", 0, "--json")
    result = json.loads(ran.stdout)
    assert (ran.exit_code, result["exit"], result["draft"]) == (status, exit, "Draft 1 by the writer.")


@pytest.mark.parametrize(
    ("job", "flags", "said"),
    [
        ('task = "t"\nmust = ["m"]', [], "Did you mean 'musts'?"),
        ('task = "t"\n[checks]\nmax_word = 3', [], "Did you mean 'max_words'?"),
        ('task = "t"\n[checks]\nmax_words = 3\nbar = 3', [], "belongs at the top"),
        ('task = "t"\nmusts = ["m"]', ["--bar", 11], "above the scale"),
        ('task = "t"\nmusts = ["m"]\nscale = 0', [], "scale"),
        ('task = "t"\nmusts = ["m"]', ["--bar", "nan"], "bar"),
        ('task = "t"\nmusts = ["m"]', ["--max-rounds", 1001], "1000"),
        ('task = "t"', [], "nothing to score by"),
        ('musts = ["m"]', [], "needs a task"),
        ('task = "t"\nmusts = ["m"]', ["--bar", 0.8], "did you mean 8?"),
        (PITCH, [], "'city' has no value"),
        (PITCH, ["--var", "citty=x"], "Given: citty."),
        (PITCH, ["--from", "gone.txt"], "cannot read gone.txt"),
        (None, [], "cannot read job.toml"),
        ("task = ", [], "not valid TOML"),
        ('task = "t"\nchecks = 3', [], "checks"),
        ('task = "t"\nmodels = "m"\nmusts = ["m"]', [], "models"),
        ('task = "t"\n[checks]\nmatches = "("', [], "not a regular expression"),
        ('task = "t"\n[checks]\njson_schema = { type = "thing" }', [], "not a JSON Schema"),
        ('task = "t"\n[checks]\npython = ["gone.py:f"]', [], "there is no file"),
        (f'task = "t"\nmusts = {["m"] * 101}', [], "the limit is 100"),
        (f'task = "{"x" * 410_000}"\nmusts = ["m"]', [], "the limit is 400 KB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_one_message_before_any_call(cli, endpoint, job, flags, said):
    ran = cli("run", write("job.toml", job) if job else "job.toml", *flags)
    assert (ran.exit_code, ran.stdout, endpoint.requests, ran.stderr.count("\n")) == (2, "", [], 1)
    assert said in ran.stderr


def test_with_no_model_it_says_how_to_get_one(cli):
    ran = cli("run", "--task", "t", "--must", "m")
    assert ran.exit_code == 2
    assert all(way in ran.stderr for way in ("OPENAI_API_KEY", "REDRAFT_MODEL", "--model local"))


def test_variables_and_a_starting_file_are_data(cli, endpoint):
    job = 'task = "Pitch {{city}}, \\\\{{ as is }}."\n[checks]\nmatches = "^{{ city }}"\nmax_words = "{{ n }}"'
    endpoint.editor = ["a.b {{ n }}"]
    ran = cli(
        "run", write("j.toml", job), "--var", "city=a.b {{ n }}", "--var", "n=9", "--from", write("d", "aXb {{ n }}")
    )
    assert (ran.exit_code, ran.stdout, endpoint.requests[0].draft) == (0, "a.b {{ n }}\n", "aXb {{ n }}")
    assert "Pitch a.b {{ n }}, {{ as is }}." in endpoint.requests[0].text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_job_file_as_windows_saves_it(cli, endpoint, encoding):
    Path("j.toml").write_bytes('Task = "A café for €5."\r\n[Checks]\r\nMax-Words = 9\r\n'.encode(encoding))
    assert cli("run", "j.toml").exit_code == 0
    assert "A café for €5." in endpoint.requests[0].text


@pytest.mark.parametrize(
    ("in_file", "flags", "judge"),
    [("", [], "flag"), ('judge = "file"', [], "file"), ('judge = "file"', ["--judge", "j"], "j")],
)
def test_flags_beat_the_file(cli, endpoint, in_file, flags, judge):
    job = write("j.toml", f'task = "t"\nmusts = ["m"]\n[models]\nwriter = "file"\n{in_file}')
    cli("run", job, "--model", "flag", *flags)
    assert [request.model for request in endpoint.requests] == ["flag", judge]


def test_list_show_resume_and_delete(cli, endpoint):
    endpoint.writer, endpoint.judge = ["Clear \x1b[2J the screen."], [False, True]
    id = json.loads(cli("run", "--task", "Find me.", "--must", "m", "--max-rounds", 0, "--json").stdout)["id"]
    eventually(
        lambda: f"{id}  max_rounds" in " ".join(cli("list", "--exit", "max_rounds").stdout.split()).replace(" ", "  ")
    )
    shown = cli("show", id).stdout
    assert ("the screen." in shown, "missed  m: As scripted." in shown, "\x1b" in shown) == (True, True, False)

    assert cli("resume", id, "--max-rounds", 1).stdout == "Draft 1 by the editor.\n"
    assert len(json.loads(cli("show", id, "--json").stdout)["rounds"]) == 2
    assert cli("delete", "--older-than", "1d").stderr == "Deleted 0 runs.\n"
    assert cli("delete", id).stderr == "Deleted 1 run.\n"
    assert (cli("show", id).exit_code, id in cli("list").stdout) == (2, False)


def test_what_a_check_prints_stays_out_of_the_draft(spawn, tmp_path):
    (tmp_path / "c.py").write_text("print('loading')\ndef fine(draft):\n    print('checking')\n    return True")
    (tmp_path / "j.toml").write_text('start = "Mine."\nmax_rounds = 0\nchecks.python = "c.py:fine"')
    output, errors = spawn("run", "j.toml").communicate(timeout=60)
    assert (output, "loading" in errors, "checking" in errors) == ("Mine.\n", True, True)


def test_a_finished_run_is_not_attached_to(cli, endpoint):
    ids = {json.loads(cli("run", "--task", "t", "--must", "m", "--json").stdout)["id"] for _ in range(2)}
    assert (len(ids), len(endpoint.requests)) == (2, 4)


def test_init_writes_a_job_that_runs_and_fits_the_schema_and_never_overwrites(cli, endpoint):
    assert [cli(*words).exit_code for words in (("init", "j.toml"), ("run", "j.toml"), ("init", "j.toml"))] == [0, 0, 2]
    schema = json.loads(cli("schema").stdout)
    for path in (Path("j.toml"), *(ROOT / "examples").glob("*.toml")):
        jsonschema.validate(read_toml(path), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"tsak": "t"}, schema)


def test_demo_uses_the_configured_model(cli, endpoint):
    fixes = {", and we": ". We", "utilize": "use", "very ": ""}
    endpoint.editor = lambda request: next(
        request.draft.replace(*fix) for fix in fixes.items() if fix[0] in request.draft
    )
    ran = cli("demo")
    assert "3 faults found, 3 fixed, 0 left" in ran.stderr and "cleared_bar" in ran.stderr
    assert ("You can use the box" in ran.stdout, endpoint.requests[0].model) == (True, "scripted")


def test_completion_and_ui(cli):
    assert "_REDRAFT_COMPLETE" in cli("completion", "zsh").stdout
    assert cli("ui").stdout.startswith("http://127.0.0.1:")


def test_an_unreachable_cluster_is_named(cli, monkeypatch):
    monkeypatch.setenv("TEMPORAL_ADDRESS", "127.0.0.1:9")
    listed = cli("list")
    assert (listed.exit_code, "cannot reach Temporal at 127.0.0.1:9" in listed.stderr) == (1, True)


def test_help_imports_nothing_heavy():
    probe = "import sys, redraft.cli; print({'pydantic', 'temporalio', 'openai', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


def test_a_real_model_writes_a_draft_that_passes_a_check():
    """The one test that calls a model. It is far too small to judge."""
    model = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
    result = redraft.refine(task="Write one sentence about a cat.", checks={"min_words": 3}, model=model, max_rounds=5)
    assert (result.exit, result.usage.usd, result.usage.output_tokens > 0) == ("cleared_bar", 0, True)


def test_a_copy_of_a_job_file_is_a_new_run(cli, endpoint):
    for name in ("a.toml", "b.toml", "b.toml"):
        cli("run", write(name, PITCH), "--var", "city=Lisbon")
    assert len(endpoint.requests) == 6


def test_a_must_flag_adds_to_the_file_and_a_variable_has_a_default(cli, endpoint):
    cli("run", write("j.toml", PITCH + 'variables.city = "Ghent"'), "--must", "is calm")
    assert all(part in endpoint.requests[1].text for part in ("Pitch Ghent.", "names a place", "is calm"))


@pytest.mark.parametrize(
    "name", ["OPENAI_BASE_URL", "REDRAFT_PRICES", "REDRAFT_MAX_CALLS", "REDRAFT_ENDPOINT_MY_OWN_URL"]
)
def test_a_wrong_setting_is_named(cli, monkeypatch, name):
    monkeypatch.setenv(name, "wrong")
    listed = cli("list")
    assert (listed.exit_code, f"{name} is wrong" in listed.stderr) == (2, True)
