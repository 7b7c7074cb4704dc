"""What holds for any draft: text, or any other JSON value but null."""

import hashlib
import json
from typing import Any

import jiter

Draft = Any

MAX_BYTES = 400 * 1024
MAX_ESCAPED_BYTES = 480 * 1024
"""A draft travels as JSON, where a line break takes two bytes and a control character six."""


def as_text(draft: Draft) -> str:
    return draft if isinstance(draft, str) else json.dumps(draft, ensure_ascii=False, allow_nan=False)


def parse_json(text: str) -> Any:
    """Strict JSON: no NaN, and no key twice. Raises `ValueError`."""
    return jiter.from_json(text.encode(), allow_inf_nan=False, catch_duplicate_keys=True)


def size(draft: Draft) -> int:
    return len(as_text(draft).encode())


def within_limit(draft: Draft) -> Draft:
    """Return `draft`, or raise a `ValueError` if it is too large to store."""
    if (count := size(draft)) > MAX_BYTES:
        raise ValueError(f"is {-(-count // 1024):,} KB; the limit is {MAX_BYTES // 1024} KB")
    if (count := len(as_text([draft]).encode())) > MAX_ESCAPED_BYTES:
        raise ValueError(f"is {count // 1024:,} KB once escaped as JSON; the limit is {MAX_ESCAPED_BYTES // 1024} KB")
    return draft


def digest(value: Any) -> str:
    """A short identity for any JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
