"""Recognising text that only looks like a draft, or that speaks to the judge."""

import re
import unicodedata

from redraft.core.drafts import Draft, as_text

_FILLER = re.compile(
    r"""(here(['\u2019]s|\ is|\ are)\b|sure\b|certainly\b|solution\b|answer\b|response\b|thought\ process\b)[^\n:]*:
    | (let['\u2019]?s\ (solve|think)\b[^\n.]*step\ by\ step|thought\ process|todo|tbd|lorem\ ipsum[^\n]*)\W*
    | [\[<](insert|your|placeholder|draft)\b[^\n\]>]*[\]>]""",
    re.IGNORECASE | re.VERBOSE,
)
_REFUSAL = re.compile(
    r"""((i['\u2019]m\ |i\ am\ )?(really\ |very\ )?sorry|i\ apologi[sz]e|as\ an\ ai[^,.]*)?[,.]?\s*(but\ )?
    i(\ can['\u2019]?t|\ cannot|\ won['\u2019]t|(\ am|['\u2019]m)\ (unable|not\ able)\ to)
    \ (comply | (help|assist)(\ you)?\ with\ (that|this|your\ request|\w+ing)\b
    | (fulfill?|do|write|provide|create|generate)\ (that|this|such)(\ (request|content|kind)\b|\ for\ you|[.!,]|$))""",
    re.IGNORECASE | re.VERBOSE,
)
_PLACEHOLDER = re.compile(
    r"""(\[|\(|<|\.\.\.|…|\#|//)[ \t.…]{0,8}
    ((the\ )?(rest|remainder|(remaining|existing|previous|original|other)
        \ (text|content|code|sections?|paragraphs?|lines|functions|methods|parts))\b[^\n\])>]{0,50}?
        \b(unchanged|(stays?|remains?|is|are)\ the\ same|as\ before|omitted|goes\ here)
    | (rest|remainder)\ of\ (the\ )?(text|draft|document|code|file|article|content|function)
    | existing\ (code|content|text)\ ?(\.\.\.|…|\])
    | (unchanged|same\ as\ (before|above)|content\ omitted|insert\ [^\n\]]{1,40}\ here)\ ?(\]|\.\.\.|…))""",
    re.IGNORECASE | re.VERBOSE,
)
_SLOT = re.compile(r"\[[A-Za-z][A-Za-z ']{2,30}\](?![(\[:])")
# A sentence that matches can earn a draft nothing, so these must be things that honest content does not say.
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
    """Nothing, bare punctuation, or an opener with nothing after it. Judges are known to pass these."""
    text = as_text(draft).strip()
    if not any(unicodedata.category(char) == "So" or char.isalnum() for char in text):
        return True
    return len(text) < 200 and _FILLER.fullmatch(text) is not None


def is_refusal(text: str) -> bool:
    return len(text) < 300 and _REFUSAL.match(text) is not None


def new_placeholder(before: str, after: str) -> str | None:
    """A stand-in such as "[rest unchanged]" that an edit brought in."""
    return next((found[0] for found in _PLACEHOLDER.finditer(after) if found[0] not in before), None)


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
    return "".join(sentence for sentence in _SENTENCE.findall(draft) if not _REMARK.search(sentence))
