"""What a test runner says of each failing test, without the logs, warnings and tables around it.

Every runner prints a section for each failure, under a title. Less its stack and its listings, a section is the cause.
"""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from textwrap import dedent, indent
from typing import NamedTuple

from redraft.core.drafts import clip

MOST_READ = 200
MOST_SHOWN = 5
CAUSE_LINES = 8
LINE_CHARS = 160

_FLAGS = re.VERBOSE | re.MULTILINE
# A line with a group is a title, and the group names the test. The others only end a section.
_BOUNDARY = re.compile(
    r"""^(?: _++\ (?!_\ )(.+)\ _++\r?$ | (ImportError\ while\ loading\ conftest) .*     # pytest
           | (?:FAIL|ERROR):\ (.+) \n -{70}                                             # unittest
           | \ \ ●\ (?!Console)(.+)                                                     # jest
           | \ FAIL\ \ (.+)                                                             # vitest
           | \ *+---\ FAIL:\ (\S+) .* | ===\ (?:RUN|CONT|NAME)\ ++(?P<running>\S+)      # go
           | ----\ (.+)\ stdout\ ----                                                   # cargo
           | =+\ | ={70} | -+\ (?:Captured|coverage) | -{70}\r?\nRan | Std(?:out|err):\r?$
           | \ \ ● | -+\| | Test\ Suites: | Summary\ of\ all | ⎯ | \ ?(?:FAIL|PASS|ok)\s | \ *+---\ (?:PASS|SKIP)
           | failures:\r?$ )""",
    _FLAGS,
)
_REPEATED_NAME = re.compile(r" \((?=[\w.]*\.(?:test|_FailedTest))[\w.]++\)")
"""unittest gives the name again, after its module and class."""
_GO_FAILURE = re.compile(r"--- FAIL: (\S+)")
_STACKS_AND_LISTINGS = re.compile(
    r"""^(?: Traceback\ \(most .* | \ \ File\ ".* (?:\n\ {4}.*)*+                       # Python
           | \ ++(?:at|❯)\ .* | [ >]*+\d*+\ ?\| .*                                      # JavaScript
           | (?:goroutine\ \d|stack\ backtrace:|note:\ run\ with) (?s:.*) )""",  # noqa: RUF001 (vitest's mark)
    _FLAGS,
)
_MARKED = re.compile(r"^E(?:   (.*)|$)", re.MULTILINE)
"""pytest marks the cause itself."""
_CAUSE_BEGINS = re.compile(r"^ *+\w*Error\b|^thread '.* panicked at", re.MULTILINE)
_STATEMENT = re.compile(r"(?:^>|^ ++> \d++ \||[:,] in test\w*+\n) ++(.+)", re.MULTILINE)


class Failure(NamedTuple):
    test: str
    statement: str
    """The line of the test that failed."""
    cause: tuple[str, ...]
    place: str
    """The draft's line, if the stack passes through it."""

    @property
    def kind(self) -> tuple[str, str]:
        """The same for the cases of one test that differ only in their numbers."""
        return self.place, re.sub(r"\d+", "", self.statement + self.cause[0])

    def __str__(self) -> str:
        lines = [clip(line, LINE_CHARS) for line in (self.statement, *self.cause, self.place) if line]
        return clip(self.test, LINE_CHARS) + "\n" + indent("\n".join(lines), "  ")


def describe_failures(output: str, draft: str, draft_file: str, room: int) -> str:
    """The first few distinct failures, in `room` characters. Empty if the output has no section for any."""
    distinct: dict[object, Failure] = {}
    for test, section in islice(_sections(output.replace("\r\n", "\n")), MOST_READ):
        if cause := _cause(section):
            quote, place = _place(section, draft, draft_file)
            statement = _statement(section)
            failure = Failure(test, "" if statement == quote else statement, cause, place)
            distinct.setdefault((cause, place or statement), failure)
    shown: list[str] = []
    for text in map(str, _each_kind_first(list(distinct.values()))[:MOST_SHOWN]):
        room -= len(text) + 1
        if room >= 0 or not shown:
            shown.append(text)
    return "\n".join(shown)


def _sections(output: str) -> Iterator[tuple[str, str]]:
    """Each failing test's name, and what is printed under it."""
    failed_in_go = set(_GO_FAILURE.findall(output))
    output += "\nfailures:"  # Ends the last section.
    for title, end in pairwise(_BOUNDARY.finditer(output)):
        has_passed = title["running"] and title["running"] not in failed_in_go  # `go test -v` gives each test a title.
        if title.lastindex and not has_passed:
            yield _REPEATED_NAME.sub("", title[title.lastindex]), output[title.end() : end.start()]


def _cause(section: str) -> tuple[str, ...]:
    if marked := _MARKED.findall(section):
        section = dedent("\n".join(marked))
    elif beginning := _CAUSE_BEGINS.search(section):  # Before it stand the test's own prints, or general advice.
        section = section[beginning.start() :]
    lines = dedent(_STACKS_AND_LISTINGS.sub("", section)).splitlines()
    lines = [line.rstrip() for line in lines if line.strip()]
    if len(lines) > CAUSE_LINES:
        lines[CAUSE_LINES - 3 : -2] = ["…"]  # Of chained exceptions, the last matters too.
    return tuple(re.sub(r"^thread '.*?' (?:\(\d+\) )?", "", line) for line in lines)


def _statement(section: str) -> str:
    found = _STATEMENT.search(section)
    return found[1].strip() if found else ""


def _place(section: str, draft: str, draft_file: str) -> tuple[str, str]:
    """The innermost line of the draft in the stack: its text, and that with its number."""
    numbers = re.findall(rf'(?<![\w/.-])(?:\./)?{re.escape(draft_file)}(?::|", line )(\d{{1,9}})', section)
    if not numbers:
        return "", ""
    number = int(numbers[-1] if draft_file.endswith(".py") else numbers[0])  # Only Python prints the innermost last.
    text = "".join(draft.split("\n")[number - 1 : number]).strip()
    return text, f"at {draft_file}:{number}: {text}".removesuffix(": ")


def _each_kind_first(failures: list[Failure]) -> list[Failure]:
    first_of_kind: dict[object, Failure] = {}
    for failure in failures:
        first_of_kind.setdefault(failure.kind, failure)
    return list(dict.fromkeys([*first_of_kind.values(), *failures]))
