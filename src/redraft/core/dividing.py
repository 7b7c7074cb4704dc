"""From a draft's faults to the parts that hold them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from redraft.core.checks.built_in import WORDING_CHECKS
from redraft.core.drafts import Draft, as_text, clip, size
from redraft.core.faults import Fault
from redraft.core.parts import MAX_ROUND_BYTES, Kind, Miss, Part
from redraft.core.places import QUOTE_CHARS, Span, enclosing_paths, value_at
from redraft.core.result import CheckResult
from redraft.core.sentences import sentence_spans

AROUND_CHARS = 200
"""On each side of a passage."""
RECORD_CHARS = 1500
SHOWN_CHARS = 50
"""Of a quote. A fix may hold no more than its start."""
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
    room = MAX_ROUND_BYTES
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
    quotes = [_words_at_fault(one, old) for one in members]
    fixes = (_pointed(fault.fix, quote) for (fault, _), quote in zip(members, quotes, strict=True))
    return Part(
        span=span,
        path=path,
        old=old,
        kind=max((_kind_of(check) for _, check in members), key=_KINDS.index),
        is_long=any(check == "max_sentence_words" for _, check in members),
        fixes=list(dict.fromkeys(fixes)),
        quotes=list(dict.fromkeys(filter(None, quotes))),
    )


def _words_at_fault(found: _Found, old: Draft) -> str:
    """Nothing where the quote only says which sentence or line is meant."""
    quote = found.fault.quote or ""
    if found.check in ("excludes", "forbids"):
        return quote
    is_a_few_words = 2 * len(quote) < min(len(as_text(old)), QUOTE_CHARS)
    return quote if is_a_few_words and found.check not in (None, "max_sentence_words") else ""


def _pointed(fix: str, quote: str) -> str:
    """An order such as "Remove this word" must say which."""
    words = " ".join(quote.split())
    return fix if words[:SHOWN_CHARS].lower() in fix.lower() else f'At "{words}": {fix}'


def _around(draft: Draft, part: Part, is_code: bool) -> str:
    """Nothing while the part can stand alone, since a weak editor copies what it is shown."""
    if part.span:
        start, end = part.span
        neighbours = draft[max(0, start - AROUND_CHARS) : start] + GAP + draft[end : end + AROUND_CHARS]
        return neighbours if part.needs_task or is_code else ""
    holder = draft
    with suppress(IndexError):  # A field at the top has no other.
        holder = value_at(draft, enclosing_paths(part.path or "")[-2])
    words = set(re.findall(r"\w+", " ".join(part.fixes)))
    names_a_sibling = isinstance(holder, dict) and any(key in words and holder[key] is not part.old for key in holder)
    depends_on_siblings = not isinstance(part.old, str) or names_a_sibling
    return clip(as_text(holder), RECORD_CHARS) if depends_on_siblings and part.needs_task else ""
