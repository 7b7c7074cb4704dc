"""What changed between two drafts, word by word."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

import regex
from rapidfuzz.distance import Indel

from redraft.core.drafts import Draft
from redraft.core.result import Round

CONTEXT = 160
"""The characters that stay on each side of a fold."""
MOST_EDITS = 10_000
"""Past this a passage is a rewrite, and aligning it would take quadratic time to say nothing more."""

# A sentence carries the space before it, or else adding one at the end would change the last.
_SENTENCE_BREAK = regex.compile(r"(?<=[.!?])(?= )|(?=\n)")
# A word carries the space before it, or else matching spaces would outvote matching words.
_WORD = regex.compile(r"\s*(?:[\p{Han}\p{Hiragana}\p{Katakana}]|\w+(?:['\u2019]\w+)*|\X)")


class Piece(NamedTuple):
    kind: Literal["same", "removed", "added", "left_out"]
    text: str


def readable(draft: Draft) -> str:
    """A draft that is not text gets a line for each value."""
    return draft if isinstance(draft, str) else json.dumps(draft, ensure_ascii=False, indent=2)


def bases(rounds: Sequence[Round]) -> dict[int, Round]:
    """For each round that revised a draft, the best round before it. A fresh draft revised none."""
    found, best = {}, None
    for round in rounds:
        if best and round.draft is not None and round.action != "write":
            found[round.round] = best
        best = round if round.kept else best
    return found


def compare(before: Draft, after: Draft) -> list[Piece]:
    """Sentences are aligned first, so that a small edit of a long draft costs little."""
    sentences = _align(_SENTENCE_BREAK.split(readable(before)), _SENTENCE_BREAK.split(readable(after)))
    stretches = []
    for old, new in sentences:
        stretches += [(old, new)] if old == new else _align(_WORD.findall(old), _WORD.findall(new))
    return [piece for old, new in _joined(_without_islands(stretches)) for piece in _pieces(old, new) if piece.text]


def fold(pieces: Sequence[Piece]) -> Iterator[Piece]:
    """The same, with the middle of each long unchanged stretch left out."""
    for index, (kind, text) in enumerate(pieces):
        if kind != "same" or len(text) < 5 * CONTEXT:
            yield Piece(kind, text)
            continue
        head = text[:CONTEXT].rsplit(" ", 1)[0] if index else ""
        tail = text[-CONTEXT:].split(" ", 1)[-1] if index < len(pieces) - 1 else ""
        yield Piece("same", head)
        yield Piece("left_out", f"{len(text) - len(head) - len(tail):,} characters unchanged")
        yield Piece("same", tail)


def shorten(pieces: Iterable[Piece], room: int) -> Iterator[Piece]:
    """At most `room` characters. No one piece takes it all, so a rewrite shows both its sides."""
    most, cut = room // 2, 0
    for kind, text in pieces:
        if room <= 0:
            cut += len(text) * (kind != "left_out")
            continue
        yield Piece(kind, text[:most])
        if len(text) > most:
            yield Piece("left_out", f"{len(text) - most:,} more characters")
        room -= min(len(text), most)
    if cut:
        yield Piece("left_out", f"at least {cut:,} more characters")


def _align(old: list[str], new: list[str]) -> list[tuple[str, str]]:
    """The two texts as pairs of stretches, which are in turn equal and different."""
    if Indel.distance(old, new, score_cutoff=MOST_EDITS) > MOST_EDITS:
        return [("".join(old), "".join(new))]
    return _joined(("".join(old[a:b]), "".join(new[c:d])) for _, a, b, c, d in Indel.opcodes(old, new).as_list())


def _without_islands(stretches: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """A stray "the" or comma that survives between two longer changes reads better as part of one change."""
    old_run = new_run = ""
    sizes = [max(map(len, pair)) for pair in stretches]
    for index, (old, new) in enumerate(stretches):
        is_island = 0 < index < len(sizes) - 1 and len(old) <= min(5, sizes[index - 1], sizes[index + 1])
        if old != new or is_island:
            old_run, new_run = old_run + old, new_run + new
        else:
            yield from [(old_run, new_run), (old, new)]
            old_run = new_run = ""
    yield old_run, new_run


def _joined(stretches: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    runs = (list(run) for _, run in groupby(filter(any, stretches), key=lambda pair: pair[0] == pair[1]))
    return [("".join(old for old, _ in run), "".join(new for _, new in run)) for run in runs]


def _pieces(old: str, new: str) -> list[Piece]:
    if old == new:
        return [Piece("same", old)]
    space = " " if old[:1] == new[:1] == " " else ""
    return [Piece("same", space), Piece("removed", old.removeprefix(space)), Piece("added", new.removeprefix(space))]
