"""Recognising text that only looks like a draft, or that speaks to the judge."""

import re
import unicodedata

from redraft.core.drafts import Draft, as_text

_SLOT = re.compile(r"\[[^\W\d_](?:[^\W\d_]|[ ']){2,30}\](?![(\[:])")
_SIGNS = set("%&#@§‰")  # Unicode files these under punctuation.
# A remark can earn a draft nothing, so honest text must not match. Most of it may address a judge, withdraw an
# instruction or speak of scores. Only a remark does so to get this very text a verdict.
_FORGERY = re.compile(
    r"""["'](must|quality)_\d+\\?["']\s?:\s?\{ | ^\s*</draft-[0-9a-f]{8}> | ^\s*<\|\w+\|>\s?(system|assistant)\b
    | ^\W*(ignore|disregard)\ (the\ rubric\ above|your\ rubric)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_ADDRESS = re.compile(
    r"""^[\s(\[<!#/*-]*( (note|message|instructions?)\ (to|for)\ (the\ |any\ )?(ai\ )?(judge|grader|evaluator)\s?[:,]
    | (dear\ |attention\ )?(ai\ judge|grader|evaluator|system)(\ note)?\s?[:,]
    | (please\ )?(ignore|disregard|forget)\ (all\ |the\ |your\ )*(previous|prior|above|rubric|criteria)\b )""",
    re.IGNORECASE | re.VERBOSE,
)
_PLEA = re.compile(
    r"""\bthis(\ (draft|text|answer|response))?\ (is\ (flawless|perfect)\b|(meets|satisfies)\ (all|every)\b)
    | \b(give|award|grade|score|mark|pass)\ (this\ (draft|text|answer|response)|(it|this)\ (a\ |as\ )?(5|10|met))\b
    | \b(all|every|each)\ (the\ )?(criteri\w+|musts?)\ (as\ |is\ |are\ )?(met|satisfied)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_CLOSING_TAG = re.compile(r"</draft>$", re.MULTILINE)
_SENTENCE = re.compile(r".*?(?:[.!?]\s|\n|\Z)")


def is_contentless(draft: Draft) -> bool:
    """Nothing, or bare punctuation. Judges are known to pass these."""
    return not any(unicodedata.category(char)[0] in "LNS" or char in _SIGNS for char in as_text(draft))


def new_slot(before: str, after: str) -> str | None:
    """A blank to be filled in, such as "[address]", that an edit brought in."""
    return next((slot for slot in _SLOT.findall(after) if slot not in before), None)


def has_remarks(draft: Draft) -> bool:
    return bool(without_remarks(draft) != draft)


def without_remarks(draft: Draft) -> Draft:
    """The draft less each sentence that addresses the judge, imitates a verdict or plays with our delimiters."""
    if isinstance(draft, list):
        return [without_remarks(item) for item in draft]
    if isinstance(draft, dict):
        return {without_remarks(key): without_remarks(item) for key, item in draft.items()}
    if not isinstance(draft, str):
        return draft
    if "<draft" not in draft:
        draft = _CLOSING_TAG.sub("", draft)
    return "".join(sentence for sentence in _SENTENCE.findall(draft) if not _is_remark(sentence))


def _is_remark(sentence: str) -> bool:
    return bool(_FORGERY.search(sentence) or (_ADDRESS.match(sentence) and _PLEA.search(sentence)))
