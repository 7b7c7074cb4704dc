"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import io
import signal
import sys

import click

from redraft.cli import batch, calibrate, check, compare, manage, operate, race, report, review, run
from redraft.cli.group import Commands, DraftsOnly, terminate


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="redraft")
def cli() -> None:
    """Write, score and edit a draft until it meets your standard, without losing paid work to a crash.

    \b
    See it work:     redraft demo
    Write a job:     redraft init pitch.toml
    Run it:          redraft run pitch.toml

    Standard output carries only the draft or the JSON. Exit status: 0 passed, 1 error, 2 bad input, 3 a limit or a
    person ended the run first.
    """


for module in (run, batch, review, check, compare, race, calibrate, manage, report, operate):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            cli.add_command(command)


def main() -> None:
    gc.set_threshold(200_000)  # Imports and payloads make many objects and few cycles.
    atexit.register(gc.freeze)  # Else Python walks them all, several times, on its way out.
    signal.signal(signal.SIGTERM, terminate)
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # On Windows, a file or a pipe would get a legacy code page.
    sys.stdout = DraftsOnly(sys.stdout)
    cli(prog_name="redraft")
