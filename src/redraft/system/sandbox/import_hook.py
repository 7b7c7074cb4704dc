"""The `sitecustomize` of a Python that runs on a copy of a project: what it would import from the original, it takes
from the copy. An editable install may lead there by any route.

It runs in the user's Python, which may be old and lack redraft.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType


class CopyFinder:
    def __init__(self, original: str, copy: str) -> None:
        self.original = original + os.sep
        self.copy = copy + os.sep

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and spec.origin and spec.has_location:
            file = os.path.realpath(spec.origin)
            copied = self.copy + file[len(self.original) :]
            if file.startswith(self.original) and os.path.exists(copied):  # noqa: PTH110 (pathlib is slow to import)
                return spec_from_file_location(name, copied)
        return spec


def run_the_hidden_sitecustomize() -> None:
    """Homebrew's Python, for one, needs its own."""
    elsewhere = [folder for folder in sys.path if not __file__.startswith(folder + os.sep)]
    spec = PathFinder.find_spec("sitecustomize", elsewhere)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    run_the_hidden_sitecustomize()
    sys.meta_path.insert(0, CopyFinder(os.environ["REDRAFT_PROJECT"], os.environ["REDRAFT_COPY"]))
