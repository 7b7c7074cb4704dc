"""Comparing two texts, in any script: what changed, and how much of the first is gone."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

PHRASE = 12
"""Texts share their wording where they share a run of this size, which is two or three words."""
MOST_EDITS = 20_000
"""Aligning texts that differ by more takes quadratic time, to say only that they differ."""
CONTEXT_WORDS = 2
EXCERPT_LINES = 10
MOST_SENTENCES = 0.9

_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_SYLLABLES = "\u3040-\u30ff\uac00-\ud7af"  # Kana and Hangul
_UNSPACED = f"{_HAN}\u3040-\u30ff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # With Thai, Lao, Burmese and Khmer
_SENTENCE_END = re.compile(r"(?<=[.!?\u061f\u06d4\u0964] )|(?<=[\n\u3002\uff01\uff1f])")
_WORD = re.compile(rf"\s+|[{_UNSPACED}]\s*|[^\s{_UNSPACED}]+\s*")


class Change(NamedTuple):
    old: str
    new: str


class Comparison:
    """Sizes are those of `size_of`. Text that was only moved, wrapped anew or lightly corrected is not lost."""

    def __init__(self, before: str, after: str) -> None:
        self.before, self.after = before, after
        self._old, self._new = sentences(before), sentences(after)

    @cached_property
    def changes(self) -> list[Change]:
        """Each run of sentences that differs, in order."""
        spans = _differences(self._old, self._new)
        return [Change("".join(self._old[old]), "".join(self._new[new])) for old, new in spans]

    @cached_property
    def lost(self) -> int:
        """How much the text shrank or, if more, how much went with nothing in its place, which padding could hide."""
        unreplaced = sum(
            max(0, sum(map(size_of, self._vanished(change))) - size_of(change.new)) for change in self.changes
        )
        return max(unreplaced, size_of(self.before) - size_of(self.after))

    @cached_property
    def gaps(self) -> list[str]:
        """The passages that went with little or nothing in their place."""
        gaps = []
        for change in self.changes:
            shrinkage = size_of(change.old) - size_of(change.new)
            gaps += [passage for passage in self._vanished(change) if shrinkage > size_of(passage) / 2]
        return gaps

    @cached_property
    def copied(self) -> float:
        """The share of the second text that is in the words of the first. A translation or a summary has little."""
        return _share_in(self.after, _phrases(self.before))

    @cached_property
    def is_excerpt(self) -> bool:
        """Whether the second text is a few lines of the first, perhaps corrected. Short lines have no phrases."""
        from rapidfuzz import fuzz, process

        lines = [line for line in self._new if line.strip() and not line.startswith("#")]  # A summary keeps a title.
        if len(lines) > EXCERPT_LINES:
            return False
        quoted = [line for line in lines if process.extractOne(line, self._old, scorer=fuzz.ratio, score_cutoff=65)]
        return 2 * len(quoted) >= len(lines)

    @cached_property
    def keeps_its_sentences(self) -> bool:
        """Whether there are about as many as before, as when each has been tightened or translated."""
        before, after = ([each for each in text if each.strip()] for text in (self._old, self._new))
        return len(before) > 1 and len(after) >= MOST_SENTENCES * len(before)

    def word_changes(self) -> Iterator[Change]:
        """Each run of words that differs, with a few words on either side."""
        for change in self.changes:
            old, new = _WORD.findall(change.old), _WORD.findall(change.new)
            for was, now in _differences(old, new, bridge=2 * CONTEXT_WORDS):
                yield Change(_in_context(old, was), _in_context(new, now))

    def _vanished(self, change: Change) -> list[str]:
        """The runs of old sentences of which there is no trace in any new one."""
        runs = groupby(sentences(change.old), key=self._traced.__contains__)
        return ["".join(run) for is_traced, run in runs if not is_traced]

    @cached_property
    def _traced(self) -> set[str]:
        old, new = Counter(self._old), Counter(self._new)
        removed, added = old - new, _phrases("".join(new - old))
        return {sentence for sentence in old if sentence not in removed or _share_in(sentence, added) > 1 / 3}


def sentences(text: str) -> list[str]:
    """The text cut after each sentence and each line."""
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence]


def size_of(text: str) -> int:
    """Characters, weighted so that a text and its translation are about as large."""
    return len(_spelled_out(text))


def _spelled_out(text: str) -> str:
    """A Chinese character says as much as three letters, and a syllable as much as two. Layout says nothing."""
    text = " ".join(text.split())
    if text.isascii():
        return text
    text = re.sub(f"[{_HAN}]+", lambda run: "".join([char * 3 for char in run[0]]), text)
    return re.sub(f"[{_SYLLABLES}]+", lambda run: "".join([char * 2 for char in run[0]]), text)


def _phrases(text: str) -> set[str]:
    text = _spelled_out(text).lower()
    return {text[start : start + PHRASE] for start in range(len(text))}


def _share_in(text: str, phrases: set[str]) -> float:
    text = _spelled_out(text).lower()
    starts = range(0, len(text) - PHRASE + 1, PHRASE // 3)
    return sum(text[start : start + PHRASE] in phrases for start in starts) / max(1, len(starts))


def _differences(old: list[str], new: list[str], bridge: int = 0) -> Iterable[tuple[slice, slice]]:
    """Where two lists differ. Differences with at most `bridge` equal items between them are one."""
    from rapidfuzz.distance import Levenshtein

    distance = Levenshtein.distance(old, new, score_cutoff=MOST_EDITS, score_hint=1)
    if distance > MOST_EDITS:
        return [(slice(0, len(old)), slice(0, len(new)))]
    spans: list[tuple[slice, slice]] = []
    for kind, start, end, new_start, new_end in Levenshtein.opcodes(old, new, score_hint=distance).as_list():
        if kind == "equal":
            continue
        if spans and start - spans[-1][0].stop <= bridge:
            start, new_start = (span.start for span in spans.pop())
        spans.append((slice(start, end), slice(new_start, new_end)))
    return spans


def _in_context(words: list[str], span: slice) -> str:
    return "".join(words[max(0, span.start - CONTEXT_WORDS) : span.stop + CONTEXT_WORDS])
