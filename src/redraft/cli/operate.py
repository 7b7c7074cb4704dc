"""Commands for workers, servers and the shell."""

import json
import logging
import sys
from pathlib import Path

import click

from redraft.cli import options
from redraft.cli.group import say
from redraft.cli.kinds import open_stored
from redraft.core.errors import RedraftError
from redraft.core.names import STANDING_QUEUE


@click.command()
@click.option("--task-queue", metavar="NAME", default=STANDING_QUEUE, show_default=True, help="The queue to poll.")
@click.option("--job", "jobs", multiple=True, type=options.FILE, help="A job or race file whose code it may run.")
def worker(task_queue: str, jobs: tuple[Path, ...]) -> None:
    """Run a standing worker."""
    import asyncio

    from redraft.client.workers import serve

    trouble = logging.StreamHandler()
    trouble.addFilter(lambda record: record.name != "temporalio.activity")  # redraft says why it retries, in a line.
    logging.getLogger("temporalio").addHandler(trouble)
    asyncio.run(serve(task_queue, jobs))


@click.command()
@click.option("--limit", default=100, show_default=True, type=click.IntRange(1), help="How many executions.")
def replay(limit: int) -> None:
    """Replay recent runs against the installed code, before an upgrade."""
    from redraft.stored import replay
    from redraft.system.threads import blocking

    failures = blocking(replay.replay)(limit)
    broken = {name: failure for name, failure in failures.items() if failure}
    for name, failure in broken.items():
        say(f"{name}: {failure}", fg="red")
    say(f"{len(failures) - len(broken):,} of {len(failures):,} histories replay with the installed code.")
    sys.exit(bool(broken))


@click.command()
@options.stored_id(required=False)
def ui(id: str | None) -> None:
    """Print the address of the Temporal UI and, in a terminal, open it."""
    from redraft.client.session import get_session
    from redraft.system.threads import blocking

    url = open_stored(id)[0].link if id else blocking(get_session)().connection.ui_url
    if not url:
        raise RedraftError("the address of this cluster's UI is not known: set REDRAFT_UI_URL")
    click.echo(url)
    if sys.stdout.isatty():
        click.launch(url)


@click.command()
def down() -> None:
    """Stop the embedded servers. Runs are kept."""
    from redraft.embedded import stop_all

    stopped = stop_all()
    say(f"Stopped {' and '.join(stopped)}." if stopped else "No embedded server is running.")


@click.command()
def schema() -> None:
    """Print the JSON Schema of a job file, for editors."""
    from redraft.core.job import Job

    click.echo(json.dumps(Job.model_json_schema(), indent=2))


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands in a shell.

    \b
    eval "$(redraft completion bash)"
    """
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "redraft", "_REDRAFT_COMPLETE", f"{shell}_source")
