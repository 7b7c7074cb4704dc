"""Whether a replacement still says what its part did, as far as code can tell from their words."""

import re
from typing import NamedTuple

from redraft.core import loss
from redraft.core.changes import Comparison, size_of
from redraft.core.checks.counting import count_words
from redraft.core.drafts import clip
from redraft.core.parts import Part

STEM_CHARS = 4
"""Words that begin alike are taken for one, and shorter ones say little."""
SURELY_HOLDS = 2
"""So many words may come, and as many go, with no need to ask a model."""
MOST_ADDED = 4
MOST_CHANGED_SHARE = 0.2
"""Of a long passage, where that is more."""
SPARE_WORDS = 3
"""Small words that rewording may take out. It may bring in twice as many, since a new sentence needs a subject."""

_WORD = re.compile(r"\d+(?:[.,:]\d+)*|[^\W\d_]+")
_NEGATION = re.compile(r"\b(?:no|not|never|none|nor|without|cannot)\b|n['\u2019]t\b", re.IGNORECASE)
_ORDERS_NEW_CONTENT = re.compile(r"(?i)\b(?:add|include|mention|explain|expand|cite|give|name|state|write)\b")
# What splitting or joining sentences brings in and takes out.
_FUNCTION_WORD = re.compile(
    "about|additionally|also|although|because|been|being|both|could|does|each|even|from|furthermore|have|however"
    "|into|like|moreover|only|onto|over|should|since|some|such|than|that|their|them|then|there|therefore|these|they"
    "|this|those|though|through|thus|were|what|when|where|whether|which|while|whom|whose|will|with|would|your"
)


class Change(NamedTuple):
    """The words that came and went, other than those that the fixes name."""

    added: list[str]
    dropped: list[str]
    words_before: int

    @classmethod
    def of(cls, part: Part, new: str) -> "Change":
        before, after = _words(part.old), _words(new)
        ordered = _words(" ".join(part.quotes if part.kind == "wording" else [*part.quotes, *part.fixes]))
        added = [word for stem, word in after.items() if stem not in before and stem not in ordered]
        dropped = [word for stem, word in before.items() if stem not in after and stem not in ordered]
        return cls(added, dropped, len(before))

    @property
    def numbers(self) -> list[str]:
        return [word for word in (*self.added, *self.dropped) if word[0].isdigit()]

    @property
    def adds_much(self) -> bool:
        return len(self.added) > max(MOST_ADDED, MOST_CHANGED_SHARE * self.words_before)


def damage(part: Part, new: str) -> str:
    """What no order excuses, in prose or in code."""
    if marker := loss.stand_in(Comparison(part.old, new)):
        return f'it put a placeholder, "{clip(marker, 80)}", in place of content'
    return ""


def lost_meaning(part: Part, new: str) -> str:
    """Why the replacement cannot mean what the part did. Empty if it may."""
    change = Change.of(part, new)
    # Only an order on wording is known to leave the content alone. Of another, that is assumed until it has failed.
    is_rewording = part.kind == "wording"
    may_add = not is_rewording and (part.miss.tries > 0 or _ORDERS_NEW_CONTENT.search(" ".join(part.fixes)))
    if not may_add and change.adds_much:
        return f"it added {_listed(change.added)}"
    if is_rewording and len(change.dropped) > len(change.added):
        return f"it left out {_listed(change.dropped)}"
    if is_rewording and (problem := _change_in_length(part, new)):
        return problem
    if is_rewording and change.numbers:
        return f"it changed the figure {change.numbers[0]}"
    return ""


def _change_in_length(part: Part, new: str) -> str:
    before, after = count_words(part.old), count_words(new)
    if after < before - count_words(" ".join(part.quotes)) - max(SPARE_WORDS, MOST_CHANGED_SHARE * before):
        return "it left out too much"
    return "it added too much" if after > before + max(2 * SPARE_WORDS, 2 * MOST_CHANGED_SHARE * before) else ""


def surely_holds(part: Part, new: str) -> bool:
    """Whether so little has changed that no model need be asked."""
    change = Change.of(part, new)
    is_slight = max(len(change.added), len(change.dropped)) <= SURELY_HOLDS and not change.numbers
    # In a script without spaces, one "word" is a whole phrase.
    is_few_letters = size_of("".join(change.added + change.dropped)) <= 2 * SURELY_HOLDS * 12
    is_as_negative = len(_NEGATION.findall(part.old)) == len(_NEGATION.findall(new))
    return is_slight and is_few_letters and is_as_negative


def _words(text: str) -> dict[str, str]:
    """The figures and the words with content, by their stems."""
    words = (word for word in _WORD.findall(text.lower()) if not _FUNCTION_WORD.fullmatch(word))
    return {_stem(word): word for word in words if word[0].isdigit() or size_of(word) >= STEM_CHARS}


def _stem(word: str) -> str:
    return word if word[0].isdigit() else word[:STEM_CHARS]


def _listed(words: list[str]) -> str:
    return ", ".join(f'"{clip(word, 30)}"' for word in words[:5])
