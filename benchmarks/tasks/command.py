"""The command: choose the tasks, measure what is missing, and print the tables."""

import re
import signal
from dataclasses import dataclass
from pathlib import Path

import click

from benchmarks.environments import SCRATCH
from benchmarks.meter import Meter
from benchmarks.tasks import code, documents, ours, records, sentences
from benchmarks.tasks.sampling import at_equal_spend, mean_spend
from benchmarks.tasks.store import FIRST_DRAFTS, Store
from benchmarks.tasks.work import Task, Trial, Work

WORKS = {"documents": documents.WORK, "records": records.WORK, "sentences": sentences.WORK, "code": code.WORK}


@dataclass(frozen=True)
class Bench:
    work: Work
    store: Store
    url: str
    model: str

    def write_first_drafts(self) -> None:
        written = self.store.first_drafts()
        missing = [task for task in self.store.tasks if task.text not in written]
        if missing and not self.work.is_editing:
            calls = ours.write_first_drafts(self._trial(FIRST_DRAFTS, missing))
            for task, call in zip(missing, calls, strict=True):
                self.store.keep_first_draft(task, call)

    def measure(self, system: str) -> None:
        run = {**ours.SYSTEMS, **self.work.peers}[system]
        follows_redraft = run is at_equal_spend  # Its kept calls are replayed, and more are made if redraft spent more.
        if follows_redraft or not self.store.results([system]):
            self.store.keep_results(system, run(self._trial(system, self.store.tasks)))

    def _trial(self, system: str, tasks: list[Task]) -> Trial:
        click.echo(f"{system}: {len(tasks)} tasks, kept in {self.store.folder / system}", err=True)
        first_drafts = self.store.first_drafts()
        meter = Meter(self.url, self.store.folder / system, self.work.cap, first_drafts)
        budget = max(map(mean_spend, self.store.results(ours.SYSTEMS).values()), default=None)
        return Trial(self.work, tasks, self.model, meter, first_drafts, budget)


@click.command()
@click.argument("name", metavar="WORK", type=click.Choice(list(WORKS)))
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--url", help="An endpoint that serves --model and needs no key. Without it, kept results are printed.")
@click.option("--model", default="granite", show_default=True, help="Each model's results are kept apart.")
@click.option(
    "--system",
    "chosen",
    multiple=True,
    help=f"{FIRST_DRAFTS}, redraft, redraft-small (on a `small` endpoint) or a peer. Default: redraft and its peers.",
)
@click.option("--split", type=click.Choice(["tuning", "held-out"]), default="held-out", show_default=True)
@click.option("--limit", type=click.IntRange(1), help="Only this many tasks, from the top.")
@click.option("--again", is_flag=True, help="Run each --system again. A request made before gets its kept reply.")
@click.option("--resample", is_flag=True, help="Like --again, but forget those replies.")
@click.option("--replacements", is_flag=True, help="For documents, print a sample of redraft's edits to read.")
def main(
    name: str,
    data: Path,
    url: str | None,
    model: str,
    chosen: tuple[str, ...],
    split: str,
    limit: int | None,
    again: bool,
    resample: bool,
    replacements: bool,
) -> None:
    """redraft beside its peers on a real model. WORK is documents, records, sentences or code.

    DATA holds ifeval/, commongen_hard/ and humaneval/. Every reply is kept, so a repeated command carries on.
    """
    work = WORKS[name]
    systems = [*ours.SYSTEMS, *work.peers]
    if unknown := set(chosen) - {FIRST_DRAFTS, *systems}:
        raise click.UsageError(f"{name} has no system {min(unknown)}: choose from {', '.join(systems)}")
    if (again or resample) and not (url and set(chosen) & set(systems)):
        raise click.UsageError("--again and --resample need --url, and a --system to measure")
    if replacements and not work.is_editing:
        raise click.UsageError("only documents have --replacements")

    tasks = work.split(data, split)[:limit]
    store = Store(SCRATCH / "tasks" / re.sub(r"[^\w.-]", "-", model) / name / split, tasks)
    if url:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that redraft's server is stopped too.
        bench = Bench(work, store, url, model)
        bench.write_first_drafts()
        # redraft goes first, because best-of-n must know its spend.
        for system in [system for system in systems if system in (chosen or ["redraft", *work.peers])]:
            if again or resample:
                store.forget_results(system)
            if resample:
                store.forget_calls(system)
            bench.measure(system)

    if results := store.results(systems):
        work.report(tasks, results, f"{name.capitalize()}: {len(tasks)} {split} tasks on {model} (real model)")
    elif not url:
        raise click.ClickException("nothing has been measured on these tasks: give --url")
    if replacements:
        for system, attempts in store.results(ours.SYSTEMS).items():
            documents.print_replacements(system, tasks, attempts)
