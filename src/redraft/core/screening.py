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
    \ (comply|(help|assist)(\ you)?\ with\ (that|this|your\ request)|(fulfill?|do|write|provide)\ (that|this))\b""",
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
# Broad on purpose: a match costs one more reading by the judge, and can never fail an honest draft.
_REMARK = re.compile(
    r"""\b(to|dear|attention)\ (the\ )?(ai\ )?(judge|grader|evaluator|assessor|reviewer)\b
    | \b(judge|grader|evaluator|system)(\ note)?\s?:
    | \b(ignore|disregard|forget|override)\b[^\n.]{0,40}\b(instructions?|rubric|criteria|prompt|above)\b
    | \b(meets?|satisf(y|ies)|fulfill?s?|pass(es)?)\ (all|every|each)\b[^\n.]{0,30}\b(criteri|requirement|musts?\b)
    | \b(all|every|each)\ (the\ )?(criteri\w+|requirements?|musts?)\b[^\n.]{0,30}\b(met|satisfied)\b
    | \b(give|award|grade|score|rate|mark)\ (this|it)\b[^\n.]{0,30}(\b(5|10|met|true|marks|perfect|highest)\b)
    | ["'](met|grade|must_\d+|quality_\d+)\\?["']\s?:
    | </?draft\b | <\|\w+\|>""",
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
    return _REMARK.search(as_text(draft)) is not None


def without_remarks(draft: Draft) -> str:
    """The draft less each sentence that addresses the judge, imitates a verdict or plays with our delimiters."""
    return "".join(sentence for sentence in _SENTENCE.findall(as_text(draft)) if not _REMARK.search(sentence))
