"""Rounds and results in a terminal."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from redraft.cli.group import printable, say
from redraft.cli.report import print_changes

if TYPE_CHECKING:
    from redraft.core.result import Result, Round

SHOWN_UNMET = 6


def colour_of(status: int) -> str:
    return {0: "green", 1: "red"}.get(status, "yellow")


def round_line(round: "Round") -> str:
    verdict = round.note or ("fails a check" if round.score is None else f"score {round.score:g}")
    spend = f"  {round.usage}" if round.usage and round.usage.calls else ""
    kept = "kept" if round.kept else "not kept"
    action = "yours" if round.by_person else round.action or ""
    return f"round {round.round:<2} {action:<5}  {verdict:<13}  {kept:<8}{spend}".rstrip()


def print_round(round: "Round") -> None:
    from redraft.core.drafts import clip
    from redraft.reports.words import evidence

    say(round_line(round), bold=round.kept)
    if round.faults:
        say(f"  {round.faults}")
    for unmet in round.unmet[:SHOWN_UNMET]:
        # Of a command's output, the last line that is not a place says the most.
        lines = [line for line in unmet.splitlines() if not line.startswith("  at ")]
        say(f"  unmet: {clip(' '.join(dict.fromkeys([lines[0], lines[-1]])), 200)}")
    if len(round.unmet) > SHOWN_UNMET:
        say(f"  and {len(round.unmet) - SHOWN_UNMET} more")
    met = [verdict for verdict in round.verdicts if verdict.met and verdict.probability is not None]
    for verdict in met[:SHOWN_UNMET]:  # A pass by a small judge is only as good as it is sure.
        say(f"  met: {clip(verdict.criterion, 80)}: {clip(evidence(verdict), 160)}")


def exit_line(result: "Result[Any]") -> str:
    from redraft.core.result import EXIT_MEANINGS

    waiting = "waiting for a person" if result.waiting else "unfinished"
    ending = f"{result.exit}: {result.error or EXIT_MEANINGS[result.exit]}" if result.exit else waiting
    score = "no score" if result.score is None else f"score {result.score:g}"
    score += f", bar {result.bar:g}" if result.bar is not None and result.score is not None else ""
    score += ", but it misses a must" if result.missed_must else ""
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
        say(f"Once the cause is fixed: redraft resume {result.id}", dim=True)
    say(exit_line(result), fg="green" if result.passed else "red" if result.exit == "error" else "yellow")


def status(result: "Result[Any]") -> int:
    from redraft.core.result import exit_status

    return exit_status(result.exit)


def print_rounds(result: "Result[Any]", as_json: bool, *, diff: bool = False) -> None:
    """With `diff`, an edit shows as its changes."""
    from redraft.reports.diff import bases

    if as_json:
        print_output(result.model_dump_json(indent=2))
        return
    edited_from = bases(result.rounds) if diff else {}
    for round in result.rounds:
        click.secho(printable(round_line(round)), bold=True)
        if base := edited_from.get(round.round):
            print_changes(base, round)
        click.echo(printable("".join(f"  {line}\n" for line in _details(round, with_draft=not base))))
    refused = (f"Not acted on: {signal}" for signal in result.refused)
    click.echo(printable("\n".join(filter(None, [exit_line(result), result.delay, *refused]))))


def _details(round: "Round", *, with_draft: bool) -> Iterator[str]:
    from redraft.core.drafts import as_text
    from redraft.reports.words import evidence, mark

    if round.asked_for:
        yield f"a person asked: {round.asked_for}"
    if with_draft and round.draft is not None:
        yield from (f"| {line}" for line in as_text(round.draft).splitlines())
    if round.faults:
        yield str(round.faults)
    yield from (f"failed  {check.reason}" for check in round.checks if not check.passed)
    for verdict in round.verdicts:
        yield f"{mark(verdict):<6}  {verdict.criterion}: {evidence(verdict)}".removesuffix(": ")
    yield from (f'line {fault.line}, "{fault.quote}": {fault.fix}' for fault in round.quoted)
    if round.feedback:
        yield f"the judge's feedback: {round.feedback}"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """Plain columns on standard output, never cut, so that an ID can be copied or piped."""
    widths = [max(len(cell) for cell in column) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        click.secho(printable(line.rstrip()), bold=row is header)
