"""The race command, and races in a terminal."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from redraft.cli import options
from redraft.cli.group import printable, say
from redraft.cli.printing import print_output, print_table
from redraft.core.words import money

if TYPE_CHECKING:
    from redraft.core.race.result import Entrant, Measure, RaceResult, RaceRun

SHOWN_CHARS = 60


@click.command()
@click.argument("file", metavar="RACE.toml", type=options.FILE)
@options.variables
@click.option("--rows", type=options.FILE, help="One input a row. A column `expected` holds the reference answer.")
@click.option("--concurrency", type=int, help="How many runs go at once.  [default: 16]")
@options.task_queue
@options.as_json
def race(
    file: Path,
    variables: dict[str, str],
    rows: Path | None,
    concurrency: int | None,
    task_queue: str | None,
    as_json: bool,
) -> None:
    """Give several models the same work, and find the cheapest that is good enough.

    Repeating an interrupted command carries on with its race.

    \b
    task = "Name the capital of {{ country }}."   # or job = "pitch.toml", or thinker = "agents.py:make"
    models = ["small", "medium"]
    reference = "large"
    judge = "large"
    runs = 3
    """
    from redraft.client.session import own_settings
    from redraft.client.starting import Attach
    from redraft.inputs.race_recipe import RaceRecipe
    from redraft.races.racing import race_recipe
    from redraft.system.threads import blocking

    recipe = RaceRecipe.of(file, concurrency=concurrency)
    plan = recipe.plan(variables, rows, None, own_settings().default_model)
    result = blocking(race_recipe)(recipe, plan, Attach.BY_FINGERPRINT, task_queue, print_run)
    print_race(result, as_json)
    sys.exit(status(result))


def print_run(run: "RaceRun") -> None:
    if run.model is None:
        return
    marks = []
    if run.judge is not None:
        marks.append(f"judge {run.judge}")
    if run.scorer is not None:
        marks.append(f"scorer {run.scorer:.2f}")
    who = f"{run.model} as the reference" if run.is_reference else f"{run.model}, run {run.run + 1}"
    say(f"input {run.input + 1}, {who}: {', '.join(filter(None, [*marks, _trouble(run)])) or 'done'}", dim=True)


def status(result: "RaceResult") -> int:
    return {"finished": 0, "error": 1}.get(result.status, 3)


def print_race(result: "RaceResult", as_json: bool) -> None:
    if as_json:
        print_output(result.model_dump_json(indent=2))
    elif result.rows:
        _print_standings(result)
        click.echo()
        references = [input.reference for input in result.inputs if input.reference]
        runs = sorted([*references, *result.rows], key=lambda run: run.input)
        print_table(["INPUT", "MODEL", "RUN", "JUDGE", "SCORER", "COST", "TIME", "OUTPUT"], list(map(_run_cells, runs)))
    if result.error:
        say(f"Error: {result.error}", fg="red")
    elif result.status != "finished":
        say(
            f"The race is {result.status}, with {len(result.rows):,} of {result.planned_runs:,} runs done.", fg="yellow"
        )
    elif len(result.rows) > 20 and not as_json:  # The table has scrolled away.
        say(f"\n{result.recommendation.text}\nAs a page: redraft report {result.id} --out race.html")


def _print_standings(result: "RaceResult") -> None:
    header = ["MODEL", "RUNS", "FAILED", "JUDGE (1-5)", "SCORER (0-1)", "COST/RUN", "LATENCY", "CALLS"]
    rows = [
        [
            entrant.model,
            f"{entrant.runs:,}",
            f"{entrant.failed:,}",
            _mean(entrant, "judge", "unjudged"),
            _mean(entrant, "scorer", "unscored"),
            money(entrant.cost),
            _seconds(entrant.latency),
            f"{entrant.calls:,}",
        ]
        for entrant in result.entrants
    ]
    if result.job_judging.calls:
        header.append("JOB'S JUDGE/RUN")
        rows = [[*row, money(entrant.job_judging_cost)] for row, entrant in zip(rows, result.entrants, strict=True)]
    print_table(header, rows)
    lines = ["", "In brackets: 95% intervals. A failed run counts as the bottom of each scale."]
    for entrant in result.entrants:
        for measure, gap in {"judge": entrant.judge_gap, "scorer": entrant.scorer_gap}.items():
            if gap:
                verdict = "within noise" if gap.within_noise else "measurably worse"
                lines.append(f"{entrant.model}: {gap.mean:.2f} behind {gap.best} by the {measure}, {verdict}.")
    spent = {
        "The reference": result.reference_usage,
        "Judging": result.judging,
        "The job's own judge": result.job_judging,
    }
    lines += [f"{name}, apart: {usage}." for name, usage in spent.items() if usage.calls]
    click.echo(printable("\n".join([*lines, *result.notes])))
    click.secho(printable(result.recommendation.text), bold=True)


def _mean(entrant: "Entrant", measure: "Measure", missing: str) -> str:
    mean, interval = getattr(entrant, measure), getattr(entrant, f"{measure}_interval")
    text = "-" if mean is None else f"{mean:.2f} [{interval.low:.2f}, {interval.high:.2f}]"
    left_out = getattr(entrant, missing)
    return f"{text}, {left_out:,} {missing}" if left_out else text


def _run_cells(run: "RaceRun") -> list[str]:
    from redraft.core.drafts import as_text, clip

    output = clip(" ".join(as_text(run.output).split()), SHOWN_CHARS)
    return [
        str(run.input + 1),
        run.model or "(expected)",
        "ref" if run.is_reference else str(run.run + 1),
        "-" if run.judge is None else str(run.judge),
        "-" if run.scorer is None else f"{run.scorer:.2f}",
        money(run.usage.usd) if run.model else "-",
        _seconds(run.seconds),
        "  ".join(filter(None, [None if run.error else output, _trouble(run)])),
    ]


def _trouble(run: "RaceRun") -> str:
    reasons = {"failed": run.error, "unjudged": run.judge_error, "unscored": run.scorer_error}
    return "; ".join(f"{name}: {' '.join(reason.split())}" for name, reason in reasons.items() if reason)


def _seconds(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds:.2f} s"
