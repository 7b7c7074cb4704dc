"""Commands for runs that exist."""

import json
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from redraft.cli import options
from redraft.cli.batch import print_batch
from redraft.cli.group import printable, say
from redraft.cli.printing import exit_line, print_output, print_result, print_table, round_line
from redraft.cli.race import is_race, print_race
from redraft.cli.report import print_changes
from redraft.core.words import count


@click.command("list")
@click.option("--limit", default=20, show_default=True, type=click.IntRange(1), help="How many runs.")
@click.option("--exit", "status", metavar="EXIT", help="Only runs with this exit, or `unfinished`, or `waiting`.")
@options.as_json
def list_runs(limit: int, status: str | None, as_json: bool) -> None:
    """List the unfinished and the latest runs."""
    from redraft.client import stored
    from redraft.system.threads import blocking

    runs = blocking(stored.list_runs)(limit, status)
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
@click.argument("id")
@click.option("--diff", is_flag=True, help="Show each edit as its changes, word by word.")
@options.as_json
def show(id: str, diff: bool, as_json: bool) -> None:
    """Show a run's rounds: each draft, and what the checks and the judge said."""
    from redraft.batches.stored import load_batch
    from redraft.client import races, stored
    from redraft.core.drafts import as_text
    from redraft.reports.diff import bases
    from redraft.reports.words import mark
    from redraft.system.threads import blocking

    if batch := blocking(load_batch)(id):
        return print_batch(batch, as_json)
    if is_race(id):
        return print_race(blocking(races.load_race)(id), as_json)
    result = blocking(stored.show)(id)
    if as_json:
        return print_output(result.model_dump_json(indent=2))
    edited_from = bases(result.rounds) if diff else {}
    for round in result.rounds:
        click.secho(printable(round_line(round)), bold=True)
        if base := edited_from.get(round.round):
            print_changes(base, round)
        lines = [] if base or round.draft is None else [f"| {line}" for line in as_text(round.draft).splitlines()]
        lines += [f"failed  {check.reason}" for check in round.checks if not check.passed]
        for verdict in round.verdicts:
            evidence = f": {verdict.evidence}" if verdict.evidence else ""
            lines.append(f"{mark(verdict):<6}  {verdict.criterion}{evidence}")
        lines += [f"feedback: {round.feedback}"] * bool(round.feedback)
        click.echo(printable("".join(f"  {line}\n" for line in lines)))
    return click.echo(printable("\n".join(filter(None, [exit_line(result), result.delay]))))


@click.command()
@click.argument("id")
@click.argument("words", metavar="[FEEDBACK]", required=False)
@click.option("--feedback", help="What the editor should change.")
@click.option("--from", "draft", type=options.FILE, help="Put in the draft from this file.")
@options.bar
@options.max_rounds
def steer(id: str, words: str | None, feedback: str | None, draft: Path | None, **dials: Any) -> None:
    """Give an unfinished run feedback, a draft, a new bar or a new cap."""
    from redraft import api

    api.steer(id, feedback or words, draft=options.read_draft(draft), **dials)
    say(f"Steered. If nothing is working on the run: redraft resume {id}")


@click.command()
@click.argument("id")
@options.as_json
def accept(id: str, as_json: bool) -> None:
    """End an unfinished run as accepted, and print its best draft."""
    from redraft import api

    print_result(api.accept(id), as_json)


@click.command()
@click.argument("id")
@options.as_json
def stop(id: str, as_json: bool) -> None:
    """End an unfinished run, and print its best draft."""
    from redraft import api
    from redraft.client.races import stop_race
    from redraft.system.threads import blocking

    if is_race(id):
        print_race(blocking(stop_race)(id), as_json)
    else:
        print_result(api.stop(id), as_json)


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option(
    "--older-than", metavar="AGE", callback=options.parse_age, help="Runs that finished this long ago: 12h, 30d."
)
def delete(ids: tuple[str, ...], older_than: timedelta | None) -> None:
    """Remove stored runs for good."""
    if not ids and older_than is None:
        raise click.UsageError("Give the IDs of runs, or --older-than.")
    from redraft.client import deleting
    from redraft.system.threads import blocking

    deleted = blocking(deleting.delete)(*ids, older_than=older_than)
    say(f"Deleted {count(len(deleted), 'run')}.")
