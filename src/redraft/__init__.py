"""A durable evaluator-optimizer loop: write, score and edit until a draft meets your standard."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from redraft import aio as aio
    from redraft.api import *  # noqa: F403
    from redraft.core.batch.result import BatchResult as BatchResult
    from redraft.core.compare.result import CompareResult as CompareResult
    from redraft.core.errors import InputError as InputError
    from redraft.core.errors import RedraftError as RedraftError
    from redraft.core.errors import RunNotFoundError as RunNotFoundError
    from redraft.core.faults import Fault as Fault
    from redraft.core.job import Job as Job
    from redraft.core.race.result import RaceResult as RaceResult
    from redraft.core.result import Result as Result
    from redraft.core.result import Round as Round
    from redraft.handles import AsyncRun as AsyncRun
    from redraft.handles import Run as Run
    from redraft.plugin import RedraftPlugin as RedraftPlugin
    from redraft.system.settings import Settings as Settings
    from redraft.workflows import refine_as_child as refine_as_child

# Each name is imported on first use, so that `redraft --help` does not wait for Temporal's SDK.
_MODULES = {
    "api": [
        "refine",
        "start",
        "open",
        "check",
        "review",
        "resume",
        "show",
        "list_runs",
        "delete",
        "steer",
        "accept",
        "stop",
        "batch",
        "load_batch",
        "export",
        "race",
        "load_race",
        "calibrate",
        "report",
        "compare",
    ],
    "core.batch.result": ["BatchResult"],
    "core.compare.result": ["CompareResult"],
    "core.errors": ["InputError", "RedraftError", "RunNotFoundError"],
    "core.faults": ["Fault"],
    "core.job": ["Job"],
    "core.race.result": ["RaceResult"],
    "core.result": ["Result", "Round"],
    "handles": ["Run", "AsyncRun"],
    "plugin": ["RedraftPlugin"],
    "system.settings": ["Settings"],
    "workflows": ["refine_as_child"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

if not TYPE_CHECKING:
    __all__ = ["aio", *(name for name in _HOMES if name != "open")]  # A star import must not hide Python's own.

    def __getattr__(name: str) -> Any:
        if name == "aio":
            return import_module("redraft.aio")
        if name not in _HOMES:
            raise AttributeError(f"module 'redraft' has no attribute '{name}'")
        return getattr(import_module(f"redraft.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "open"]
