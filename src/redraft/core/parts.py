"""The parts of a draft that are at fault, and putting replacements in their place."""

import re
from collections.abc import Sequence
from copy import deepcopy
from typing import Literal, Self

from pydantic import Field

from redraft.core.drafts import MAX_BYTES, Draft, digest
from redraft.core.places import Span, set_value_at
from redraft.core.schema import Record

MAX_ROUND_BYTES = 2 * MAX_BYTES
"""Of a round's parts, and of its replacements, since each travel in one payload."""

Kind = Literal["wording", "check", "schema", "judge"]
"""What found fault with a part: only checks on wording, another check, the draft's schema, or the judge."""


class Miss(Record):
    """How often a part has been tried in vain, and why the last replacement did not stay."""

    tries: int = 0
    problem: str = ""


class Part(Record):
    """A passage of a text, or a field of a value, with all that its editor needs to see."""

    span: Span | None = None
    path: str | None = None
    old: Draft = None
    kind: Kind = "check"
    fixes: list[str]
    is_long: bool = False
    """It has a sentence that is too long."""
    quotes: list[str] = Field(default_factory=list)
    """The words at fault, where they are less than the whole part."""
    around: str = ""
    """Its neighbours, only to be read."""
    miss: Miss = Field(default_factory=Miss)

    @property
    def key(self) -> str:
        """The same from round to round, wherever other repairs move the part."""
        return digest([self.path, self.old, self.fixes])

    @property
    def is_json(self) -> bool:
        """Whether it is shown, and answered, as JSON."""
        return self.path is not None and (self.kind == "schema" or not isinstance(self.old, str))

    def after_miss(self, problem: str) -> Self:
        return self.model_copy(update={"miss": Miss(tries=self.miss.tries + 1, problem=problem)})

    @property
    def needs_task(self) -> bool:
        """An order from a check on a passage is complete, until it has failed once."""
        is_complete = self.kind == "wording" or (self.kind == "check" and self.span and not self.miss.tries)
        return not is_complete


class Replacement(Record):
    """What an editor made of a part."""

    span: Span | None = None
    path: str | None = None
    new: Draft = None
    problem: str = ""
    """Why it does not stay."""
    is_in_doubt: bool = False
    """Code cannot tell whether it means what the part did."""

    @property
    def stays(self) -> bool:
        return not self.problem and not self.is_in_doubt


def replaced(draft: Draft, replacements: Sequence[Replacement]) -> tuple[Draft, list[Span]]:
    """The draft with replacements that are in its own order, and for a text where each now stands."""
    if not isinstance(draft, str):
        record = deepcopy(draft)
        for replacement in replacements:
            set_value_at(record, replacement.path or "", replacement.new)
        return record, []
    pieces, spans, copied, length = [], [], 0, 0
    has_crlf = "\r\n" in draft and draft.count("\r\n") == draft.count("\n")
    for replacement in replacements:
        start, end = replacement.span or (copied, copied)
        new = re.sub(r"\r?\n", "\r\n", replacement.new) if has_crlf else replacement.new
        pieces += [draft[copied:start], new]
        length += start - copied
        spans.append((length, length + len(new)))
        length += len(new)
        copied = end if new else _after_gap(draft, start, end)
    return "".join([*pieces, draft[copied:]]), spans


def _after_gap(text: str, start: int, end: int) -> int:
    """A part that is removed takes along the space after it or, if it was a whole line, the line break."""
    is_at_line_start = start == 0 or text[start - 1] == "\n"
    gaps = (" ", "\r\n", "\n") if is_at_line_start else (" ",)
    return end + next((len(gap) for gap in gaps if text.startswith(gap, end)), 0)
