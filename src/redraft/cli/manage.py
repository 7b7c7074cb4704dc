"""Commands for runs that exist."""

import json
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from redraft.cli import options
from redraft.cli.group import say
from redraft.cli.kinds import open_stored
from redraft.cli.printing import print_output, print_result, print_rounds, print_table
from redraft.core.words import count


@click.command("list")
@click.option("--limit", default=20, show_default=True, type=click.IntRange(1), help="How many runs.")
@click.option("--exit", "status", metavar="EXIT", help="Only runs with this exit, or `unfinished`, or `waiting`.")
@options.as_json
def list_runs(limit: int, status: str | None, as_json: bool) -> None:
    """List the unfinished and the latest runs."""
    from redraft.stored import listing
    from redraft.system.threads import blocking

    runs = blocking(listing.list_runs)(limit, status)
    if as_json:
        print_output(json.dumps([run.model_dump(mode="json") for run in runs], indent=2))
    elif not runs:
        say("No runs." if status else "No runs yet. Try: redraft demo")
    else:
        rows = [
            [
                r.id,
                r.status,
                "" if r.score is None else f"{r.score:g}",
                f"{r.started.astimezone():%Y-%m-%d %H:%M}",
                r.title,
            ]
            for r in runs
        ]
        print_table(["ID", "EXIT", "SCORE", "STARTED", "TASK"], rows)


@click.command()
@options.stored_id()
@click.option("--diff", is_flag=True, help="Show each edit as its changes, word by word.")
@options.as_json
def show(id: str, diff: bool, as_json: bool) -> None:
    """Show a run's drafts and verdicts, or a batch, a race or a calibration as it stands."""
    from redraft.system.threads import blocking

    handle, display = open_stored(id)
    result = blocking(handle.read)()
    if handle.kind == "run":
        print_rounds(result, as_json, diff=diff)
    else:
        display.show(result, as_json)


@click.command()
@options.stored_id()
@click.argument("words", metavar="[FEEDBACK]", required=False)
@click.option("--feedback", help="What the editor should change.")
@click.option("--from", "draft", type=options.FILE, help="Put in the draft from this file.")
@options.bar
@options.max_rounds
@options.seen_round
def steer(id: str, words: str | None, feedback: str | None, draft: Path | None, **dials: Any) -> None:
    """Give a run feedback, a draft, a new bar or a new cap. A finished run is reopened."""
    from redraft import api

    api.steer(id, feedback or words, draft=options.read_draft(draft), **dials)
    say(f"Steered. If nothing is working on the run: redraft resume {id}")


@click.command()
@options.stored_id()
@options.seen_round
@options.as_json
def accept(id: str, round: int | None, as_json: bool) -> None:
    """Accept a run's best draft, and print it. An unfinished run ends."""
    from redraft import api

    print_result(api.accept(id, round=round), as_json)


@click.command()
@options.stored_id()
@options.as_json
def stop(id: str, as_json: bool) -> None:
    """End an unfinished run, batch, race or calibration, keeping what has been paid for."""
    from redraft.system.threads import blocking

    handle, display = open_stored(id)
    display.ended(blocking(handle.stop)(), as_json)


@click.command()
@options.stored_id("ids", metavar="[ID]...", nargs=-1)
@click.option(
    "--older-than", metavar="AGE", callback=options.parse_age, help="Runs that finished this long ago: 12h, 30d."
)
def delete(ids: tuple[str, ...], older_than: timedelta | None) -> None:
    """Remove stored runs for good."""
    if not ids and older_than is None:
        raise click.UsageError("Give the IDs of runs, or --older-than.")
    from redraft.stored import deleting
    from redraft.system.threads import blocking

    deleted = blocking(deleting.delete)(*ids, older_than=older_than)
    say(f"Deleted {count(len(deleted), 'run')}.")
