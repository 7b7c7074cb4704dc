"""What a judge is to reply, and reading it. Whatever is not clearly a verdict raises `UnusableReplyError`."""

import math
import re
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from redraft.core.checks.results import FIX_CHARS
from redraft.core.drafts import clip
from redraft.core.errors import UnusableReplyError
from redraft.core.faults import Fault
from redraft.core.job import Criterion
from redraft.core.replies import object_schema, read_json
from redraft.core.score import TOP_GRADE
from redraft.core.steps import Mark, Vote

SURE = 0.9
"""Of Yes. A draft can pass on it, so it must be surer than No."""
SURELY_NOT = 0.2
LEAST_ANSWERED = 0.5
"""Of a first token's probability, Yes and No must hold this much. Else the model had something else to say."""
MAX_KEY_CHARS = 60
MAX_QUOTES = 50

_SEPARATORS = re.compile(rf"[\s{re.escape(string.punctuation)}]+")
_ENDS_WITH_ANSWER = re.compile(r"(?i)(?:\A\W*|\b(?:so|answer)[:,][ *]*)(yes|no)[\s.*]*\Z")
_NOT_IN_A_KEY = re.compile(r'[\s"\\\x00-\x1f]+')  # Strict schemas allow nothing that JSON must escape.
_GRADES = {str(grade): grade for grade in range(1, TOP_GRADE + 1)}
_STRING = {"type": "string"}
_ANSWERS = {"true": 1, "false": 0}


def in_own_words(criteria: Sequence[Criterion]) -> list[Criterion]:
    """Each with its text as its key. A model that has just written `must_4` has often lost track of which it is."""
    keys = [_NOT_IN_A_KEY.sub(" ", criterion.text)[:MAX_KEY_CHARS].strip(" .?") + "?" for criterion in criteria]
    uses = Counter(keys)
    return [
        c._replace(key=key if uses[key] == 1 else f"{key} ({c.key})") for c, key in zip(criteria, keys, strict=True)
    ]


def verdict_schema(criteria: Sequence[Criterion], *, feedback: bool = True, faults: bool = False) -> dict[str, Any]:
    must = object_schema(evidence=_STRING, met={"type": "boolean"})
    quality = object_schema(evidence=_STRING, grade={"type": "integer", "enum": list(_GRADES.values())})
    entries = {criterion.key: must if criterion.is_must else quality for criterion in criteria}
    if faults:
        entries["faults"] = {"type": "array", "items": object_schema(quote=_STRING, fix=_STRING)}
    if feedback:
        entries["feedback"] = _STRING
    return object_schema(**entries)


def read_vote(reply: str, criteria: Sequence[Criterion]) -> Vote:
    data = read_json(reply)
    if not isinstance(data, dict):
        raise UnusableReplyError("the reply was not a JSON object")
    if unknown := [key for key in data.keys() - {c.key for c in criteria} if isinstance(data[key], dict)]:
        raise UnusableReplyError(f"`{clip(min(unknown), 40)}` is not one of the criteria")
    marks = {criterion.key: _read_mark(data.get(criterion.key), criterion) for criterion in criteria}
    feedback = clip(str(data.get("feedback") or ""), 2000)
    return Vote(marks=marks, feedback=feedback, faults=_read_faults(data.get("faults")))


def read_yes_or_no(reply: str) -> Mark:
    """A must's mark from a reply that ends with its answer. An answer within the reply may be quoted from the draft."""
    if not (answer := _ENDS_WITH_ANSWER.search(reply)):
        raise UnusableReplyError("the reply did not end with Yes or No")
    return Mark(value=int(answer[1].lower() == "yes"), evidence=clip(reply[: answer.start()].strip(), 300))


def probability_of_yes(first_tokens: Mapping[str, float]) -> float | None:
    """From the probabilities of a reply's likeliest first tokens. None if they are no answer."""
    words = [(_SEPARATORS.sub("", token).lower(), probability) for token, probability in first_tokens.items()]
    yes, no = (sum(probability for word, probability in words if word == answer) for answer in ("yes", "no"))
    if yes + no < LEAST_ANSWERED:
        return None
    unlisted = min(*first_tokens.values(), max(0, 1 - sum(first_tokens.values())))  # The most that one left out has.
    yes, no = yes or unlisted, no or unlisted
    return yes / (yes + no)


def mark_from(yes: float, criterion: Criterion) -> Mark:
    """Square roots spread the answers near 0 and 1, and give a quality its 4 of 5 just where the judge is sure."""
    if criterion.is_must:
        return Mark(value=int(yes > 0.5), probability=round(yes, 4))
    share = math.sqrt(yes) / (math.sqrt(yes) + math.sqrt(1 - yes))
    return Mark(value=round(1 + (TOP_GRADE - 1) * share, 2), probability=round(yes, 4))


def is_sure(yes: float) -> bool:
    return yes >= SURE or yes <= SURELY_NOT


def _read_mark(entry: Any, criterion: Criterion) -> Mark:
    field, allowed = ("met", _ANSWERS) if criterion.is_must else ("grade", _GRADES)
    if not isinstance(entry, dict) or field not in entry:
        raise UnusableReplyError(f"`{criterion.key}.{field}` was missing")
    value = allowed.get(str(entry[field]).strip().lower().removesuffix(".0"))
    if value is None:
        raise UnusableReplyError(f"`{criterion.key}.{field}` must be one of {', '.join(allowed)}")
    return Mark(value=value, evidence=clip(str(entry.get("evidence") or ""), 300))


def _read_faults(entries: Any) -> list[Fault]:
    """The verdict stands without them, so one that cannot be read is only left out."""
    faults = []
    for entry in entries[:MAX_QUOTES] if isinstance(entries, list) else ():
        match entry:
            case {"quote": str(quote), "fix": str(fix)} if quote.strip() and fix.strip():
                faults.append(Fault(quote=quote, fix=clip(fix, FIX_CHARS)))
    return faults
