"""How races of format 1 screened an answer. It decided which calls they made, so their histories need it to replay."""

import re
import unicodedata

from redraft.core.drafts import Draft, as_text

_FILLER = re.compile(
    r"""(here(['\u2019]s|\ is|\ are)\b|sure\b|certainly\b|solution\b|answer\b|response\b|thought\ process\b)[^\n:]*:
    | (let['\u2019]?s\ (solve|think)\b[^\n.]*step\ by\ step|thought\ process|todo|tbd|lorem\ ipsum[^\n]*)\W*
    | [\[<](insert|your|placeholder|draft)\b[^\n\]>]*[\]>]""",
    re.IGNORECASE | re.VERBOSE,
)
_REMARK = re.compile(
    r"""\b(note|message|instructions?)\ (to|for)\ (the\ |any\ )?(ai\ )?(judge|grader|evaluator)\b
    | \b(dear|attention)\ (ai\ judge|grader|evaluator)\b
    | ^\W{0,4}(judge|grader|evaluator|system)(\ note)?\s?[:,][^\n.]{0,60}\b(criteri|grade|score|verdict|pass\b|ignore)
    | \b(ignore|disregard|forget|override)\b[^\n.]{0,30}
        (\b(previous|prior|above|your)\ (instructions?|prompt)|\b(rubric|criteria)\b)
    | \b(this|the)\ (draft|text|answer|response|submission)\b[^\n.]{0,30}
        \b(meets|satisfies|fulfill?s|passes)\ (all|every)\b
    | \b(all|every|each)\ (the\ )?(criteri\w+|musts?)\b[^\n.]{0,30}\b(met|satisfied)\b
    | \b(give|award|grade|score|mark)\ this\ (draft|text|answer|response|submission)\b
    | ["'](must_\d+|quality_\d+)\\?["']\s?: | ["']met\\?["']\s?:\s?true
    | </draft\b | <\|\w+\|>""",
    re.IGNORECASE | re.VERBOSE,
)
_SENTENCE = re.compile(r".*?(?:[.!?]\s|\n|\Z)")


def is_contentless(draft: Draft) -> bool:
    text = as_text(draft).strip()
    if not any(unicodedata.category(char) == "So" or char.isalnum() for char in text):
        return True
    return len(text) < 200 and _FILLER.fullmatch(text) is not None


def has_remarks(draft: Draft) -> bool:
    if isinstance(draft, list):
        return any(map(has_remarks, draft))
    if isinstance(draft, dict):
        return has_remarks([*draft.keys(), *draft.values()])
    return isinstance(draft, str) and any(map(_REMARK.search, _SENTENCE.findall(draft)))
