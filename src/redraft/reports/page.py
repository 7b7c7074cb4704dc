"""One HTML file that needs nothing else, and whose policy lets nothing else load or run."""

import base64
import hashlib
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from redraft.core.drafts import clip
from redraft.core.words import count, money
from redraft.reports import findings, rounds, words

Render = Callable[..., str]
"""Takes a template's name and its facts. `redraft serve` has its own, which adds a frame around each page."""


def render(kind: str, **facts: Any) -> str:
    return environment().get_template(f"{kind}.html").render(kind=kind, served=None, **facts)


@cache
def environment() -> Environment:
    jinja = Environment(
        loader=PackageLoader("redraft.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    jinja.filters |= {"number": words.number, "percent": words.percent, "money": money, "clip": clip}
    jinja.filters |= {"counted": count, "commas": "{:,}".format, "hash_source": _hash_source}
    jinja.filters |= {"mark": words.mark, "evidence": words.evidence, "exit_tone": findings.exit_tone}
    jinja.filters |= {"origin": rounds.origin, "outcome": rounds.outcome, "fate": rounds.fate}
    jinja.tests |= {"persons": lambda round: round.is_persons, "ended": rounds.has_ended}
    jinja.globals["asset"] = lambda name: (files("redraft.reports") / "templates" / name).read_text("utf-8")
    return jinja


def _hash_source(text: str) -> str:
    """How a Content Security Policy names the one style sheet or script that it allows."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
