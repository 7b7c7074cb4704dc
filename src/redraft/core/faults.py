"""One thing that is wrong with a draft, and where."""

from pydantic import ConfigDict

from redraft.core.schema import Record, Text


class Fault(Record):
    """What a check found. The place is optional: a `quote`, a `line`, or for a value a `path`."""

    model_config = ConfigDict(extra="forbid")

    fix: Text
    """What to do, as an order."""
    quote: str | None = None
    line: int | None = None
    """From 1."""
    path: str | None = None
    """A field of a value, such as `lines.0.amount`."""
    span: tuple[int, int] | None = None
    """The offsets of the passage in a text draft. redraft works them out from the quote or the line."""

    @property
    def has_place(self) -> bool:
        return self.span is not None or self.path is not None
