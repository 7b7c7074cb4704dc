"""The passages of prose or Markdown that no sentence crosses: paragraphs, headings, items, cells and lines of verse."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from redraft.core.places import Span

SHORTEST_WRAPPED_LINE = 60
"""In bytes, which are near enough to columns in any script. A line of verse is shorter."""
WRAPPING_SLACK = 10
"""Not every writer fills each line as far as it could go."""

_FRONT_MATTER = re.compile(r"\ufeff?(---|\+\+\+)[ \t\r]*\n(?=#|\[|[\w\"'. -]+[:=]).*?^\1[ \t\r]*$", re.DOTALL | re.M)
_LINE = re.compile(
    r"""^(?P<quoting>[\ufeff \t>]*+)
    (?P<markers>(?: (?:[-*+•]|(?:\d{1,3}|[IVX]{2,5}|[a-h])[.)]|\#{1,6}|\[[ xX]\]) (?:[ \t]++|(?=\r?$)) | >[ \t]*+ )*+)
    (?P<body>.*)""",
    re.VERBOSE | re.MULTILINE,
)
_FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-:| \t]+")
_CELL = re.compile(r"(?:\\.?|[^|\\])+")
_FORCED_BREAK = re.compile(r"(?:  |\\|<br ?/?>)\r?$")
_GREETING = re.compile(r"(?i:dear|hi|hello|hey|greetings|good \w+|to whom)\b[^,.]{0,40}[,:]")
_LINKING_WORD = re.compile(r" (?:the|an?|and|or|of|to|with|from|at|by|for|in)$")
_LABEL = re.compile(r"[*_]*[A-Z][\w -]{0,30}[*_]*:[*_]*\s|[A-Z][.)] (?![A-Z]\.)")
_TITLE = re.compile(r"(\*\*|__)[^*_]+\1:?|</?\w[^<>]*>")
_STOP = re.compile(r"[.!?。\uff01\uff1f][\"'\u201d\u2019)*_]*$")


class _Line(NamedTuple):
    start: int
    text: str
    """Without its markers and the white space around it."""
    markers: str
    quote_depth: int
    width: int
    has_forced_break: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def stands_alone(self) -> bool:
        return "#" in self.markers or _TITLE.fullmatch(self.text) is not None


def passage_spans(text: str) -> Iterator[Span]:
    for lines in _paragraphs(text):
        if lines[0].text.startswith("|") or any(_TABLE_RULE.fullmatch(line.text) for line in lines[1:2]):
            yield from (cell.span() for line in lines for cell in _CELL.finditer(text, line.start, line.end))
        else:
            yield from _unwrapped(lines)


def has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def _lines(text: str) -> Iterator[_Line]:
    """The lines after any front matter. Those of fenced code are given as blank."""
    front_matter = _FRONT_MATTER.match(text)
    open_fence = ""
    for line in _LINE.finditer(text, front_matter.end() if front_matter else 0):
        body = line["body"].strip()
        start = line.end() - len(line["body"].lstrip())
        if open_fence:
            closes = body.startswith(open_fence) and not body.strip(open_fence[0])
            open_fence, body = "" if closes else open_fence, ""
        elif fence := _FENCE.match(body):
            open_fence, body = fence[0], ""
        depth = (line["quoting"] + line["markers"]).count(">")
        width = len(line[0].encode(errors="replace"))
        yield _Line(start, body, line["markers"], depth, width, _FORCED_BREAK.search(line[0]) is not None)


def _paragraphs(text: str) -> Iterator[list[_Line]]:
    lines: list[_Line] = []
    for line in _lines(text):
        is_blank = not has_words(line.text) and not _TABLE_RULE.fullmatch(line.text)
        if lines and (is_blank or _begins_a_paragraph(lines[-1], line)):
            yield lines
            lines = []
        if not is_blank:
            lines.append(line)
    if lines:
        yield lines


def _begins_a_paragraph(previous: _Line, line: _Line) -> bool:
    opens_a_quote = line.quote_depth > previous.quote_depth
    opens_a_table = line.text.startswith("|") and "|" not in previous.text
    return bool(line.markers) or opens_a_quote or opens_a_table or previous.stands_alone or line.stands_alone


def _unwrapped(lines: list[_Line]) -> Iterator[Span]:
    """The paragraph, cut at each line break that its writer meant."""
    width = max(line.width for line in lines)
    is_wrapped = _is_wrapped(lines, width)
    start = lines[0].start
    for line, following in pairwise(lines):
        if not (is_wrapped and _runs_on(line, following, width)):
            yield start, line.end
            start = following.start
    yield start, lines[-1].end


def _is_wrapped(lines: list[_Line], width: int) -> bool:
    """Verse is not. It has even lines that each end a phrase, a capital on each line, or short lines and no stop."""
    is_even = all(line.width > width / 2 for line in lines)
    if is_even and all(line.text.endswith((",", ";")) or _STOP.search(line.text) for line in lines):
        return False
    has_stop = any(_STOP.search(line.text) for line in lines)
    if has_stop and any(_LINKING_WORD.search(line.text) for line in lines[:-1]):
        return True
    is_wide = width >= SHORTEST_WRAPPED_LINE
    initials = [following.text[0] for line, following in pairwise(lines) if not _STOP.search(line.text)]
    if any(initial.islower() for initial in initials):
        return is_wide or has_stop
    has_capitals_throughout = len(initials) > 1 and all(initial.isupper() for initial in initials)
    return is_wide and not has_capitals_throughout


def _runs_on(line: _Line, following: _Line, width: int) -> bool:
    if line.has_forced_break or _GREETING.fullmatch(line.text) or _LABEL.match(following.text):
        return False
    next_word = following.text.split(maxsplit=1)[0]
    is_full = line.width + len(next_word) + WRAPPING_SLACK >= width
    return is_full or next_word[0].islower() or _LINKING_WORD.search(line.text) is not None
