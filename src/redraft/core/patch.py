"""Editing a long draft by patch: every edit applies or none does, and untouched text stays byte for byte."""

import re
from itertools import pairwise
from typing import Any

from redraft.core.drafts import clip
from redraft.core.errors import UnusableReplyError
from redraft.core.replies import object_schema

PATCH_SCHEMA = object_schema(
    edits={"type": "array", "items": object_schema(find={"type": "string"}, replace={"type": "string"})},
    cut={"type": "string"},
)
NO_EDITS = "the reply held no edits"
"""The problem of a reply that was no attempt at a patch, as when the editor would rather rewrite."""

_LOOKALIKES = ("'\u2018\u2019", '"\u201c\u201d', "-\u2010\u2011\u2013\u2014")
_ANY_LOOKALIKE = {char: f"[{group}]" for group in _LOOKALIKES for char in group}
_TOKEN = re.compile(r"\s+|\S+")
_LINE_BREAK = re.compile(r"\r\n|(?<!\r)\n")
_LONGEST_CHARACTER = 32  # In code points, as of an emoji that joins several.


def apply_patch(draft: str, patch: Any) -> str:
    edits = patch.get("edits") if isinstance(patch, dict) else None
    if not edits:
        raise UnusableReplyError(NO_EDITS)
    if not isinstance(edits, list) or not all(map(_is_edit, edits)):
        raise UnusableReplyError("the reply was not a list of edits, each with `find` and `replace`")
    changes = sorted(_locate(draft, edit["find"], edit["replace"]) for edit in edits)
    if any(earlier[1] > later[0] for earlier, later in pairwise(changes)):
        raise UnusableReplyError("two of the edits overlap")
    pieces, position = [], 0
    for start, end, replacement in changes:
        pieces += [draft[position:start], replacement]
        position = end
    return "".join(pieces) + draft[position:]


def _is_edit(edit: Any) -> bool:
    return isinstance(edit, dict) and isinstance(edit.get("find"), str) and isinstance(edit.get("replace"), str)


def _locate(draft: str, find: str, replace: str) -> tuple[int, int, str]:
    """Where `find` stands, and what to put there."""
    if not find.strip():
        raise UnusableReplyError("an edit had nothing to find")
    subject = f'the text to find, "{clip(find, 80)}",'
    pattern = re.compile(re.escape(find) if find in draft else _loose_pattern(find))
    match = pattern.search(draft)
    if match is None:
        raise UnusableReplyError(f"{subject} is not in the draft")
    if pattern.search(draft, match.start() + 1):
        raise UnusableReplyError(f"{subject} is in the draft more than once")
    start, end = match.span()
    if find.startswith("\n") and draft.endswith("\r", 0, start):
        start -= 1
    if _splits_a_character(draft, start) or _splits_a_character(draft, end):
        raise UnusableReplyError(f"{subject} begins or ends within a character")
    if _could_shift_a_line(draft, start, find, replace):
        raise UnusableReplyError(f"{subject} lacks the indent that its line has")
    if match[0] != find:
        replace = _with_ends_of(match[0], find, replace)
    if "\r" not in find or match[0] != find:  # An editor that quotes a CRLF rightly knows which kind it writes.
        replace = _LINE_BREAK.sub(_line_break_near(draft, start), replace)
    return start, end, replace


def _loose_pattern(find: str) -> str:
    """Quotes, dashes, line ends and the wrapping of prose may differ. An indent or a tab may not: it has meaning."""
    tokens = _TOKEN.findall(find)
    pieces = []
    for index, token in enumerate(tokens):
        is_between_words = 0 < index < len(tokens) - 1
        if is_between_words and not token.strip(" "):
            pieces.append(f"(?: ++| *+(?:{_LINE_BREAK.pattern}))")
        elif token.isspace():
            pieces.append(f"(?:{_LINE_BREAK.pattern})".join(map(re.escape, _LINE_BREAK.split(token))))
        else:
            pieces += [_ANY_LOOKALIKE.get(char) or re.escape(char) for char in token]
    return "".join(pieces)


def _with_ends_of(matched: str, find: str, replace: str) -> str:
    """The words that an edit only repeats, to mark its place, stay as the draft has them."""
    actual, quoted, new = map(_TOKEN.findall, (matched, find, replace))
    head = _shared_length(quoted, new)
    tail = _shared_length(quoted[head:][::-1], new[head:][::-1])
    return "".join(actual[:head] + new[head : len(new) - tail] + actual[len(actual) - tail :])


def _shared_length(one: list[str], other: list[str]) -> int:
    shortest = min(len(one), len(other))
    return next((index for index in range(shortest) if one[index] != other[index]), shortest)


def _splits_a_character(draft: str, position: int) -> bool:
    """As between a letter and its accent, the two halves of a CRLF, or the parts of an emoji."""
    import regex

    boundaries = regex.compile(r"\X").finditer(draft, max(0, position - _LONGEST_CHARACTER), position + 1)
    return any(character.start() < position < character.end() for character in boundaries)


def _could_shift_a_line(draft: str, start: int, find: str, replace: str) -> bool:
    """Whether the edit took an indented line for one that is less so, and would move lines in or out of its block."""
    unquoted = draft[draft.rfind("\n", 0, start) + 1 : start]
    if not unquoted or unquoted.strip(" \t") or find[0] in "\r\n":
        return False
    if not replace.strip():
        return find.endswith("\n")  # The next line would get this one's indent.
    quoted = _indent_of(find)
    if _indent_of(replace) != quoted:
        return True
    if "\n" in find.strip():
        return False  # Its later lines matched with their indents.
    later_lines = [line for line in replace.split("\n")[1:] if line.strip()]
    return any(quoted or not line.startswith(unquoted) for line in later_lines)


def _indent_of(text: str) -> str:
    return text[: len(text) - len(text.lstrip(" \t"))]


def _line_break_near(draft: str, position: int) -> str:
    """That of the line at `position` or, for the last line, of the one before."""
    end = draft.find("\n", position)
    end = draft.rfind("\n") if end < 0 else end
    return "\r\n" if end > 0 and draft[end - 1] == "\r" else "\n"
