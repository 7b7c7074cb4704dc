"""Imports run one way."""

import re

from tests.helpers import ROOT

LAYERS = [
    {"core"},
    {"system", "history", "testing"},
    {"activities"},
    {"workflows"},
    {"inputs"},
    {"plugin"},
    {"embedded"},
    {"client"},
    {"runs", "races"},
    {"batches"},
    {"calibrations", "gates"},
    {"stored"},
    {"reports", "handles", "reviews"},
    {"api", "aio", "pages"},
    {"cli", "__init__", "__main__"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}


def test_no_module_imports_from_a_layer_above_it():
    source = ROOT / "src" / "redraft"
    files = [(path.relative_to(source).parts[0].removesuffix(".py"), path) for path in source.rglob("*.py")]
    files += [(name, path) for name in ("activities", "workflows") for path in (ROOT / name).rglob("*.py")]
    upward = [
        (path.name, imported)
        for part, path in files
        for imported in re.findall(r"from redraft(?:\.| import )(\w+)", path.read_text("utf-8"))
        if HEIGHT[imported] > HEIGHT[part]
    ]
    assert upward == []


def test_the_core_knows_nothing_of_temporal_or_the_network():
    text = "".join(path.read_text("utf-8") for path in (ROOT / "src" / "redraft" / "core").rglob("*.py"))
    assert re.findall(r"(?:import|from) (?:temporalio|openai|asyncio|httpx2|subprocess|pathlib)\b", text) == []
