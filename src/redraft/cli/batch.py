"""The batch command, and a batch in a terminal."""

import logging
import math
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from redraft.cli import options
from redraft.cli.group import printable, say
from redraft.cli.printing import colour_of, print_output, print_table
from redraft.core.batch import BUDGET_SPENT, CONCURRENCY
from redraft.core.words import count, money

if TYPE_CHECKING:
    from redraft.batches.following import OnProgress
    from redraft.batches.forecast import Forecast
    from redraft.core.batch.result import BatchResult, Progress

QUIET_SECONDS = 10
"""Between lines of progress without a terminal, and between rows' warnings."""
SHOWN_ERRORS = 5
OUT_HELP = "A .csv, .tsv, .jsonl or .xlsx file for the results. For a folder of files, it may be a folder."


@click.command()
@click.argument("job", metavar="JOB.toml", type=options.FILE)
@click.argument("rows", type=options.PATH)
@click.option("--out", type=options.PATH, help=OUT_HELP)
@click.option("--concurrency", type=click.IntRange(1), default=CONCURRENCY, show_default=True, help="Rows at once.")
@click.option("--limit", type=click.IntRange(1), help="Run only the first rows, as a trial.")
@click.option("--dry-run", is_flag=True, help="Show the first row's job and the most it all can cost. Call no model.")
@click.option("--budget-usd", type=float, help="Dollars for the whole batch.")
@click.option("--budget-tokens", type=int, help="Tokens for the whole batch.")
@click.option("--fresh", is_flag=True, help="Run finished rows again.")
@click.option("--id", help="The batch's ID. Default: one for this job file and these rows.")
@options.force
@options.variables
@options.job_overrides
@options.task_queue
@click.option("--detach", is_flag=True, help="With --task-queue, return once the cluster has every row.")
@options.as_json
def batch(job: Path, rows: Path, dry_run: bool, detach: bool, as_json: bool, **flags: Any) -> None:
    """Refine one draft for each row of a CSV, TSV, JSON Lines or xlsx file, or for each file of a folder.

    Columns fill the job's {{ variables }}, and a file fills {{ name }} and {{ text }}. Repeating the command pays only
    for unfinished, errored and changed rows.

    \b
    redraft batch blurb.toml products.csv --out blurbs.csv --limit 5
    redraft batch summary.toml sources/ --out summaries/
    """
    if not (dry_run or detach or flags["out"]):
        raise click.UsageError("Give --out FILE, or --dry-run.")
    from redraft.batches import batching
    from redraft.system.threads import blocking

    if dry_run:
        _print_forecast(blocking(batching.dry_run)(job, rows, **options.given(flags)), as_json)
    elif detach:
        _print_detached(blocking(batching.batch)(job, rows, detach=True, **options.given(flags)), as_json)
    else:
        with showing_progress() as on_progress:
            result = blocking(batching.batch)(job, rows, on_progress=on_progress, **options.given(flags))
        print_ending(result, as_json)
        sys.exit(result.status)


@click.command()
@options.stored_id()
@click.option("--out", type=options.PATH, required=True, help=OUT_HELP)
@options.force
def export(id: str, out: Path, force: bool | None) -> None:
    """Write a batch's rows with their results, as they stand. This runs nothing."""
    from redraft import api

    for line in summary(api.export(id, out, force=bool(force))):
        say(line)


@contextmanager
def showing_progress() -> Iterator["OnProgress"]:
    with _progress_bar() if sys.stderr.isatty() else _progress_lines() as on_progress, _few_warnings():
        yield on_progress


def print_ending(result: "BatchResult", as_json: bool) -> None:
    if as_json:
        print_output(result.model_dump_json(indent=2))
    for line in summary(result):
        say(line, fg=colour_of(result.status))
    say(f"For a report: redraft report {result.id} --out report.html", dim=True)
    if result.to_review:
        say(f"To review {count(len(result.to_review), 'row')} in a browser: redraft serve", dim=True)
    if result.halted == BUDGET_SPENT:
        say("To go on, repeat the command with a larger budget. Finished rows cost nothing again.", dim=True)
    elif result.exits["unfinished"] or result.halted or result.status == 1:
        say(f"To go on, once any cause is fixed: redraft resume {result.id}", dim=True)


def _print_detached(result: "BatchResult", as_json: bool) -> None:
    print_output(result.model_dump_json(indent=2) if as_json else result.id)
    say(f"The cluster has all {count(len(result.rows), 'row')}.")
    say(f"To wait for them: redraft resume {result.id} --out FILE. As they stand: redraft show {result.id}", dim=True)


def print_batch(result: "BatchResult", as_json: bool) -> None:
    if as_json:
        return print_output(result.model_dump_json(indent=2))
    rows = [
        [
            row.values["name"] if result.is_folder else str(row.line),
            run.exit or "unfinished",
            "" if run.score is None else f"{run.score:g}",
            run.id,
        ]
        for row in result.rows
        for run in [row.result]
    ]
    print_table(["FILE" if result.is_folder else "LINE", "EXIT", "SCORE", "RUN"], rows)
    return click.echo(printable("\n".join(summary(result))))


