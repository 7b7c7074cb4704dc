"""Reports: a page for a browser, and diffs for a terminal."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from redraft.cli import options
from redraft.cli.group import printable, say

if TYPE_CHECKING:
    from redraft.core.result import Round

# As `git diff --word-diff` marks them, so that a diff still reads in a file or a pipe.
_MARKS = {"same": ("", "", None), "removed": ("[-", "-]", "red"), "added": ("{+", "+}", "green")}
_MARKS["left_out"] = ("[… ", " …]", "cyan")


@click.command()
@options.stored_id()
@click.option("--out", metavar="FILE.html", type=options.FILE, required=True, help="Where to write the page.")
@options.force
def report(id: str, out: Path, force: bool | None) -> None:
    """Write one self-contained web page about a run, batch or race."""
    from redraft import api

    say(f"Wrote {api.report(id, out, force=bool(force)).absolute().as_uri()}")


def print_changes(base: "Round", round: "Round") -> None:
    from redraft.reports.diff import compare, fold

    text = ""
    for kind, words in fold(compare(base.draft, round.draft)):
        opening, closing, colour = _MARKS[kind]
        marked = printable(opening + words + closing)
        text += click.style(marked, fg=colour) if colour else marked
    click.echo(f"  changes from round {base.round}:\n  | " + text.replace("\n", "\n  | "))
