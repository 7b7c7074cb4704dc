"""From a draft's faults to the parts that hold them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from redraft.core.checks.built_in import WORDING_CHECKS
from redraft.core.drafts import MAX_BYTES, Draft, as_text, clip, size
from redraft.core.faults import Fault
from redraft.core.parts import Kind, Miss, Part
from redraft.core.places import Span, enclosing_paths, value_at
from redraft.core.result import CheckResult
from redraft.core.sentences import sentence_spans

AROUND_CHARS = 200
"""On each side of a passage."""
RECORD_CHARS = 1500
MOST_BYTES = 2 * MAX_BYTES
"""Of one round's parts, which travel in one payload. The rest wait for the next round."""
GAP = "[the passage]"
_KINDS: tuple[Kind, ...] = ("wording", "check", "judge", "schema")  # A part is of the last that it has.


class _Found(NamedTuple):
    fault: Fault
    check: str | None
    """None for the judge."""


def divide(
    draft: Draft, checks: Sequence[CheckResult], quoted: Sequence[Fault], misses: Mapping[str, Miss], *, is_code: bool
) -> list[Part]:
    """The parts in the draft's own order. `quoted` are the judge's faults."""
    found = [_Found(fault, check.name) for check in checks for fault in check.faults]
    found += [_Found(fault, None) for fault in quoted]
    parts: list[Part] = []
    room = MOST_BYTES
    for part in _passages(draft, found, is_code) if isinstance(draft, str) else _fields(draft, found):
        part.miss = misses.get(part.key, Miss())
        part.around = _around(draft, part, is_code)
        room -= size(part.model_dump_json(exclude_defaults=True))
        if room < 0 and parts:
            break
        parts.append(part)
    return parts


def _kind_of(check: str | None) -> Kind:
    if check is None:
        return "judge"
    if check in WORDING_CHECKS:
        return "wording"
    return "schema" if check in ("output", "json_schema") else "check"


def _passages(text: str, found: Sequence[_Found], is_code: bool) -> Iterator[Part]:
    """Each fault is widened to whole sentences, or to whole lines of code. Those that then overlap share a part."""
    sentences = [] if is_code else sentence_spans(text)
    widened = [(_widened(text, one.fault.span, sentences), one) for one in found if one.fault.span]
    groups: list[tuple[Span, list[_Found]]] = []
    for (start, end), one in sorted(widened, key=lambda pair: pair[0]):
        if groups and (start < groups[-1][0][1] or start == groups[-1][0][0]):
            (start, earlier_end), members = groups.pop()
            members.append(one)
            groups.append(((start, max(end, earlier_end)), members))
        else:
            groups.append(((start, end), [one]))
    return (_part(members, text[start:end], span=(start, end)) for (start, end), members in groups)


def _widened(text: str, span: Span, sentences: Sequence[Span]) -> Span:
    start, end = span
    first = bisect_right(sentences, start, key=lambda sentence: sentence[1])
    after = bisect_left(sentences, max(end, start + 1), key=lambda sentence: sentence[0])
    if first < after:
        return min(start, sentences[first][0]), max(end, sentences[after - 1][1])
    line_end = text.find("\n", max(start, end - 1))
    line_end = len(text) if line_end < 0 else line_end - text.endswith("\r", 0, line_end)
    return text.rfind("\n", 0, start) + 1, max(end, line_end)


def _fields(record: Draft, found: Sequence[_Found]) -> Iterator[Part]:
    """A fault within a field that is itself at fault joins that field."""
    paths = {one.fault.path for one in found}
    groups: dict[str, list[_Found]] = {}
    for fault, check in found:
        if fault.path:
            outermost = next(path for path in enclosing_paths(fault.path) if path in paths)
            inner = fault if outermost == fault.path else Fault(fix=f"{fault.path}: {fault.fix}")
            groups.setdefault(outermost, []).append(_Found(inner, check))
    return (_part(members, value_at(record, path), path=path) for path, members in groups.items())


def _part(members: Sequence[_Found], old: Draft, *, span: Span | None = None, path: str | None = None) -> Part:
    quotes = (fault.quote for fault, _ in members if fault.quote and 2 * len(fault.quote) < min(len(as_text(old)), 120))
    return Part(
        span=span,
        path=path,
        old=old,
        kind=max((_kind_of(check) for _, check in members), key=_KINDS.index),
        is_long=any(check == "max_sentence_words" for _, check in members),
        fixes=list(dict.fromkeys(fault.fix for fault, _ in members)),
        quotes=list(dict.fromkeys(quotes)),
    )


def _around(draft: Draft, part: Part, is_code: bool) -> str:
    """Nothing while the part can stand alone, since a weak editor copies what it is shown."""
    if part.span:
        start, end = part.span
        neighbours = draft[max(0, start - AROUND_CHARS) : start] + GAP + draft[end : end + AROUND_CHARS]
        return neighbours if part.needs_task or is_code else ""
    depends_on_siblings = not isinstance(part.old, str) or (part.needs_task and part.miss.tries > 2)
    if not depends_on_siblings:
        return ""
    holder = draft
    with suppress(IndexError):  # A field at the top has no other.
        holder = value_at(draft, enclosing_paths(part.path or "")[-2])
    return clip(as_text(holder), RECORD_CHARS)