def summary(result: "BatchResult") -> Iterator[str]:
    from redraft.core.drafts import clip

    exits = ", ".join(f"{rows:,} {exit}" for exit, rows in result.exits.most_common())
    yield f"{count(len(result.rows), 'row')}: {exits}. Spent: {result.usage}."
    if written := sum(row.result.by_person for row in result.rows):
        yield f"  A person wrote {count(written, 'draft')}."
    if result.review and result.to_review:
        yield f"  The job asks for review, and a person has yet to accept {count(len(result.to_review), 'row')}."
    errors = Counter(row.result.error for row in result.rows if row.result.error)
    for error, rows in errors.most_common(SHOWN_ERRORS):
        if not (result.halted or "").endswith(error):
            yield f"  {count(rows, 'row')}: {clip(error, 400)}"
    short = [row for row in result.rows if row.result.unmet and not row.result.passed] if result.is_folder else []
    for row in short[:SHOWN_ERRORS]:  # A folder of drafts has no column to say so.
        yield f"  {row.values['name']}: {clip(' '.join(row.result.unmet[0].split()), 200)}"
    if result.halted:
        yield f"Stopped early, because {result.halted.rstrip('.')}."


def _print_forecast(most: "Forecast", as_json: bool) -> None:
    from redraft.core.drafts import as_text

    if as_json:
        return print_output(most.model_dump_json(indent=2))
    cost = "price unknown" if most.usd is None else money(most.usd)
    counts = [count(most.rows, "row")]
    if most.bad_rows:
        counts.append(f"{most.bad_rows:,} bad")
    if most.finished_rows:
        counts.append(f"{most.finished_rows:,} finished")
    lines = [
        "The first row:",
        *(f"  {key}: {as_text(value)}".replace("\n", "\n    ") for key, value in most.first.items()),
        f"\n{', '.join(counts)}.",
        f"At most, if every row uses every round: {count(most.calls, 'call')}, about {most.tokens:,} tokens, {cost}.",
    ]
    if not most.is_capped:
        lines.append(
            "Reasoning, replies asked for again, and drafts of over 1,000 tokens where the job sets no length come on "
            "top. --budget-usd or --budget-tokens sets a cap."
        )
    return print_output("\n".join(lines))


class _Pace:
    """Words for a batch's progress. Only the rows of this command count towards the rate."""

    def __init__(self) -> None:
        self._start: tuple[float, int] | None = None

    def describe(self, progress: "Progress") -> str:
        started, done_before = self._start = self._start or (time.monotonic(), progress.done)
        parts = [f"{progress.done:,}/{progress.total:,}"]
        if (done := progress.done - done_before) and (seconds := time.monotonic() - started):
            rate = done / seconds
            minutes, rest = divmod(math.ceil((progress.total - progress.done) / rate), 60)
            parts += [f"{rate:.1f}/s" if rate >= 1 else f"{rate * 60:.1f}/min", f"{minutes}:{rest:02} left"]
        if progress.done:
            usage = progress.usage
            parts += [f"{progress.passed * 100 // progress.done}% passed"]
            if progress.errors:
                parts.append(count(progress.errors, "error"))
            parts += [money(usage.usd) if usage.usd else count(usage.budget_tokens, "token")]
        return "  ".join(parts)


@contextmanager
def _progress_bar() -> Iterator["OnProgress"]:
    from rich import progress as rich
    from rich.console import Console
    from rich.table import Column

    words = rich.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True))
    # While the bar is up, rich puts whatever else goes to standard error above it.
    with rich.Progress(
        rich.BarColumn(), words, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=4
    ) as bar:
        pace, task = _Pace(), bar.add_task("", visible=False)
        yield lambda now: bar.update(
            task, completed=now.done, total=now.total, description=pace.describe(now), visible=True
        )


@contextmanager
def _progress_lines() -> Iterator["OnProgress"]:
    pace, due = _Pace(), 0.0

    def tell(progress: "Progress") -> None:
        nonlocal due
        if time.monotonic() >= due or progress.done == progress.total:
            due = time.monotonic() + QUIET_SECONDS
            say(pace.describe(progress))

    yield tell


@contextmanager
def _few_warnings() -> Iterator[None]:
    """When a provider stumbles, every open row says so."""
    due = 0.0

    def let_through(record: logging.LogRecord) -> bool:
        nonlocal due
        if time.monotonic() < due:
            return False
        due = time.monotonic() + QUIET_SECONDS
        record.msg, record.args = f"A row is {record.getMessage().partition(': ')[2]}", ()
        return True

    logging.getLogger("redraft.worker").addFilter(let_through)
    try:
        yield
    finally:
        logging.getLogger("redraft.worker").removeFilter(let_through)
