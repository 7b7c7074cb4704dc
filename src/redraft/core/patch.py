"""Editing a long draft by patch: every edit applies or none does, and untouched text stays byte for byte."""

import re
from itertools import pairwise
from typing import Any

from redraft.core.drafts import clip
from redraft.core.errors import UnusableReplyError
from redraft.core.replies import object_schema

PATCH_SCHEMA = object_schema(
    edits={"type": "array", "items": object_schema(find={"type": "string"}, replace={"type": "string"})}
)

_LOOKALIKES = ("'\u2018\u2019", '"\u201c\u201d', "-\u2010\u2011\u2013\u2014")
_ANY_LOOKALIKE = {char: f"[{group}]" for group in _LOOKALIKES for char in group}


def apply_patch(draft: str, patch: Any) -> str:
    edits = patch.get("edits") if isinstance(patch, dict) else None
    if not edits or not isinstance(edits, list) or not all(map(_is_edit, edits)):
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
    """Where `find` stands: exactly, or else give or take quotes, dashes and white space."""
    if not find.strip():
        raise UnusableReplyError("an edit had nothing to find")
    pattern = re.compile(re.escape(find))
    if find not in draft:
        words = ("".join(_ANY_LOOKALIKE.get(char) or re.escape(char) for char in word) for word in find.split())
        pattern = re.compile(r"\s+".join(words))
        # The match leaves out the white space around `find`, so the replacement must not bring it back.
        replace = replace.removeprefix(find[: -len(find.lstrip())]).removesuffix(find[len(find.rstrip()) :])
    match = pattern.search(draft)
    if match is None:
        raise UnusableReplyError(f'the text to find, "{clip(find, 80)}", is not in the draft')
    if pattern.search(draft, match.start() + 1):
        raise UnusableReplyError(f'the text to find, "{clip(find, 80)}", is in the draft more than once')
    return match.start(), match.end(), replace
