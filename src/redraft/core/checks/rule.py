"""What every built-in check provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

from redraft.core.drafts import Draft
from redraft.core.faults import Fault
from redraft.core.schema import as_list
from redraft.core.variables import Lookup, fill

Setting = TypeVar("Setting")


class Finding(NamedTuple):
    """About the draft as a whole."""

    closeness: float
    """From 0 to 1, which passes."""
    reason: str
    """What to tell the editor if the draft does not pass."""


class Faults(NamedTuple):
    """With none, the draft passes."""

    faults: Iterable[Fault]
    headline: str = ""
    """What comes before the summary of the faults."""
    reason: str = ""
    """In place of both."""


class Rule(ABC, Generic[Setting]):
    """The behaviour of one key of `[checks]`. Each method is given that key's value."""

    @abstractmethod
    def run(self, setting: Setting, draft: Draft, seconds: float) -> Iterator[Finding | Faults]: ...

    @abstractmethod
    def describe(self, setting: Setting) -> Iterator[str]:
        """Requirements for the writer and editor."""

    def validate(self, setting: Setting, key: str) -> None:
        """Raise an `InputError` if the setting cannot be used."""

    def fill(self, template: Any, lookup: Lookup) -> Any:
        """The setting with its variables filled. One that they leave blank, as an empty cell does, asks for nothing."""
        filled = fill(template, lookup)
        return None if _came_out_blank(template, filled) else filled


def fill_each(templates: Any, lookup: Lookup) -> list[Any]:
    """Like `Rule.fill`, for a setting that is a list."""
    pairs = [(template, fill(template, lookup)) for template in as_list(templates)]
    return [filled for template, filled in pairs if not _came_out_blank(template, filled)]


def is_set(setting: Any) -> bool:
    return setting not in (None, [])


def _came_out_blank(template: Any, filled: Any) -> bool:
    return isinstance(filled, str) and filled != template and not filled.strip()
