"""The compare command, and comparisons in a terminal."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from redraft.cli import options
from redraft.cli.group import printable, say
from redraft.cli.printing import print_output, print_table
from redraft.core.words import count

if TYPE_CHECKING:
    from redraft.core.compare.result import CompareResult, WorseRow
    from redraft.reports.compare_findings import Line

SHOWN_ROWS = 10
SHOWN_CHARS = 40
_COLOURS = {"good": "green", "bad": "red", "mixed": "yellow"}


@click.command()
@options.stored_id("before")
@options.stored_id("after")
@click.option("--out", metavar="FILE.html", type=options.FILE, help="Also write the comparison as a web page.")
@options.force
@options.as_json
def compare(before: str, after: str, out: Path | None, force: bool | None, as_json: bool) -> None:
    """Compare two batches over the same rows: did a change help?

    BEFORE and AFTER are the IDs of batches. Editing a job and repeating its command updates the same batch, so give
    each version a name or a job file of its own:

    \b
    redraft batch job.toml rows.csv --id old --out old.csv
    redraft batch job.toml rows.csv --id new --out new.csv   # after the edit
    redraft compare old new
    """
    from redraft import api

    result = api.compare(before, after, out, bool(force))
    if as_json:
        print_output(result.model_dump_json(indent=2))
    else:
        _print_comparison(result)
    if out:
        say(f"Wrote {out.absolute().as_uri()}")


def _print_comparison(result: "CompareResult") -> None:
    from redraft.reports.compare_findings import answer, criterion_lines, measure_lines

    changed = ", ".join(setting.name for setting in (*result.different_standards, *result.changed))
    heading = [
        f"Before:  {result.before.id}",
        f"After:   {result.after.id}",
        f"Changed: {changed or 'no key of the job'}",
        f"Paired:  {count(result.rows, 'row')}, by {', '.join(result.paired_by)}",
    ]
    click.echo(printable("\n".join(heading)) + "\n")
    lines = [*measure_lines(result), *criterion_lines(result)]
    print_table(["", "ROWS", "BEFORE", "AFTER", "CHANGE", "95% INTERVAL", ""], list(map(_line_cells, lines)))
    _print_worse_rows(result)
    found = answer(result)
    click.echo(printable("".join(f"\n{note}" for note in result.notes)), nl=bool(result.notes))
    click.secho(printable(f"\n{found.answer} {found.reason}"), bold=True, fg=_COLOURS.get(found.tone))


def _print_worse_rows(result: "CompareResult") -> None:
    worse = result.worse_rows
    click.echo(f"\n{count(result.better_rows, 'row')} got better, and {len(worse):,} got worse{':' if worse else '.'}")
    if worse:
        rows = [_row_cells(row, has_scores=result.score is not None) for row in worse[:SHOWN_ROWS]]
        print_table(["LINE", "ROW", "BEFORE", "AFTER", "UNMET AFTER"], rows)
    if len(worse) > SHOWN_ROWS:
        click.echo(f"and {len(worse) - SHOWN_ROWS:,} more: --out FILE.html and --json have them all, with their drafts")


def _line_cells(line: "Line") -> list[str]:
    rows = f"{line.change.rows:,}"
    return [_short(line.name), rows, line.before, line.after, line.difference, line.interval, line.verdict]


def _row_cells(row: "WorseRow", has_scores: bool) -> list[str]:
    from redraft.reports.compare_findings import outcome

    cells, unmet = ", ".join(row.values.values()), "; ".join(row.after.unmet)
    outcomes = (outcome(side, has_scores) for side in (row.before, row.after))
    return [str(row.after.line), _short(cells), *outcomes, _short(unmet)]


def _short(text: str) -> str:
    from redraft.core.drafts import clip

    return clip(" ".join(text.split()), SHOWN_CHARS)
