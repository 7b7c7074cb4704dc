"""Keeping a passage's inline markup through a change of wording. Models drop it as they copy."""

import re

from redraft.core.drafts import clip
from redraft.core.errors import UnusableReplyError
from redraft.core.parts import Part

_MARKUP = re.compile(
    r"""\[(?P<link>[^\[\]]+)\](?:\([^()]*\)|\[[^\[\]]*\])
    | `(?P<code>[^`]+)`
    | (?<![\w*])(?P<stars>\*{1,3}|_{1,2})(?P<emphasis>[^\s*_](?:[^*_]*[^\s*_])?)(?P=stars)(?![\w*])
    | https?://\S*[\w/] | \{+[^{}]+\}+ | </?[A-Za-z][^<>]*> | %(?:\(\w+\))?[sd]\b  # To be kept as they are.""",
    re.VERBOSE,
)


def with_markup(new: str, part: Part) -> str:
    """Put markup back around words that lost it. Raises `UnusableReplyError` if that cannot be done."""
    for markup in _MARKUP.finditer(part.old):
        is_at_fault = any(quote in markup[0] or markup[0] in quote for quote in part.quotes)
        if markup[0] in new or is_at_fault:
            continue
        words = markup["link"] or markup["code"] or markup["emphasis"]
        places = list(re.finditer(rf"(?<!\w)([*_`]*){re.escape(words)}\1(?!\w)", new)) if words else []
        if len(places) != 1:
            raise UnusableReplyError(f"it lost {clip(markup[0], 60)}")
        start, end = places[0].span()
        new = new[:start] + markup[0] + new[end:]
    return new
