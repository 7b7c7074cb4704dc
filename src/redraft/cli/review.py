"""Commands for people who review: in a browser, or in a spreadsheet."""

import sys
from pathlib import Path

import click

from redraft.cli import options
from redraft.cli.batch import OUT_HELP, summary
from redraft.cli.group import say
from redraft.cli.printing import colour_of, print_output
from redraft.core.words import count

SHOWN_ROWS = 20


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="Default: 8234, or a free one if that is taken.")
def serve(port: int | None) -> None:
    """Open the runs, batches and races in a browser, with a queue of what needs a person.

    It listens on this computer only, and prints its address, which holds a secret.
    """
    from redraft.pages import serving
    from redraft.system.threads import blocking

    listener = serving.listen(port)
    server, address = blocking(serving.prepare)(listener)
    click.echo(address)
    say("Whoever has this address, on this computer, can read and decide. Ctrl-C stops the server.", dim=True)
    if sys.stdout.isatty():
        click.launch(address)
    blocking(server.serve)([listener])


@click.command()
@click.argument("file", type=options.FILE)
@click.option("--out", type=options.PATH, help=f"{OUT_HELP} Default: FILE itself, whose edited form is kept beside it.")
@options.force
@click.option("--dry-run", is_flag=True, help="List what would be done, and do none of it.")
@options.as_json
def review(file: Path, out: Path | None, force: bool | None, dry_run: bool, as_json: bool) -> None:
    """Take back a batch's output that a person has edited.

    A changed `draft` or field is checked, and kept. `accept` takes yes. `feedback` pays for an edit.
    """
    from redraft import api

    result = api.review(file, out=out, force=bool(force), dry_run=dry_run)
    if as_json:
        print_output(result.model_dump_json(indent=2))
    if dry_run and not as_json and result.taken:
        print_output("\n".join(result.taken))
    for failure in () if dry_run else result.failing[:SHOWN_ROWS]:
        say(f"Kept, but it does not pass: {failure}", fg="yellow")
    for problem in result.problems[:SHOWN_ROWS]:
        say(f"Not taken: {problem}", fg="red")
    if result.problems:
        is_left = "" if out or dry_run else f" {file} is left as it is: put them right, and repeat the command."
        say(f"{count(len(result.problems), 'row')} could not be taken.{is_left}", fg="red")
    done = f"{result.corrected:,} corrected, {result.accepted:,} accepted, {result.steered:,} given feedback."
    say(f"Would be taken: {done}" if dry_run else f"Taken: {done}")
    for line in () if dry_run else summary(result.batch):
        say(line, fg=colour_of(result.status))
    sys.exit(0 if dry_run else result.status)
