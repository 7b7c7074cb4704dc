"""One HTML file that needs nothing else, and whose policy lets nothing else load or run."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from redraft.core.drafts import clip
from redraft.core.words import count, money
from redraft.reports import findings, words


def render(kind: str, **facts: Any) -> str:
    return _environment().get_template(f"{kind}.html").render(kind=kind, **facts)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("redraft.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"number": words.number, "percent": words.percent, "money": money, "clip": clip}
    environment.filters |= {"counted": count, "commas": "{:,}".format, "hash_source": _hash_source}
    environment.filters |= {"mark": words.mark, "evidence": words.evidence, "exit_tone": findings.exit_tone}
    environment.globals["asset"] = lambda name: (files("redraft.reports") / "templates" / name).read_text("utf-8")
    return environment


def _hash_source(text: str) -> str:
    """How a Content Security Policy names the one style sheet or script that it allows."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
