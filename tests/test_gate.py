"""`redraft check`."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

import redraft
from redraft.testing import Reply

CHECK = ("check", "job.toml", "docs")


@pytest.fixture
def docs(batch_job, endpoint):
    Path("job.toml").write_text('task = "Document it."\nmusts = "is polite"\n[checks]\nforbids = "simply"')
    Path("docs").mkdir()
    pages = {"good": "Please run it.", "banned": "# Title\n\nYou simply run it, simply.", "rude": "Hello.\nDo it now."}
    for name, text in pages.items():
        Path(f"docs/{name}.md").write_text(text)
    quoted = {"faults": [{"quote": "Do it now", "fix": "Say <please>.\x07"}]}
    endpoint.judge = lambda request: True if "Please" in request.draft else request.verdict(False) | quoted


def test_each_fault_has_its_line_and_no_file_is_edited(docs, cli, endpoint):
    done = cli(*CHECK)
    assert done.stdout.splitlines() == [
        'docs/banned.md:3: Say it without "simply" [forbids]',
        'docs/banned.md:3: Say it without "simply" [forbids]',
        "docs/rude.md:1: unmet: is polite: As scripted. [judge]",
        'docs/rude.md:2: "Do it now": Say <please>.\ufffd [judge]',
    ]
    assert (done.exit_code, "1 of 3 files passed. Spent now: 2 calls" in done.stderr) == (3, True)
    assert {request.role for request in endpoint.requests} == {"judge"}
    assert Path("docs/rude.md").read_text() == "Hello.\nDo it now."
    assert cli("check", "job.toml", "docs/good.md").exit_code == 0


def test_a_text_is_paid_for_once_wherever_it_is(docs, cli, endpoint, tmp_path, monkeypatch):
    first = cli(*CHECK)
    assert cli(*CHECK).stdout == first.stdout
    cli("check", "job.toml", "docs/good.md")
    shutil.copytree("docs", "elsewhere/docs")
    Path("elsewhere/job.toml").write_text(Path("job.toml").read_text() + '\n[models]\neditor = "another"')
    monkeypatch.chdir("elsewhere")
    Path("docs/good.md").rename("docs/renamed.md")
    again = cli(*CHECK)
    assert (again.stdout, len(endpoint.requests), "Spent now: 0 calls" in again.stderr) == (first.stdout, 2, True)

    Path("docs/rude.md").write_text("Please do it.")
    assert "rude" not in cli(*CHECK).stdout
    assert len(endpoint.requests) == 3
    Path("job.toml").write_text(Path("job.toml").read_text().replace("polite", "kind"))
    cli(*CHECK)
    assert len(endpoint.requests) == 5
    cli(*CHECK, "--fresh")
    assert len(endpoint.requests) == 7


def test_a_new_bar_costs_nothing(docs, cli, endpoint):
    Path("job.toml").write_text('qualities = "clear"')
    endpoint.judge = [3]
    assert [cli(*CHECK, *bar).exit_code for bar in ([], ["--bar", 6], ["--bar", 7])] == [3, 0, 3]
    assert len(endpoint.requests) == 3


def test_junit(docs, cli):
    for _ in range(2):
        assert cli(*CHECK, "--junit", "reports/docs.xml").exit_code == 3
    suite = ElementTree.parse("reports/docs.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("3", "2", "0")
    cases = {case.get("name"): case.findtext("failure") for case in suite}
    assert (cases["docs/good.md"], "<please>" in cases["docs/rude.md"]) == (None, True)
    Path("mine.xml").write_text("<mine/>")
    assert [cli(*CHECK, "--junit", name).exit_code for name in ("mine.xml", "docs/good.md")] == [2, 2]


def test_no_verdict_is_an_error_and_is_asked_for_again(docs, cli, endpoint):
    endpoint.judge = [Reply(status=401), True]
    failed = cli("check", "job.toml", "docs/good.md")
    assert (failed.exit_code, "docs/good.md:1: not scored" in failed.stdout) == (1, True)
    assert cli("check", "job.toml", "docs/good.md").exit_code == 0


def test_an_empty_file_fails_and_is_never_written(docs, cli, endpoint):
    Path("empty.md").write_text("\n")
    done = cli("check", "job.toml", "empty.md")
    assert (done.exit_code, done.stdout, endpoint.requests) == (3, "empty.md:1: has no content [content]\n", [])


def test_a_run_that_was_resumed_does_not_speak_for_its_file(docs, cli, endpoint):
    run = json.loads(cli("check", "job.toml", "docs/rude.md", "--json").stdout)["files"][0]["run"]
    endpoint.editor = ["Please do it now."]
    assert redraft.resume(run, max_rounds=1, model="scripted").passed
    assert cli("check", "job.toml", "docs/rude.md").exit_code == 3


def test_records_are_read_as_json_and_checks_need_no_model(cli):
    for name, text in {"good": '{"n": 1}', "bad": '{"n": "one"}', "broken": "{"}.items():
        Path(f"{name}.json").write_text(text)
    result = redraft.check({"output": {"properties": {"n": {"type": "integer"}}}}, "*.json")
    lines = [line for file in result.files for line in file.lines()]
    assert lines[0] == "bad.json:1: n: Make it of the type integer [output]"
    assert (len(lines), lines[1].startswith("broken.json:1: is not JSON")) == (2, True)


@pytest.mark.parametrize(("name", "said"), [("gone.md", "cannot read gone.md"), ("*.rst", "no file matches *.rst")])
def test_a_missing_file_is_refused_before_any_call(docs, cli, endpoint, name, said):
    done = cli(*CHECK, name)
    assert (done.exit_code, said in done.stderr, endpoint.requests) == (2, True, [])


def test_commands_at_once_wait_their_turn(docs, spawn):
    both = [spawn("check", "job.toml", name) for name in ("docs/good.md", "docs/rude.md")]
    assert [process.wait(90) for process in both] == [0, 3]


@pytest.mark.parametrize("command", ["sh {}/lint.sh", "./lint.sh"])
def test_an_edit_to_a_commands_script_is_another_standard(docs, cli, tmp_path, command):
    Path("job.toml").write_text(f'[checks]\ncommand = "{command.format(tmp_path)}"')
    for status, expected in ((0, 0), (1, 3)):
        Path("lint.sh").write_text(f"#!/bin/sh\nexit {status}")
        Path("lint.sh").chmod(0o755)
        assert cli("check", "job.toml", "docs/good.md").exit_code == expected
