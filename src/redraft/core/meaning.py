"""Whether a replacement still says what its part did, as far as code can tell from their words."""

import re
from typing import NamedTuple

from redraft.core import loss
from redraft.core.changes import Comparison, sentences, size_of
from redraft.core.checks.counting import count_words
from redraft.core.drafts import Draft, as_text, clip
from redraft.core.parts import Part

STEM_CHARS = 4
"""Words that begin alike are taken for one, and shorter ones say little."""
LONGEST_WORD = 20
"""Anything longer is a phrase, in a script without spaces."""
MOST_ADDED = 4
SPARE_WORDS = 3
"""Small words that rewording may take out. It may bring in twice as many, since a new sentence needs a subject."""
MOST_CHANGED_SHARE = 0.2
"""Of a long passage, where that is more than those counts."""
SHORT_CHARS = 40
INVENTED_SHARE = 0.6

_WORD = re.compile(r"\d+(?:[.,:]\d+)*|[^\W\d_]+")
_NEGATION = re.compile(r"(?i)\b(?:no|not|never|none|nor|without|cannot)\b|n['\u2019]t\b")
_ORDERS_MORE = re.compile(r"(?i)\b(?:add|include|mention|explain|expand|cite|give|name|state|write)\b")
_ORDERS_LESS = re.compile(
    r"(?i)\b(?:remove|delete|drop|cut|shorten|unused|unexpected|at most|more than|longer than|too long|too many)\b"
)
# What splitting a sentence brings in and takes out.
_JOINING_WORD = re.compile(
    "a|additionally|also|an|and|are|be|being|both|but|furthermore|had|has|have|he|however|is|it|moreover|she|so|that"
    "|the|their|them|then|there|these|they|this|those|was|we|were|which|while|who|will|with|you"
)
_FUNCTION_WORD = re.compile(
    "about|although|because|been|could|does|each|even|from|into|like|only|onto|over|should|since|some|such|than"
    "|therefore|though|through|thus|what|when|where|whether|whom|whose|would|your"
)


class Change(NamedTuple):
    """The words that came and went, other than those that the fixes name."""

    added: list[str]
    dropped: list[str]
    keeps_order: bool

    @classmethod
    def of(cls, part: Part, new: str) -> "Change":
        before, after = _words(part.old), _words(new)
        ordered = _words(" ".join(part.quotes if part.kind == "wording" else [*part.quotes, *part.fixes]))
        added = [word for stem, word in after.items() if stem not in before and stem not in ordered]
        dropped = [word for stem, word in before.items() if stem not in after and stem not in ordered]
        return cls(added, dropped, [s for s in before if s in after] == [s for s in after if s in before])


def orders_less(part: Part) -> bool:
    return part.kind != "wording" and _ORDERS_LESS.search(" ".join(part.fixes)) is not None


def damage(part: Part, new: Draft) -> str:
    """What is refused in any part, be it prose, code or a value."""
    before, after = as_text(part.old), as_text(new)
    if isinstance(part.old, str) and (marker := loss.stand_in(Comparison(before, after))):
        return f'it put a placeholder, "{clip(marker, 80)}", in place of content'
    if orders_less(part) or part.old is None:
        return ""
    sound = _without_quotes(part)
    is_emptied = new in ("", [], {}) and _WORD.search(sound) is not None
    is_halved = size_of(sound) > SHORT_CHARS and size_of(after) < size_of(sound) / 2
    # A short field is rewritten from the task, and may be right at any length.
    is_short_field = part.path is not None and isinstance(part.old, str) and len(part.old) <= loss.SLACK
    return "it left out too much" if is_emptied or (is_halved and not is_short_field) else ""


def lost_meaning(part: Part, new: str) -> str:
    """Why the replacement cannot mean what the part did. Empty if it may."""
    change, words = Change.of(part, new), count_words(part.old)
    added, dropped = (list(filter(_has_content, side)) for side in (change.added, change.dropped))
    # Only an order on wording is known to leave the content alone. Of another, that is assumed until it has failed.
    is_rewording = part.kind == "wording"
    may_add = not is_rewording and (part.miss.tries > 0 or _ORDERS_MORE.search(" ".join(part.fixes)))
    if not may_add and len(added) > max(MOST_ADDED, MOST_CHANGED_SHARE * words):
        return f"it added {_listed(added)}"
    if not is_rewording:
        return ""
    if invented := _invented_sentence(new, added):
        return f'it added "{clip(invented, 80)}"'
    if len(dropped) > len(added):
        return f"it left out {_listed(dropped)}"
    sound, spare = _without_quotes(part), max(SPARE_WORDS, MOST_CHANGED_SHARE * words)
    if count_words(new) < count_words(sound) - spare:
        return "it left out too much"
    if count_words(new) > words + 2 * spare:
        return "it added too much"
    return "" if _figures(new) in (_figures(sound), _figures(part.old)) else "it changed a figure"


def surely_holds(part: Part, new: str) -> bool:
    """Whether no model need be asked: only the words at fault were swapped, and sentences were joined or split."""
    change = Change.of(part, new)
    is_a_swap = len(change.added) <= count_words(" ".join(part.quotes)) and not change.dropped
    adds_a_phrase = any(size_of(word) > LONGEST_WORD for word in change.added)
    is_as_negative = len(_NEGATION.findall(part.old)) == len(_NEGATION.findall(new))
    return is_a_swap and change.keeps_order and is_as_negative and not adds_a_phrase


def _invented_sentence(new: str, added: list[str]) -> str:
    """One of several that is nearly all new words. A weak model pads a split with it."""
    pieces = sentences(new)
    for sentence in pieces if len(pieces) > 1 else ():
        words = list(filter(_has_content, _words(sentence).values()))
        if sum(word in added for word in words) > max(1, INVENTED_SHARE * len(words)):
            return sentence.strip()
    return ""


def _without_quotes(part: Part) -> str:
    text = as_text(part.old)
    for quote in part.quotes:
        text = text.replace(quote, " ")
    return text


def _words(text: str) -> dict[str, str]:
    """By their stems, in the order in which they first appear."""
    words = (word for word in _WORD.findall(text.lower()) if not _JOINING_WORD.fullmatch(word))
    return {word if word[0].isdigit() else word[:STEM_CHARS]: word for word in words}


def _has_content(word: str) -> bool:
    return size_of(word) >= STEM_CHARS and not _FUNCTION_WORD.fullmatch(word)


def _figures(text: str) -> list[str]:
    return [word for word in _words(text) if word[0].isdigit()]


def _listed(words: list[str]) -> str:
    return ", ".join(f'"{clip(word, 30)}"' for word in words[:5])
