"""How long a server asks us to wait."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

_NUMBER = r"\d+(?:\.\d+)?"
_AMOUNT = rf"({_NUMBER}) ?(ms|milli|h|m|s)[a-z]*"
_SECONDS_IN = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}


def requested_wait(headers: Mapping[str, str], facts: str) -> float:
    """In seconds, from the headers or from the error's fields in lower case."""
    return max(0, _from_headers(headers), _from_body(facts))


def _from_headers(headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0


def _from_body(facts: str) -> float:
    """As in "try again in 1m30.5s", "retry after 6 seconds", `retryDelay` or `retry_after_seconds`."""
    if duration := re.search(rf"(?:(?:try again|retry) (?:in|after)|retrydelay:) ((?:{_AMOUNT} ?)+)", facts):
        return sum(float(number) * _SECONDS_IN[unit] for number, unit in re.findall(_AMOUNT, duration[1]))
    seconds = re.search(rf"retry.?after(?:_seconds)?: ({_NUMBER})", facts)
    return float(seconds[1]) if seconds else 0
