"""redraft's side: one batch through its Python API, which also gives everyone's first drafts."""

from dataclasses import asdict
from functools import partial
from typing import Any

import click

from benchmarks.environments import fresh_home, running, variables
from benchmarks.meter import Call, proxy
from benchmarks.systems.common import CALL_SECONDS, TEMPERATURE
from benchmarks.tables import weighted
from benchmarks.tasks.work import Attempt, Attempts, Trial
from redraft import BatchResult

# A model on the same cores can starve the worker, whose calls would then be taken for lost and made again.
PATIENCE = {"REDRAFT_CALL_SECONDS": str(CALL_SECONDS), "REDRAFT_TAKEOVER_SECONDS": "120"}


def write_first_drafts(trial: Trial) -> list[Call]:
    """Each task's first call. It is redraft that asks, so the prompt is its own."""
    checks = trial.work.job.get("checks", {}) | {"min_chars": 0}  # A job needs a check, and this one asks nothing.
    _batch(trial, {"model": trial.model, "max_rounds": 0, "checks": checks}, check=None)
    return [trial.meter.calls_about(task.text)[0] for task in trial.tasks]


def refine(trial: Trial, *, small: bool = False) -> Attempts:
    faults = trial.work.faults
    check = None if trial.work.is_editing else f"{faults.__module__}:{faults.__name__}"
    batch = _batch(trial, {"model": f"small:{trial.model}" if small else trial.model}, check)
    results = [row.result for row in batch.rows]
    attempts = [Attempt(r.draft or "", weighted(r.usage.input_tokens, r.usage.output_tokens)) for r in results]
    if unreported := sum(call.tokens for call in trial.meter.calls) - sum(attempt.tokens for attempt in attempts):
        raise click.ClickException(f"the rows' usage is {unreported:,.0f} weighted tokens short of the server's")
    if not small and _has_new_first_prompt(trial):
        click.echo("Warning: redraft's first prompt has changed since the first drafts were written", err=True)
    return [[attempt] for attempt in attempts]


SYSTEMS = {"redraft": refine, "redraft-small": partial(refine, small=True)}


def _batch(trial: Trial, settings: dict[str, Any], check: str | None) -> BatchResult:
    params = {"writer": {"temperature": TEMPERATURE, "max_tokens": trial.work.cap}}
    job = trial.work.job | {"params": params | trial.work.job.get("params", {})} | settings
    with fresh_home(), proxy(trial.meter) as url:
        small = {"REDRAFT_ENDPOINT_SMALL_URL": url, "REDRAFT_ENDPOINT_SMALL_SMALL": "1"}
        with running("with_redraft", variables(url, **small, **PATIENCE)) as program:
            tasks = [asdict(task) for task in trial.tasks]
            batch = BatchResult.model_validate(program.call("batch", job=job, tasks=tasks, check=check))
    failed = [row for row in batch.rows if row.result.error]
    for row in failed:
        click.echo(f"Warning: {row.values['name']} ended as an error: {row.result.error}", err=True)
    if batch.halted or len(failed) == len(batch.rows):
        raise click.ClickException(batch.halted or "every row failed")
    return batch


def _has_new_first_prompt(trial: Trial) -> bool:
    drafts = trial.first_drafts.items()
    return any(trial.meter.calls_about(text)[0].prompt != call.prompt for text, call in drafts)
