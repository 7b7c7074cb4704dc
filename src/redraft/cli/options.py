"""Options that mean the same in every command."""

import re
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import click

from redraft.cli.group import say

F = TypeVar("F", bound=Callable[..., Any])

FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
PATH = click.Path(path_type=Path)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def _pairs(option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"'{wrong[0]}' should be {option.metavar}")
    return {name.strip(): value for name, _, value in (pair.partition("=") for pair in pairs)}


def _read_variables(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> None:
    files = _pairs(option, pairs)
    context.meta["variables"] = {name: _as_value(read_draft(Path(path)) or "") for name, path in files.items()}


def _as_value(text: str) -> str:
    """One line is a value, and its line end no part of that."""
    line = text.removesuffix("\n").removesuffix("\r")
    return text if "\n" in line else line


def _variables(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    typed, from_files = _pairs(option, pairs), dict(context.meta["variables"])
    if twice := typed.keys() & from_files.keys():
        raise click.BadParameter(f"'{min(twice)}' is also given by --var-file")
    return from_files | typed


def _whole_ids(context: click.Context, _argument: click.Parameter, given: Any) -> Any:
    if not given or context.resilient_parsing:
        return given
    from redraft.stored.prefixes import whole_id
    from redraft.system.threads import blocking

    def whole(prefix: str) -> str:
        id = blocking(whole_id)(prefix, only_generated=context.info_name == "delete")
        if id != prefix:
            say(f"Taking {prefix} as {id}", dim=True)
        return id

    return whole(given) if isinstance(given, str) else tuple(map(whole, given))


def stored_id(name: str = "id", **settings: Any) -> Callable[[F], F]:
    """An argument that takes an ID, or a start of it that fits no other."""
    return click.argument(name, callback=_whole_ids, **settings)


def parse_age(_context: click.Context, _option: click.Parameter, age: str | None) -> timedelta | None:
    if age is None:
        return None
    if not (
        match := re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?(s(?:ec)?|m(?:in)?|h(?:our)?|d(?:ay)?|w(?:eek)?)s?", age.lower())
    ):
        raise click.BadParameter("give a number and a unit, such as 90m, 12h, 30d or 2w")
    return timedelta(seconds=float(match[1]) * _SECONDS[match[2][0]])


def read_draft(path: Path | None) -> str | None:
    from redraft.core.drafts import MAX_BYTES
    from redraft.system.files import read_text

    return read_text(path, MAX_BYTES) if path else None


as_json = click.option("--json", "as_json", is_flag=True, help="Print the whole result as JSON.")
model = click.option("--model", metavar="MODEL", help="The writer and editor, and the judge unless one is named.")
judge = click.option("--judge", metavar="MODEL", multiple=True, help="The judge. Repeat it for a panel.")
bar = click.option("--bar", type=float, help="The score that ends the loop.")
max_rounds = click.option("--max-rounds", type=int, help="The most edits after the first draft.")
force = click.option(
    "--force", is_flag=True, default=None, help="Replace an --out that redraft did not write, or that was changed."
)
seen_round = click.option("--round", type=int, help="Refuse if the best draft is no longer that of this round.")
task_queue = click.option("--task-queue", metavar="NAME", help="Hand the work to the standing workers on this queue.")


def variables(command: F) -> F:
    typed = click.option(
        "--var", "variables", multiple=True, metavar="NAME=VALUE", callback=_variables, help="Fill {{ NAME }}."
    )
    from_file = click.option(
        "--var-file",
        multiple=True,
        metavar="NAME=PATH",
        callback=_read_variables,
        is_eager=True,
        expose_value=False,
        help="Fill {{ NAME }} with a file's text. - is standard input.",
    )
    return typed(from_file(command))


def job_overrides(command: F) -> F:
    """The flags that beat a job file."""
    return model(judge(bar(max_rounds(command))))


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """Only the flags that were used."""
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in flags.items()
        if value not in (None, ())
    }
