"""Finding a user's terms in a text, in whichever Unicode form either is written."""

import heapq
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache

from redraft.core.places import Span


def appears(term: str, text: str) -> bool:
    return _folded(term, any_case=False) in _folded(text, any_case=_matches_any_case(term))


def find_terms(terms: Sequence[str], text: str) -> Iterator[tuple[Span, str]]:
    """Each occurrence and its term, in the order of the text."""

    @cache
    def searched(any_case: bool) -> tuple[str, Sequence[int], Sequence[int]]:
        return _with_offsets(text, any_case)

    def occurrences(term: str) -> Iterator[tuple[Span, str]]:
        folded, starts, ends = searched(_matches_any_case(term))
        wanted, after = _folded(term, any_case=False), 0
        while wanted and (first := folded.find(wanted, after)) >= 0:
            after = first + len(wanted)
            yield (starts[first], ends[after - 1]), term

    return heapq.merge(*map(occurrences, dict.fromkeys(terms)))


def _matches_any_case(term: str) -> bool:
    return term == term.lower()


def _folded(text: str, any_case: bool) -> str:
    composed = unicodedata.normalize("NFC", text)
    return composed.lower() if any_case else composed


def _with_offsets(text: str, any_case: bool) -> tuple[str, Sequence[int], Sequence[int]]:
    """The folded text, and where each of its characters starts and ends in the original."""
    folded = _folded(text, any_case)
    if len(folded) == len(text) and unicodedata.is_normalized("NFC", text):
        return folded, range(len(text)), range(1, len(text) + 1)
    import regex

    spans = [cluster.span() for cluster in regex.finditer(r"\X", text) for _ in _folded(cluster[0], any_case)]
    return folded, [start for start, _ in spans], [end for _, end in spans]
