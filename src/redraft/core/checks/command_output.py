"""Reading a failed command's output: the faults that a linter or compiler gives, and a test runner's counts."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from redraft.core.checks.failing_tests import describe_failures
from redraft.core.checks.results import MAX_COUNTED, REASON_CHARS, found, found_faults
from redraft.core.drafts import clip
from redraft.core.faults import Fault
from redraft.core.result import CheckResult

OTHER_LINES = 5
_STANDARD_INPUT = ("-", "stdin", "<stdin>", "stdin.txt")
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_DIAGNOSTIC = re.compile(
    r"""(?P<file>[^\s:(]++) [:(] (?P<line>\d{1,9}+) (?P<column>(?:[:,]\d++)*+) \)?
    (?::|\ -\ |\ ) \s*+ (?P<message>.+)""",
    re.VERBOSE,
)
# ruff and rustc give the message, and on the next line the place.
_POINTER = re.compile(r"\s*--> (?P<file>[^\s:]+):(?P<line>\d{1,9}):\d+")
_TRACEBACK = re.compile(r"in[ :]|assert\b|[\w.]*(?:Error|Exception|Warning|Exit|Failed)(?::|$)")
_REMARK = re.compile(r"(?:note|help):")
_ERROR = re.compile(r"(?:fatal )?error\b")
_SYNTAX_ERROR = re.compile(r"^(?:invalid-syntax|SyntaxError|E999)\b|\[syntax\]$|^Parsing error:")

_SUMMARY = re.compile(
    r"""^(?: [= ]*+ (?=\d++\ \w.*\ in\ [\d.]++s)    # pytest
           | \ *+Tests:?\ ++                        # jest, vitest
        ) (.*)""",
    re.VERBOSE | re.MULTILINE,
)
_COUNT = re.compile(r"\b(\d{1,9}) (passed|failed|error)")
_UNITTEST = re.compile(r"^Ran (\d{1,9}) tests? in .*+\s++FAILED \((.*)\)", re.MULTILINE)
_UNITTEST_COUNT = re.compile(r"(?<!expected )(?:failures|errors)=(\d{1,9})")
_CARGO = re.compile(r"^test result: \w+\. (.*)", re.MULTILINE)
_GO = re.compile(r"^ *+--- (PASS|FAIL): ", re.MULTILINE)
_NEVER_RAN = re.compile(
    r"""errors?\ during\ collection | ^_+\ ERROR\ collecting | unittest\.loader\._FailedTest | ^Ran\ 0\ tests
    | ^ImportError\ while\ loading\ conftest
    | Test\ suite\ failed\ to\ run | Failed\ Suites\ \d | \[(?:build|setup)\ failed\] | ^error:\ could\ not\ compile""",
    re.VERBOSE | re.MULTILINE,
)

_STARTS_A_RUNNER = re.compile(r"(?:^| -m | run )(?:pytest|py\.test|unittest)(?:\.exe)?(?: |$)")
_CALLS_A_RUNNER = re.compile(r"^\s*+(?:sys\.exit\(|raise SystemExit\()?(?:pytest|unittest)\.main\(", re.MULTILINE)
_PYTEST_BEGINS = re.compile(r"^=+ test session starts =", re.MULTILINE)
# `pytest -qq` prints its progress and its failures, but no summary.
_PYTEST_FAILURES = re.compile(r"^=+ (?:FAILURES|ERRORS) =", re.MULTILINE)
_RUNNER_ENDS = re.compile(r"\b\d++ \w[^\n]{0,200} in [\d.]++s|\[100%\]$|^Ran \d++ tests? in ", re.MULTILINE)


class Tests(NamedTuple):
    failed: int
    passed: int

    @property
    def closeness(self) -> float:
        """Over a half, which no count of faults reaches. Passes break a tie, as for a run that stops early."""
        shortfall = self.failed + 1 / (2 + self.passed)
        return 0.5 + 0.5 / (1 + shortfall)

    def __str__(self) -> str:
        return f"{self.failed:,} failed, {self.passed:,} passed" if self.passed else f"{self.failed:,} failed"


def runs_python_tests(words: Sequence[str], script: str) -> bool:
    """Whether a command, or the Python script that it runs, starts pytest or unittest."""
    program = posixpath.basename(words[0].replace("\\", "/"))
    return bool(_STARTS_A_RUNNER.search(" ".join([program, *words[1:]])) or _CALLS_A_RUNNER.search(script))


def false_success(output: str, is_runner: bool) -> str:
    """Why status 0 is no pass, if it is not. pytest and unittest share their process with the draft."""
    output = _COLOUR.sub("", output).replace("\r\n", "\n")
    if not (is_runner or _PYTEST_BEGINS.search(output)):
        return ""
    if not _RUNNER_ENDS.search(output):
        return "ended before its tests had finished: the code must not exit while it is imported or tested"
    has_failures = _tests_in(output) or (_PYTEST_FAILURES.search(output) and not _SUMMARY.search(output))
    return "reported failing tests" if is_runner and has_failures else ""


def read_failure(name: str, headline: str, output: str, tail: str, draft: str, draft_file: str) -> CheckResult:
    """The result of a command that failed. Whatever it printed, that is no pass."""
    output, draft_file = _COLOUR.sub("", output), posixpath.normpath(draft_file)
    tests = _tests_in(output)
    heading = f"{headline} ({tests})" if tests else headline
    is_from_runner = tests or _NEVER_RAN.search(output) or _PYTEST_FAILURES.search(output)
    failures = describe_failures(output, draft, draft_file, REASON_CHARS - len(heading) - 1) if is_from_runner else ""
    reason = f"{heading}:\n{failures or tail}".rstrip(":\n")
    if tests:  # The lines that they name are where a test noticed a fault, not where it is.
        return found(name, tests.closeness, reason)
    diagnostics = _causes(list(_diagnostics(output, draft_file)))
    if not diagnostics:
        return found(name, 0, reason)
    faults = (Fault(fix=f"Fix this: {message}", line=line) for line, message in diagnostics)
    result = found_faults(name, faults, draft, headline)
    messages = {message for _, message in diagnostics}
    result.reason = f"{result.reason}\n{_other_output(output, messages, draft_file)}".rstrip()
    if any(map(_SYNTAX_ERROR.search, messages)):
        result.closeness /= 1 + MAX_COUNTED  # It hides all other faults, and must not pass for having fixed them.
    return result


def _diagnostics(output: str, draft_file: str) -> Iterator[tuple[int, str]]:
    """The line and message of each that is about the draft."""
    previous = ""
    for text in map(str.rstrip, output.splitlines()):
        if (pointer := _POINTER.fullmatch(text)) and _is_draft(pointer["file"], draft_file):
            yield int(pointer["line"]), previous
        elif (diagnostic := _DIAGNOSTIC.fullmatch(text)) and _is_draft(diagnostic["file"], draft_file):
            is_traceback = not diagnostic["column"] and _TRACEBACK.match(diagnostic["message"])
            if not is_traceback:
                yield int(diagnostic["line"]), diagnostic["message"]
        previous = text


def _causes(diagnostics: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Without notes, nor warnings where there are errors."""
    has_errors = any(_ERROR.match(message) for _, message in diagnostics)
    return [
        (line, _as_message(message))
        for line, message in diagnostics
        if not _REMARK.match(message) and not (has_errors and message.startswith("warning"))
    ]


def _is_draft(file: str, draft_file: str) -> bool:
    return posixpath.normpath(file.replace("\\", "/")) in (draft_file, *_STANDARD_INPUT)


def _other_output(output: str, messages: Collection[str], draft_file: str) -> str:
    """The last few lines that are not about the draft's lines: a total, or what else went wrong."""
    lines = output.splitlines()[-OTHER_LINES:]
    repeats = re.compile(rf"{re.escape(draft_file)}[:(]|^[\s\d]*+(?:[-+|]|$)|^help:")
    others = [line for line in lines if not repeats.search(line) and _as_message(line) not in messages]
    return "\n".join(clip(line, 200) for line in others)


def _as_message(text: str) -> str:
    return text.replace(" [*] ", " ")  # ruff's mark for what it could fix itself.


def _tests_in(output: str) -> Tests | None:
    """None unless a runner got as far as its tests, and some failed."""
    if _NEVER_RAN.search(output):
        return None
    if runs := _UNITTEST.findall(output):
        ran, outcomes = runs[-1]
        failed = sum(map(int, _UNITTEST_COUNT.findall(outcomes)))
        tests = Tests(failed, passed=max(0, int(ran) - failed))
    elif outcomes := _GO.findall(output):
        tests = Tests(outcomes.count("FAIL"), outcomes.count("PASS"))
    else:
        # cargo sums up each target. Of the others only the last counts, since a draft may print anything before it.
        summaries = _CARGO.findall(output) or _SUMMARY.findall(output)[-1:]
        counts: Counter[str] = Counter()
        for number, outcome in _COUNT.findall(" ".join(summaries)):
            counts[outcome] += int(number)
        tests = Tests(counts["failed"] + counts["error"], counts["passed"])
    return tests if tests.failed else None
