"""The command that gates files in CI."""

import sys
from pathlib import Path
from typing import Any

import click

from redraft.cli import options
from redraft.cli.batch import showing_progress
from redraft.cli.group import printable, say
from redraft.cli.printing import colour_of, print_output
from redraft.core.batch import CONCURRENCY
from redraft.core.words import count


@click.command()
@click.argument("job", metavar="JOB.toml", type=options.FILE)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.PATH)
@click.option("--junit", metavar="FILE.xml", type=options.FILE, help="Also write the results as JUnit XML.")
@click.option("--force", is_flag=True, help="Replace a --junit that redraft did not write.")
@click.option("--fresh", is_flag=True, help="Score every file again.")
@click.option("--concurrency", type=click.IntRange(1), default=CONCURRENCY, show_default=True, help="Files at once.")
@options.variables
@options.model
@options.judge
@options.bar
@options.task_queue
@options.as_json
def check(job: Path, files: tuple[Path, ...], as_json: bool, **flags: Any) -> None:
    """Score files by a job's checks and judge, and edit none.

    Each fault is printed as file:line. The status is 0 if all pass, and else 3. A FILE may be a folder or a glob. A
    text that the job has scored before costs nothing.

    \b
    redraft check style.toml docs/*.md --junit report.xml
    """
    from redraft.gates import checking
    from redraft.system.threads import blocking

    with showing_progress() as on_progress:
        result = blocking(checking.check)(job, files, on_progress=on_progress, **options.given(flags))
    if as_json:
        print_output(result.model_dump_json(indent=2))
    elif not result.passed:
        click.echo(printable("\n".join(line for file in result.files for line in file.lines())))
    passed = sum(file.passed for file in result.files)
    say(
        f"{passed:,} of {count(len(result.files), 'file')} passed. Spent now: {result.usage}.",
        fg=colour_of(result.status),
    )
    sys.exit(result.status)
