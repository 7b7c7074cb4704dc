r"""Finding a fault's place: a span of a text, or a path into a value.

A path is keys and indexes between dots. A key's own dots are written `\.`, which may be left out where the value
allows only one reading.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from redraft.core.drafts import Draft, clip
from redraft.core.faults import Fault

Span = tuple[int, int]
Steps = tuple[str | int, ...]

QUOTE_CHARS = 120
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_INDEX = re.compile(r"[0-9]{1,9}")
_PATH_PART = re.compile(r"\.((?:\\[.\\]|[^.])*)")
_BETWEEN_FIELDS = "\0"


def placed(faults: Iterable[Fault], draft: Draft) -> list[Fault]:
    """The same faults in the same order. Each has a `span` or a `path` only if that place is in the draft."""
    finder = _Text(draft) if isinstance(draft, str) else _Value(draft)
    return [finder.place(fault) for fault in faults]


def value_at(draft: Draft, path: str) -> Draft:
    """The field at `path`, or None for a key that its object lacks. Raises `KeyError` if the path leads nowhere."""
    holder, key = _holder_and_key(draft, path)
    return holder.get(key) if isinstance(holder, dict) else holder[key]


def set_value_at(draft: Draft, path: str, value: Draft) -> None:
    """Raises `KeyError` if the path leads nowhere."""
    holder, key = _holder_and_key(draft, path)
    holder[key] = value


def enclosing_paths(path: str) -> list[str]:
    """Of a placed fault's path: those of the fields that hold it, outermost first, and then its own."""
    return [path[: part.end() - 1] for part in _PATH_PART.finditer(f".{path}")]


def path_of(steps: Iterable[str | int]) -> str | None:
    """None for the value as a whole."""
    return ".".join(str(step).replace("\\", "\\\\").replace(".", "\\.") for step in steps) or None


def texts_in(draft: Draft, steps: Steps = ()) -> Iterator[tuple[str | None, str]]:
    """The path and text of each string in a draft. A text draft is one string, with no path."""
    if isinstance(draft, str):
        yield path_of(steps), draft
    elif isinstance(draft, dict | list):
        for key, item in draft.items() if isinstance(draft, dict) else enumerate(draft):
            yield from texts_in(item, (*steps, key))


class _Text:
    def __init__(self, text: str) -> None:
        self.text = text
        self._line_starts = [0, *(newline.end() for newline in re.finditer(r"(?:\n|\r(?!\n))(?!\Z)", text))]
        self._occurrences: dict[str, list[Span]] = {}
        self._taken: Counter[tuple[str, str, int | None]] = Counter()

    def place(self, fault: Fault) -> Fault:
        fault = _without_path(fault)
        span = self._span_of(fault)
        if span is None:
            return fault.model_copy(update={"span": None, "quote": _clipped(fault.quote)})
        return fault.model_copy(update={"span": span, "line": self._line_at(span[0]), "quote": self._quote(span)})

    def find(self, quote: str, fix: str, line: int | None = None) -> Span | None:
        """Where a quote is. Asked again for the same fault, it gives the next occurrence."""
        quote = _evened(quote).strip()
        if quote not in self._occurrences:
            self._occurrences[quote] = self._search(quote)
        spans = self._occurrences[quote]
        if not spans:
            return None
        choices = range(len(spans)) if line is None else self._nearest(spans, line)
        turn = self._taken[quote, fix, line]
        self._taken[quote, fix, line] += 1
        return spans[choices[turn % len(choices)]]

    def _span_of(self, fault: Fault) -> Span | None:
        if fault.span and self._holds(fault.span, fault.quote):
            return fault.span
        if fault.line is not None and not 1 <= fault.line <= len(self._line_starts):
            return None
        if fault.quote and fault.quote.strip():
            return self.find(fault.quote, fault.fix, fault.line)
        return self._line_span(fault.line) if fault.line else None

    def _holds(self, span: Span, quote: str | None) -> bool:
        """A span that was worked out for another draft does not."""
        is_inside = 0 <= span[0] <= span[1] <= len(self.text)
        return is_inside and (not quote or _clipped(quote) == self._quote(span))

    def _quote(self, span: Span) -> str | None:
        return _clipped(self.text[span[0] : span[1]])

    def _line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def _line_span(self, line: int) -> Span:
        start = self._line_starts[line - 1]
        end = self._line_starts[line] if line < len(self._line_starts) else len(self.text)
        return start, start + len(self.text[start:end].rstrip("\r\n"))

    def _nearest(self, spans: Sequence[Span], line: int) -> range:
        """The indexes of the spans that touch the line, or else of the nearest one."""
        first = bisect_left(spans, line, key=lambda span: self._line_at(span[1] - 1))
        after = bisect_right(spans, line, key=lambda span: self._line_at(span[0]))
        if first < after:
            return range(first, after)
        neighbours = [index for index in (first - 1, first) if 0 <= index < len(spans)]
        nearest = min(neighbours, key=lambda index: abs(self._line_at(spans[index][0]) - line))
        return range(nearest, nearest + 1)

    def _search(self, quote: str) -> list[Span]:
        spans, start = [], self._even.find(quote) if quote else -1
        while start >= 0:
            end = start + len(quote)
            spans.append((self._offset(start), self._offset(end - 1) + 1))
            start = self._even.find(quote, end)
        # "use" means that word, if the draft has it, and not the end of "because".
        return [span for span in spans if not any(map(self._splits_a_word, span))] or spans

    def _splits_a_word(self, offset: int) -> bool:
        return 0 < offset < len(self.text) and self.text[offset - 1 : offset + 1].isalnum()

    def _offset(self, even_offset: int) -> int:
        starts, shifts = self._shifts
        return even_offset + shifts[bisect_right(starts, even_offset) - 1]

    @cached_property
    def _even(self) -> str:
        return _evened(self.text)

    @cached_property
    def _shifts(self) -> tuple[list[int], list[int]]:
        """From each of these offsets in the evened text, the draft is this many characters ahead."""
        starts, shifts = [0], [0]
        for gap in re.finditer(r"\s{2,}", self.text):
            shifts.append(shifts[-1] + len(gap[0]) - 1)
            starts.append(gap.end() - shifts[-1])
        return starts, shifts


