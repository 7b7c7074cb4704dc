"""What a command's output says of a draft."""

import tomllib

import pytest

from redraft.activities.commands import Command, run_command
from redraft.core.checks.command_output import read_failure
from redraft.core.checks.results import REASON_CHARS
from tests.helpers import ROOT

DRAFT = "one\ntwo\nthree\n"
CAPTURED = tomllib.loads((ROOT / "tests" / "runner_outputs.toml").read_text("utf-8"))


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


@pytest.mark.parametrize(
    ("runner", "file", "wanted"),
    [
        ("jest", "shop/cart.js", ["counts quantity", "Received: 2", "TypeError: Cannot", "at shop/cart.js:3: three"]),
        ("vitest", "shop/cart.js", ["counts quantity", "2 to be 6", "TypeError: Cannot", "at shop/cart.js:3: three"]),
        ("go", "shop/cart.go", ["TestSum/two", "got 1, want 3", "index out of range", "at shop/cart.go:4"]),
        ("go-v", "shop/cart.go", ["TestSum/two", "got 1, want 3", "index out of range", "at shop/cart.go:4"]),
        ("cargo", "src/cart.rs", ["2 failed", "sums", "right: 3", "index out of bounds", "at src/cart.rs:3: three"]),
        ("jest-syntax", "shop/cart.js", ["SyntaxError: shop/cart.js: Missing semicolon. (6:3)"]),
        ("vitest-syntax", "shop/cart.js", ["SyntaxError: Unexpected identifier 'f'"]),
    ],
)
def test_the_editor_gets_each_failure_s_cause_and_little_else(runner, file, wanted):
    reason = read_failure("c", "failed", CAPTURED[runner], "the tail", DRAFT, file).reason
    noise = ["adding up", "all is well", "% Stmts", "node_modules", "goroutine", "backtrace", "unused", "the tail"]
    assert [text for text in wanted if text not in reason] == []
    assert [text for text in noise if text in reason] == []


NOISY_TESTS = """
import unittest, warnings, draft
class T(unittest.TestCase):
    def tearDown(self):
        print("noise " * 500)
        warnings.warn("noise " * 500)
    def test_z_text(self):
        self.assertEqual(draft.f("a"), "b")
    def test_z_none(self):
        draft.f(None)
""" + "".join(f"    def test_{n}(self):\n        self.assertEqual(draft.f({n}), -1)\n" for n in range(30))
PYTHON_RUNNERS = ["pytest test_it.py", "pytest -q --tb=short test_it.py", "python -m unittest -b test_it.py"]


@pytest.mark.parametrize("line", PYTHON_RUNNERS)
async def test_many_failures_of_one_kind_do_not_hide_another(tmp_path, line):
    (tmp_path / "test_it.py").write_text(NOISY_TESTS)
    reason = (await run(tmp_path, line, "def f(x):\n    return x * 2")).reason
    wanted = ["(32 failed)", "test_0", "0 != -1", 'f("a")', "'aa' != 'b'", "TypeError", "at draft.py:2: return x * 2"]
    assert [text for text in wanted if text not in reason] == []
    assert ("noise" in reason, reason.count("!= -1")) == (False, 3)


@pytest.mark.parametrize("line", PYTHON_RUNNERS[1:])
async def test_tests_that_cannot_be_loaded_show_the_cause(tmp_path, line):
    (tmp_path / "test_it.py").write_text(NOISY_TESTS)
    assert "SyntaxError" in (await run(tmp_path, line, "def f(:")).reason
    assert "No module named 'nowhere'" in (await run(tmp_path, line, "import nowhere")).reason


def test_long_failures_are_left_out_whole():
    sections = "".join(f"___ test_{letter} ___\n" + f"E   {letter * 100}\n" * 40 for letter in "abcde")
    reason = read(f"{sections}=== 5 failed in 1.0s ===").reason
    assert (len(reason) < REASON_CHARS, "test_b" in reason, "test_c" in reason) == (True, True, False)


@pytest.mark.parametrize("line", ["pytest -qq test_it.py", "python -m unittest test_it.py", "python test_it.py"])
async def test_a_draft_cannot_pass_by_ending_the_test_runner(tmp_path, line):
    tests = "import unittest, draft\nclass T(unittest.TestCase):\n    def test(self): draft.f()\n"
    (tmp_path / "test_it.py").write_text(f"{tests}if __name__ == '__main__':\n    unittest.main()")
    exits = ["sys.exit(0)", "os._exit(0)", "def f(): os._exit(0)", "atexit.register(os._exit, 0)"]
    results = [await run(tmp_path, line, f"import atexit, os, sys\n{exit}") for exit in exits]
    assert [result.passed for result in results] == [False] * len(exits)
    assert "must not exit" in results[1].reason
    assert (await run(tmp_path, line, "def f(): pass")).passed
