"""Users' regular expressions, with limits on their time and memory."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from redraft.core.drafts import clip
from redraft.core.errors import InputError, RedraftError
from redraft.core.places import Span

# Unlike `re`, `regex` can time out and release the GIL, so a runaway pattern cannot stop heartbeats.
# It is imported where it is used, because most jobs have no pattern and every command pays for imports.

MAX_REPEATED = 100_000
"""Compiling writes out every required repeat, at about 270 bytes each, and cannot be interrupted."""

_TOKEN = re.compile(
    r"""\\.                                             # an escape
      | \[\^?\]?(?:\\.|\[:\w+:\]|[^\]\\])*+\]           # a set
      | \{\s*(?P<least>\d[\d\s]*+)(?:,[\d\s]*+)?\}      # a counted repeat
      | \S""",
    re.VERBOSE | re.DOTALL,
)


def validate_pattern(pattern: str, key: str) -> None:
    import regex

    named = f"{key}: '{clip(pattern, 200)}'"
    try:
        if _written_out(pattern) > len(pattern) + MAX_REPEATED:
            raise InputError(f"{named} requires over {MAX_REPEATED:,} repeats: make its counts smaller")
        regex.compile(pattern)
    except regex.error as error:
        raise InputError(f"{named} is not a regular expression: {error}") from None
    except RecursionError:
        raise InputError(f"{named} is nested too deeply") from None


class Search:
    """One pattern, with one time limit for all the texts that it is run on."""

    def __init__(self, pattern: str, seconds: float) -> None:
        import regex

        self.pattern, self.seconds = pattern, seconds
        self._compiled = regex.compile(pattern)
        self._deadline = time.monotonic() + seconds
        self.ignores_case = bool(self._compiled.flags & regex.IGNORECASE)

    def spans(self, text: str) -> Iterator[Span]:
        with _explaining_limits(self.pattern, self.seconds):
            for match in self._compiled.finditer(text, timeout=self._seconds_left(), concurrent=True):
                yield match.span()
                self._seconds_left()

    def _seconds_left(self) -> float:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        return left


@contextmanager
def _explaining_limits(pattern: str, seconds: float) -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise RedraftError(f"the pattern '{pattern}' ran for over {seconds:g} s: make it simpler") from None
    except MemoryError:
        raise RedraftError(f"the pattern '{pattern}' ran out of memory: make it simpler") from None


def _written_out(pattern: str) -> float:
    """About how long the pattern is once its required repeats are written out."""
    open_groups: list[list[float]] = [[]]  # The sizes of the items in each.
    for token in _TOKEN.finditer(pattern):
        items = open_groups[-1]
        if token[0] == "(":
            open_groups.append([])
        elif token[0] == ")" and len(open_groups) > 1:
            size = sum(open_groups.pop())
            open_groups[-1].append(size)
        elif token["least"] and items:
            items[-1] *= float("".join(token["least"].split())) + 1
        elif token[0] == "+" and items:
            items[-1] *= 2
        else:
            items.append(1)
    return sum(map(sum, open_groups))
