"""Built-in checks, Python checks and command checks."""

import asyncio
import sys
import time

import psutil
import pytest

import redraft
from redraft.core.checks import run_checks
from redraft.core.job import Checks
from tests.helpers import eventually

PYTHON = f"'{sys.executable}'"


@pytest.mark.parametrize(
    ("checks", "good", "bad"),
    [
        ({"max_words": 2}, "a\n b", "a b c"),
        ({"min_words": 2}, "a b", "a"),
        ({"max_chars": 2}, "éé", "abc"),
        ({"min_chars": 2}, "ab", "a"),
        ({"contains": ["tram", "Lisbon"]}, "Tram to Lisbon", "tram to lisbon"),
        ({"contains": "café"}, "cafe\u0301", "cafe"),
        ({"excludes": ["delve", "AI"]}, "she said", "Delve"),
        ({"matches": r"\d+ €"}, "for 20 €", "for €"),
        ({"json_schema": {"required": ["a"]}}, '{"a": 1}', '{"b": 1}'),
        ({"json_schema": {}}, "[1]", "[NaN]"),
    ],
)
def test_built_in_checks(checks, good, bad):
    assert all(result.passed for result in run_checks(Checks.parse(checks), good))
    assert [bool(result.reason) for result in run_checks(Checks.parse(checks), bad) if not result.passed] == [True]


async def gives_up(_):
    raise asyncio.CancelledError


def score_only(draft="a draft", **checks):
    return redraft.refine(start=draft, checks=checks, max_rounds=0)


def test_a_schema_reference_is_never_fetched(endpoint):
    result = score_only("{}", json_schema={"$ref": f"{endpoint.url}/schema"})
    assert (result.exit, "Unresolvable" in result.error) == ("error", True)


def test_a_runaway_pattern_ends_as_an_error():
    assert "make it simpler" in score_only("a" * 60 + "!", matches="^(a|aa)+$", seconds=0.2).error


def test_a_python_check_gives_its_docstring_to_the_writer_and_its_reason_to_the_editor(endpoint):
    async def is_calm(draft):
        """Has no exclamation marks."""
        await asyncio.sleep(0)
        return "!" not in draft, "found an exclamation mark"

    endpoint.writer = ["Go!"]
    assert redraft.refine(task="t", checks=[is_calm]).exit == "cleared_bar"
    assert "Has no exclamation marks." in endpoint.calls("writer")[0].text
    assert "found an exclamation mark" in endpoint.calls("editor")[0].text


def test_a_number_passes_at_one_unless_told_otherwise():
    assert not score_only(python=lambda _: 0.9).passed
    assert score_only(python={"function": lambda _: 0.9, "pass_at": 0.9}).passed


@pytest.mark.parametrize(
    ("check", "said"),
    [
        (lambda _: 1 / 0, "ZeroDivisionError: division by zero (test_checks.py, line"),
        (lambda _: sys.exit(1), "SystemExit(1)"),
        (lambda _: pytest.fail("no"), "it ended with no"),
        (gives_up, "CancelledError"),
        (lambda _: None, "returned None"),
        (lambda _: "False", "returned 'False'"),
        (lambda _: 7, "not from 0 to 1"),
        (lambda _: float("nan"), "returned nan"),
        (lambda _: time.sleep(2), "ran for over"),
    ],
)
def test_a_broken_check_is_an_error_that_keeps_the_draft(check, said):
    result = score_only(python=check, seconds=0.3)
    assert (result.exit, result.draft, result.score) == ("error", "a draft", None)
    assert said in result.error


def test_a_command_gets_the_draft_as_a_file_in_a_scratch_folder_with_no_secrets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DATABASE_PASSWORD", "hunter2")
    (tmp_path / "answer.txt").write_text("the user's own file")
    (tmp_path / "check.py").write_text(
        "import os, sys\n"
        "print('noise\\n' * 5000, 'DATABASE_PASSWORD' in os.environ)\n"
        "print(open('answer.txt').read() == open(sys.argv[1]).read() == sys.stdin.read() == '$(touch x); \"hi\"')\n"
        "os.remove('check.py')\n"
        "sys.exit(3)"
    )
    result = score_only('$(touch x); "hi"', command=f"{PYTHON} check.py {{draft}}", draft_file="answer.txt")
    (unmet,) = result.rounds[0].unmet
    assert (result.exit, unmet.split()[-2:], len(unmet) < 2000) == ("max_rounds", ["False", "True"], True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["answer.txt", "check.py"]


def test_a_command_that_runs_out_of_time_fails_the_draft_and_leaves_nothing_running():
    draft = (
        "import subprocess, sys\n"
        "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)'])\n"
        "print(child.pid, flush=True)\n"
        "child.wait()"
    )
    (unmet,) = score_only(draft, command=f"{PYTHON} draft.txt", seconds=1.5).rounds[0].unmet
    assert "ran for over 1.5 s" in unmet
    child = int(unmet.split()[-1])
    eventually(lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize(("line", "said"), [("no-such-program x", "no program"), (f"{PYTHON} a | b", "no shell")])
def test_a_command_that_cannot_run_is_refused_up_front(line, said):
    with pytest.raises(redraft.InputError, match=said):
        score_only(command=line)
