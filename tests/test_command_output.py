"""What a command's output says of a draft."""

import pytest

from redraft.activities.commands import Command, run_command
from redraft.core.checks.command_output import read_failure

DRAFT = "one\ntwo\nthree\n"


def read(output):
    return read_failure("c", "failed", output, output, DRAFT, "draft.x")


async def run(folder, line, draft):
    return await run_command(line, Command(folder, "draft.py", ()), draft, 60)


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("./draft.x:2:1: E302 expected 2 blank lines", "E302 expected 2 blank lines"),
        ("draft.x:2: error: Bad  [misc]\ndraft.x:2: note: See the docs", "error: Bad  [misc]"),
        ("draft.x: In function 'f':\ndraft.x:1:1: warning: odd\ndraft.x:2:5: error: no\n 2 | two", "error: no"),
        ("draft.x:2:5:Vale.Spelling:Did you mean 'too'?", "Vale.Spelling:Did you mean 'too'?"),
        ("draft.x:2:5: Missing semicolon. [Error/semi]\r\n\r\n1 problem", "Missing semicolon. [Error/semi]"),
        ("draft.x:2 MD041/first-line-heading First line", "MD041/first-line-heading First line"),
        ("draft.x:2:81 MD013/line-length Line length", "MD013/line-length Line length"),
        ("draft.x(2,5): error TS2322: Wrong.", "error TS2322: Wrong."),
        ("\x1b[96mdraft.x\x1b[0m:2:5 - error TS2322: Wrong.", "error TS2322: Wrong."),
        ("error[E0425]: no value `x`\n --> draft.x:2:5\nnote: here\n --> draft.x:1:1", "error[E0425]: no value `x`"),
        ("other.x:1: Elsewhere\nsub/draft.x:1: Elsewhere\nstdin:2: Here", "Here"),
    ],
)
def test_a_message_about_the_drafts_file_is_a_fault(output, message):
    assert [(fault.quote, fault.fix) for fault in read(output).faults] == [("two", f"Fix this: {message}")]


@pytest.mark.parametrize(
    "output",
    [
        "draft.x:2: in f",
        "draft.x:2: ZeroDivisionError",
        "draft.x:2\n  throw e",
        "    draft.x:2: got 1",
        "draft.x:2: assert 0",
    ],
)
def test_a_traceback_is_no_fault(output):
    assert (read(output).faults, read(output).reason) == ([], f"failed:\n{output}")


@pytest.mark.parametrize(
    ("ran", "never_ran"),
    [
        ("Tests:       {} failed, 2 passed, 12 total".format, "Test suite failed to run\nTests:       1 failed"),
        ("      Tests  {} failed | 2 passed (12)".format, "Failed Suites 1\n      Tests  no tests"),
        (lambda count: "--- FAIL: TestA (0.00s)\n" * count, "./draft.x:2:1: undefined: x\nFAIL\tm [build failed]"),
        ("test result: FAILED. 2 passed; {} failed;".format, "error: no\n --> draft.x:2:1\nerror: could not compile"),
    ],
    ids=["jest", "vitest", "go", "cargo"],
)
def test_one_failing_test_beats_ten_and_ten_beat_none_run(ran, never_ran):
    assert 1 > read(ran(1)).closeness > read(ran(10)).closeness > read(never_ran).closeness


@pytest.mark.parametrize("line", ["pytest -q test_it.py", "python -m unittest test_it.py"])
async def test_real_test_runs_are_ranked(tmp_path, line):
    tests = "".join(f"    def test_{n}(self): draft.f({n})\n" for n in range(10))
    (tmp_path / "test_it.py").write_text(f"import unittest, draft\nclass T(unittest.TestCase):\n{tests}")
    boasts = "print('10 passed in 0.01s')\ndef f(n): 1 / 0"
    one, ten, broken = [await run(tmp_path, line, draft) for draft in ("def f(n): 1 / n", boasts, "def f(:")]
    assert 1 > one.closeness > ten.closeness > broken.closeness
    assert one.faults == ten.faults == broken.faults == []


@pytest.mark.parametrize("form", ["full", "concise"])
async def test_a_real_linters_faults_come_from_all_of_its_output(tmp_path, form):
    line = f"ruff check --isolated --select F401 --output-format {form} {{draft}}"
    result = await run(tmp_path, line, "".join(f"import module_{n}\n" for n in range(200)))
    assert [fault.line for fault in result.faults] == list(range(1, 201))
    assert result.faults[0].fix == "Fix this: F401 `module_0` imported but unused"
    assert "and 192 more" in result.reason
    assert 0 < (await run(tmp_path, line, "def f(:")).closeness < result.closeness


async def test_status_0_passes_whatever_is_printed(tmp_path):
    result = await run(tmp_path, "python draft.py", "print('draft.py:1: Bad\\n1 failed in 0.1s')")
    assert (result.passed, result.faults) == (True, [])
