"""Reading what a model said. Whatever is not clearly a draft or a verdict raises `UnusableReplyError`."""

import re
from collections.abc import Sequence
from typing import Any

from redraft.core.drafts import clip, parse_json
from redraft.core.errors import UnusableReplyError
from redraft.core.job import Criterion
from redraft.core.score import TOP_GRADE
from redraft.core.screening import is_refusal
from redraft.core.steps import Mark, Vote

_INVISIBLE = " \t\r\n\u200b\u200c\u200d\u2060\ufeff"
_OPENER = re.compile(r"\A(Here['\u2019]s|Here is|Here are|Sure[,!]|Certainly[,!]) [^\n]{1,200}:\s*\n")
_FENCE = re.compile(r"^```[\w+-]*[ \t]*\r?$", re.MULTILINE)
_OPENING_TAG, _CLOSING_TAG = re.compile(r"<draft-[0-9a-f]{8}>"), re.compile(r"</draft-[0-9a-f]{8}>")
_GRADES = {str(grade): grade for grade in range(1, TOP_GRADE + 1)}
_STRING = {"type": "string"}
_ANSWERS = {"true": 1, "false": 0}


def object_schema(**properties: Any) -> dict[str, Any]:
    """An object in the strict form that providers enforce."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def verdict_schema(criteria: Sequence[Criterion], *, feedback: bool = True, evidence: Any = _STRING) -> dict[str, Any]:
    must = object_schema(evidence=evidence, met={"type": "boolean"})
    quality = object_schema(evidence=evidence, grade={"type": "integer", "minimum": 1, "maximum": TOP_GRADE})
    entries = {criterion.key: must if criterion.is_must else quality for criterion in criteria}
    return object_schema(**entries, **({"feedback": _STRING} if feedback else {}))


def read_text(reply: str, *, keep_fence: bool = False, code_only: bool = False) -> str:
    """The draft in a reply, less any wrapping. With `code_only`, an opener or prose around a code block is too."""
    # A model that copies our tags puts the draft within them, and its chatter outside.
    text = _CLOSING_TAG.split(_OPENING_TAG.split(reply)[-1])[0].strip(_INVISIBLE)
    fences = [] if keep_fence else list(_FENCE.finditer(text))
    is_one_block = len(fences) == 2 and fences[0].start() == 0 and fences[1].end() == len(text)
    if is_one_block or (code_only and len(fences) > 1):
        blocks = (
            text[opening.end() : closing.start()] for opening, closing in zip(fences[::2], fences[1::2], strict=False)
        )
        text = max(blocks, key=len).strip("\r\n")
    elif code_only:
        text = _OPENER.sub("", text)
    if not text.strip(_INVISIBLE):
        raise UnusableReplyError("the reply was empty")
    if is_refusal(text):
        raise UnusableReplyError(f"the model refused: {text}")
    return text


def read_json(reply: str) -> Any:
    """The whole reply as JSON. JSON within prose is never picked out: it may be quoted from the draft."""
    try:
        return parse_json(re.sub(r"\A```\w*|```\Z", "", reply.strip(_INVISIBLE)))
    except ValueError as error:
        raise UnusableReplyError(f"the reply was not JSON ({error})") from None


def read_vote(reply: str, criteria: Sequence[Criterion]) -> Vote:
    data = read_json(reply)
    if not isinstance(data, dict):
        raise UnusableReplyError("the reply was not a JSON object")
    if unknown := [key for key in data.keys() - {c.key for c in criteria} if isinstance(data[key], dict)]:
        raise UnusableReplyError(f"`{clip(min(unknown), 40)}` is not one of the criteria")
    marks = {criterion.key: _read_mark(data.get(criterion.key), criterion) for criterion in criteria}
    return Vote(marks=marks, feedback=clip(str(data.get("feedback") or ""), 2000))


def _read_mark(entry: Any, criterion: Criterion) -> Mark:
    field, allowed = ("met", _ANSWERS) if criterion.is_must else ("grade", _GRADES)
    if not isinstance(entry, dict) or field not in entry:
        raise UnusableReplyError(f"`{criterion.key}.{field}` was missing")
    value = allowed.get(str(entry[field]).strip().lower().removesuffix(".0"))
    if value is None:
        raise UnusableReplyError(f"`{criterion.key}.{field}` must be one of {', '.join(allowed)}")
    return Mark(value=value, evidence=clip(str(entry.get("evidence") or ""), 300))
