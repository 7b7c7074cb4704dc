"""The command that measures a judge."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from redraft.cli import options
from redraft.cli.group import say
from redraft.cli.printing import print_output

if TYPE_CHECKING:
    from redraft.batches.following import OnProgress
    from redraft.core.calibration import Calibration

SHOWN_FINDINGS = 5


@click.command()
@click.argument("file", metavar="JOB.toml", type=options.FILE)
@click.argument("labelled", type=options.FILE)
@click.option("--repeats", type=int, help="How often each draft is judged. Default: 2.")
@click.option("--limit", type=int, help="Use only this many rows, from the top.")
@click.option("--concurrency", type=int, help="The most drafts being judged at once. Default: 8.")
@click.option("--fresh", is_flag=True, help="Judge again what an earlier calibration has judged.")
@options.variables
@options.model
@options.judge
@options.bar
@options.task_queue
@options.as_json
def calibrate(file: Path, labelled: Path, as_json: bool, **flags: Any) -> None:
    """Measure how far a job's judge can be trusted.

    LABELLED has the columns `draft` and `label` (pass or fail), or `a`, `b` and `better` (a or b). Other columns fill
    the job's variables. Repeating the command pays only for what has not been judged yet.
    """
    from redraft import api

    found = api.calibrate(file, labelled, on_progress=_say_progress, **options.given(flags))
    print_found(found, as_json)
    sys.exit(status(found))


def print_found(found: "Calibration", as_json: bool) -> None:
    print_output(found.model_dump_json(indent=2) if as_json else "\n".join(_report(found)))


def status(found: "Calibration") -> int:
    return 1 if found.unjudged else 0


def showing_progress() -> AbstractContextManager["OnProgress"]:
    return nullcontext(lambda progress: _say_progress(progress.done, progress.total))


def _say_progress(done: int, total: int) -> None:
    has_passed_a_tenth = done * 10 // total > (done - 1) * 10 // total
    if done == 1 or (done and has_passed_a_tenth):
        say(f"{done:,} of {total:,} readings", dim=True)


def _report(found: "Calibration") -> Iterator[str]:
    from redraft.core.drafts import clip

    bar = "" if found.bar is None else f", bar {found.bar:g}"
    kind = "Pairs" if found.pairs else "Drafts"
    yield f"{kind}: {found.rows - len(found.unjudged):,} of {found.rows:,} judged, repeats {found.repeats}{bar}\n"
    figures = [
        ("Agreement", found.agreement, "of pairs in order, a tie as half" if found.pairs else "of drafts as labelled"),
        ("Ties", found.ties, "of pairs scored the same"),
        ("Without ties", found.untied_agreement, "of the other pairs in order"),
        ("False passes", found.false_passes, "of bad drafts passed"),
        ("Missed passes", found.missed_passes, "of good drafts failed"),
        ("Consistency", found.consistency, f"of drafts kept their {'score' if found.pairs else 'outcome'}"),
    ]
    for name, rate, meaning in figures:
        if rate:
            interval = f"95% interval {rate.low:.0%} to {rate.high:.0%}"
            yield f"{name:<14}{rate.share:>4.0%} {meaning} ({rate.count:g} of {rate.total}; {interval})"
    if found.repeats == 1:
        yield "Consistency    not measured: it needs --repeats 2 or more"
    if found.criteria:
        yield "\nMean mark, from 0 to 1\n  good   bad"
        yield from (f"  {each.good:.2f}  {each.bad:.2f}  {clip(each.criterion, 100)}" for each in found.criteria)
    for title, findings in (("Disagreements", found.disagreements), ("Unjudged, and in no figure", found.unjudged)):
        if findings:
            more = " (--json lists all)" if len(findings) > SHOWN_FINDINGS else ""
            yield f"\n{title}: {len(findings):,}{more}"
        for finding in findings[:SHOWN_FINDINGS]:
            yield f"  {finding.place}: {clip(finding.what, 300)}  (redraft show {finding.run})"
    yield "\nWhat to do"
    yield from (f"- {line}" for line in found.advice)
    yield f"\nSpent on these readings: {found.usage}. They are kept as {found.id}."
