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
_OPENING = ('"', "\u201c", "(")
_CLOSING = ('"', "\u201d", ")")
_LEAD = re.compile(r"(?:#{1,6}|[-*+>]|\d+[.)]|\*\*[^*]+(?:\*\*:|:\*\*)) +")  # Or a label in bold.
_LIST_ITEM = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s", re.MULTILINE)
_TAG = re.compile(r"</?([A-Za-z][\w-]*)>")


def with_markup(new: str, part: Part) -> str:
    """Put markup back around words that lost it. Raises `UnusableReplyError` if that cannot be done."""
    lead = _LEAD.match(part.old.lstrip())
    if lead and not _LEAD.match(new) and not any(quote in lead[0] for quote in part.quotes):
        new = lead[0] + new.removeprefix(lead[0].replace("*", ""))
    for markup in _MARKUP.finditer(part.old):
        # A link whose words are at fault must still be a link.
        is_at_fault = any(quote in markup[0] or markup[0] in quote for quote in part.quotes)
        is_at_fault &= not markup["link"] or "](" in new or not any(quote in markup["link"] for quote in part.quotes)
        still_wraps = markup["stars"] and new.count(markup["stars"]) >= part.old.count(markup["stars"])
        if markup[0] in new or is_at_fault or still_wraps:
            continue
        words = markup["link"] or markup["code"] or markup["emphasis"]
        places = list(re.finditer(rf"(?<!\w)([*_`]*){re.escape(words)}\1(?!\w)", new)) if words else []
        if len(places) != 1 or part.old.count(words) > markup[0].count(words):  # It may be another use of the words.
            raise UnusableReplyError(f"it lost {clip(markup[0], 60)}")
        start, end = places[0].span()
        new = new[:start] + markup[0] + new[end:]
    return _with_quotation_marks(new, part.old.strip())


def _with_quotation_marks(new: str, old: str) -> str:
    """A sentence may open or close a quotation, or an aside, that runs on beyond it."""
    if old[:1] in _OPENING and new.count(old[:1]) < old.count(old[:1]) and not new.startswith(old[:1]):
        new = old[0] + new
    if old[-1:] in _CLOSING and new.count(old[-1:]) < old.count(old[-1:]) and not new.endswith(old[-1:]):
        new += old[-1]
    return new


def new_markup(new: str, old: str) -> str:
    """A list or a tag that the old text lacks, if there is one."""
    if len(_LIST_ITEM.findall(new)) > len(_LIST_ITEM.findall(old)):
        return "a list"
    tags = set(_TAG.findall(new)) - set(_TAG.findall(old))
    return f"the tag <{min(tags)}>" if tags else ""
