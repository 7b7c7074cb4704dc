"""Rounds and results in a terminal."""

import sys
from typing import TYPE_CHECKING, Any, NoReturn

import click

from redraft.cli.group import printable, say

if TYPE_CHECKING:
    from redraft.core.result import Result, Round

SHOWN_UNMET = 6


def round_line(round: "Round") -> str:
    verdict = round.note or ("fails a check" if round.score is None else f"score {round.score:g}")
    spend = f"  {round.usage}" if round.usage and round.usage.calls else ""
    kept = "kept" if round.kept else "not kept"
    return f"round {round.round:<2} {round.action or '':<5}  {verdict:<13}  {kept:<8}{spend}".rstrip()


def print_round(round: "Round") -> None:
    from redraft.core.drafts import clip

    say(round_line(round), bold=round.kept)
    for unmet in round.unmet[:SHOWN_UNMET]:
        lines = unmet.splitlines()  # Of a command's output, the last line says the most.
        say(f"  unmet: {clip(' '.join(dict.fromkeys([lines[0], lines[-1]])), 160)}")
    if len(round.unmet) > SHOWN_UNMET:
        say(f"  and {len(round.unmet) - SHOWN_UNMET} more")


def exit_line(result: "Result[Any]") -> str:
    from redraft.core.result import EXIT_MEANINGS

    waiting = "waiting for a person" if result.waiting else "unfinished"
    ending = f"{result.exit}: {result.error or EXIT_MEANINGS[result.exit]}" if result.exit else waiting
    score = "no score" if result.score is None else f"score {result.score:g}"
    score += f", bar {result.bar:g}" if result.bar is not None and result.score is not None else ""
    best = "No draft." if result.best_round is None else f"Best: round {result.best_round}, {score}."
    return f"{ending.rstrip('.')}. {best}" + (f" Spent: {result.usage}." if result.usage.calls else "")


def print_output(text: str) -> None:
    """Exactly as it is into a file or pipe, and harmless in a terminal."""
    if sys.stdout.isatty():
        click.echo(printable(text))
    else:
        click.echo((text if text.endswith("\n") else f"{text}\n").encode(), nl=False)


def print_result(result: "Result[Any]", as_json: bool) -> None:
    from redraft.core.drafts import as_text

    if as_json:
        print_output(result.model_dump_json(indent=2))
    elif result.draft is not None:
        say()
        print_output(as_text(result.model_dump(mode="json", include={"draft"})["draft"]))
        say()
    if result.exit == "error":
        say(f"Once the cause is mended: redraft resume {result.id}", dim=True)
    say(exit_line(result), fg="green" if result.passed else "red" if result.exit == "error" else "yellow")


def finish(result: "Result[Any]", as_json: bool) -> NoReturn:
    from redraft.core.result import exit_status

    print_result(result, as_json)
    sys.exit(exit_status(result.exit))


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """Plain columns on standard output, never cut, so that an ID can be copied or piped."""
    widths = [max(len(cell) for cell in column) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        click.secho(printable(line.rstrip()), bold=row is header)
