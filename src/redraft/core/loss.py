"""Whether an edit lost content that nobody asked it to cut."""

import re
from dataclasses import dataclass

from redraft.core.changes import Comparison, sentences, size_of
from redraft.core.drafts import clip

SLACK = 120
"""A sentence or so, which any edit may take out."""
TOLERANCE = 0.15
"""The share of the user's text that may go unasked, since tighter wording is shorter."""
TRANSLATION_TOLERANCE = 0.3
"""The same for a translation: one language needs more letters than another."""
LOOSE_TOLERANCE = 0.6
"""The same for a draft that a model wrote, and for a value."""
LEAST_OF_LIMIT = 0.1
"""The share of a limit on length that a few lines of the text must fill, to count as a shorter text."""
TRANSLATION_COPIES = 0.15
SUMMARY_COPIES = 0.4
"""A translation and a summary copy less than these shares of their wording. A careless edit copies most of it."""

_MARKER = re.compile(r"\[[^\]]*\]|<!--.*-->|/\*.*\*/|\W*(\.\.\.|…)\W*|(#|//)? ?….*")
_ASIDE = re.compile(r"\W{0,2}[(\uff08].*[)\uff09]\W{0,2}|(#|//) ?[^\n]{1,60}|([*_])[^\n]{1,60}\2")
"""A line in brackets, a comment, or a line in italics."""


@dataclass(frozen=True)
class Allowance:
    """What an edit may take out."""

    share: float = TOLERANCE
    needed: float = 0
    """The share that must go for the draft to be within its limit on length."""
    summary: bool = False
    """Any amount, if it is in new words or keeps every sentence, because a judge will compare it with the original."""

    def covers(self, comparison: Comparison) -> bool:
        if comparison.lost <= SLACK:
            return True
        lost = comparison.lost / size_of(comparison.before)
        if lost <= max(self.share, self._for_the_limit(comparison)):
            return True
        if self.summary and (comparison.keeps_its_sentences or _is_summary(comparison)):
            return True
        is_translation = comparison.copied < TRANSLATION_COPIES
        tolerance = LOOSE_TOLERANCE if comparison.keeps_its_sentences else TRANSLATION_TOLERANCE
        return is_translation and lost <= tolerance + self.needed

    def _for_the_limit(self, comparison: Comparison) -> float:
        """Models overshoot a limit, so they may cut twice what it needs. An excerpt must still make use of it."""
        if self.needed and comparison.is_excerpt:
            return min(2 * self.needed, 1 - (1 - self.needed) * LEAST_OF_LIMIT)
        return 2 * self.needed


def _is_summary(comparison: Comparison) -> bool:
    return comparison.copied < SUMMARY_COPIES and not comparison.is_excerpt


def excess_loss(edit: Comparison, original: str | None, allowance: Allowance) -> Comparison | None:
    """The comparison that shows too much lost: by this edit alone, or by all the edits since the original."""
    if not allowance.covers(edit):
        return edit
    if not original or original == edit.before:
        return None
    in_all = Comparison(original, edit.after)
    if allowance.covers(in_all):
        return None
    # A draft that had already lost more than any edit may was cut on purpose, and is the new measure.
    was_cut = not Allowance(allowance.share).covers(Comparison(original, edit.before))
    return None if was_cut else in_all


def skipped_passage(edit: Comparison) -> str | None:
    """A passage that is missing from what is otherwise a copy of the text. Models skip some when they copy many."""
    gap = max(edit.gaps, key=size_of, default="")
    is_copy = size_of(gap) > SLACK and edit.lost < size_of(edit.before) / 2 and edit.copied >= SUMMARY_COPIES
    return gap if is_copy else None


def stand_in(edit: Comparison) -> str | None:
    """A marker such as "[...]" where text has gone. It is known by its place and its punctuation, not by its words."""
    for old, new in edit.changes:
        markers = _markers_in(new)
        if size_of(old) > SLACK and _ASIDE.fullmatch(new.strip()):
            markers = [new.strip()]
        content_before = size_of(old) - sum(map(size_of, _markers_in(old)))  # One comment may well replace another.
        content_after = size_of(new) - sum(map(size_of, markers))
        has_shrunk = content_before > 1 and content_after < content_before / 2
        if markers and has_shrunk and markers[0] not in edit.before:
            return markers[0]
    return None


def _markers_in(text: str) -> list[str]:
    parts = (sentence.strip() for sentence in sentences(text))
    return [part for part in parts if len(part) <= SLACK and _MARKER.fullmatch(part)]


def excluded_share(edit: Comparison, terms: list[str]) -> float:
    """The share of the text that went in sentences with a term that the job excludes."""
    gone = (sentence for gap in edit.gaps for sentence in sentences(gap)) if terms else ()
    excluded = [sentence for sentence in gone if any(term.lower() in sentence.lower() for term in terms)]
    return sum(map(size_of, excluded)) / max(1, size_of(edit.before))


def describe_loss(comparison: Comparison) -> str:
    share = comparison.lost / size_of(comparison.before)
    gap = max(comparison.gaps, key=size_of, default="").strip()
    return f"{share:.0%} of the text" + (f', such as "{clip(gap, 80)}"' if gap else "")
