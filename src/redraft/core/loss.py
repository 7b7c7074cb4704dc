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
TRANSLATION_COPIES = 0.15
SUMMARY_COPIES = 0.4
"""A translation and a summary copy less than these shares of their wording. A careless edit copies most of it."""

_MARKER = re.compile(r"\[[^\]]*\]|<!--.*-->|/\*.*\*/|\W*(\.\.\.|…)\W*|(#|//)? ?….*")
_ASIDE = re.compile(r"\W{0,2}[(\uff08].*[)\uff09]\W{0,2}")


@dataclass(frozen=True)
class Allowance:
    """What an edit may take out."""

    share: float = TOLERANCE
    needed: float = 0
    """The share that must go for the draft to be within its limit on length."""
    summary: bool = False
    """Any amount, if the text is in new words, because a judge will compare it with the original."""

    def covers(self, comparison: Comparison) -> bool:
        if comparison.lost <= SLACK:
            return True
        # Models overshoot a limit, so they may cut twice what it needs.
        beyond_need = comparison.lost / size_of(comparison.before) - 2 * self.needed
        if beyond_need <= self.share:
            return True
        if comparison.copied < TRANSLATION_COPIES and beyond_need <= TRANSLATION_TOLERANCE:
            return True
        return self.summary and comparison.copied < SUMMARY_COPIES and not comparison.is_excerpt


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
        parts = [sentence.strip() for sentence in sentences(new)]
        markers = [part for part in parts if len(part) <= SLACK and _MARKER.fullmatch(part)]
        if size_of(old) > SLACK and _ASIDE.fullmatch(new.strip()):
            markers = [new.strip()]
        if markers and size_of(new) - sum(map(size_of, markers)) < size_of(old) / 2 and markers[0] not in edit.before:
            return markers[0]
    return None


def describe_loss(comparison: Comparison) -> str:
    share = comparison.lost / size_of(comparison.before)
    gap = max(comparison.gaps, key=size_of, default="").strip()
    return f"{share:.0%} of the text" + (f', such as "{clip(gap, 80)}"' if gap else "")