class _Value:
    def __init__(self, value: Draft) -> None:
        self.value = value

    def place(self, fault: Fault) -> Fault:
        if fault.path:
            steps = _steps(self.value, fault.path)
            fault = fault if steps else _without_path(fault)
            path = path_of(steps or ())
        else:
            path = self._field_with(fault.quote, fault.fix) if fault.quote else None
        return fault.model_copy(update={"path": path, "span": None, "quote": _clipped(fault.quote)})

    def _field_with(self, quote: str, fix: str) -> str | None:
        text, starts, paths = self._strings
        span = text.find(quote, fix)
        return paths[bisect_right(starts, span[0]) - 1] if span else None

    @cached_property
    def _strings(self) -> tuple[_Text, list[int], list[str | None]]:
        """All the strings as one text, with the offset and path of each."""
        fields, starts = list(texts_in(self.value)), [0]
        for _, text in fields:
            starts.append(starts[-1] + len(text) + len(_BETWEEN_FIELDS))
        return _Text(_BETWEEN_FIELDS.join(text for _, text in fields)), starts, [path for path, _ in fields]


def _evened(text: str) -> str:
    """Without the differences that a quote may have."""
    return re.sub(r"\s+", " ", text).translate(_STRAIGHT_QUOTES)


def _clipped(quote: str | None) -> str | None:
    return clip(quote, QUOTE_CHARS) if quote else None


def _without_path(fault: Fault) -> Fault:
    """A path that is no place may still help an editor, so it moves into the fix."""
    fix = f"{fault.path}: {fault.fix}" if fault.path else fault.fix
    return fault.model_copy(update={"path": None, "fix": fix})


def _holder_and_key(draft: Draft, path: str) -> tuple[Draft, str | int]:
    steps = _steps(draft, path)
    if not steps:
        raise KeyError(path)
    for step in steps[:-1]:
        draft = draft[step]
    return draft, steps[-1]


def _steps(value: Draft, path: str) -> Steps | None:
    """The keys and indexes that a path stands for. A field that exists comes before one that is missing."""
    parts = [re.sub(r"\\([.\\])", r"\1", part) for part in _PATH_PART.findall(f".{path}")]
    existing = _readings(value, parts, may_be_missing=False)
    return next(existing, None) or next(_readings(value, parts, may_be_missing=True), None)


def _readings(value: Draft, parts: list[str], *, may_be_missing: bool) -> Iterator[Steps]:
    if not parts:
        yield ()
        return
    for key, used in _first_steps(value, parts):
        for rest in _readings(value[key], parts[used:], may_be_missing=may_be_missing):
            yield (key, *rest)
    if may_be_missing and isinstance(value, dict) and len(parts) == 1:
        yield (parts[0],)


def _first_steps(value: Draft, parts: list[str]) -> Iterator[tuple[str | int, int]]:
    """Each key or index that the parts can begin with, and how many of them it takes."""
    if isinstance(value, list) and _INDEX.fullmatch(parts[0]) and int(parts[0]) < len(value):
        yield int(parts[0]), 1
    elif isinstance(value, dict):
        for used in range(1, len(parts) + 1):
            if (key := ".".join(parts[:used])) in value:
                yield key, used
