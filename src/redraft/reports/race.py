"""The page of a race."""

from typing import NamedTuple

from redraft.core.drafts import as_text
from redraft.core.race.result import GOOD_ENOUGH, GRADES, RANGES, Measure, RaceResult, RaceRun, Recommendation
from redraft.core.words import money
from redraft.reports.charts import Axis
from redraft.reports.findings import Finding
from redraft.reports.page import Render, render
from redraft.reports.table import Cell, Row, figure, table

# The caption of each basis for "cheapest", and what its figures are multiplied by.
_BASES = {"cost": ("dollars per 1,000 runs", 1000), "tokens": ("tokens a run", 1), "latency": ("seconds a run", 1)}


class Plot(NamedTuple):
    measure: Measure
    up: Axis


def race_page(race: RaceResult, render: Render = render) -> str:
    advice = race.recommendation
    caption, times = _BASES[advice.basis]
    prices = {e.model: price * times for e in race.entrants if (price := getattr(e, advice.basis)) is not None}
    measures = [measure for measure in RANGES if any(getattr(e, measure) is not None for e in race.entrants)]
    columns = [("Model", "words long"), ("Input", "figure"), ("Run", "figure extra"), ("Outcome", "extra")]
    columns += [(measure.capitalize(), "figure") for measure in measures]
    columns += [("Seconds", "figure extra"), ("Cost", "figure"), ("Output", "words long extra")]
    return render(
        "race",
        id=race.id,
        title=race.title,
        race=race,
        advice=_finding(advice),
        grades=GRADES,
        good_enough=GOOD_ENOUGH,
        prices=prices,
        caption=caption,
        across=Axis.of_prices(list(prices.values())),
        plots=[Plot(measure, Axis.over(RANGES[measure])) for measure in measures],
        table=table(columns, [_row(race, run, measures) for run in race.rows]),
    )


def _finding(advice: Recommendation) -> Finding:
    if advice.model:
        return Finding("good", advice.model, advice.text)
    if advice.all_fall_short:
        return Finding("bad", "None.", advice.text)
    return Finding("plain", "The race cannot tell.", advice.text)


def _row(race: RaceResult, run: RaceRun, measures: list[Measure]) -> Row:
    given = race.inputs[run.input]
    outcome = "failed" if run.error else "unjudged" if run.judge_error else "answered"
    cells: list[Cell | str] = [
        run.model or "",
        figure(run.input + 1),
        figure(run.run + 1),
        Cell(outcome, tone={"failed": "bad", "unjudged": "mixed"}.get(outcome, "plain")),
        *(_mark(run, measure) for measure in measures),
        figure(run.seconds),
        figure(run.usage.usd if run.usage.calls else None, money(run.usage.usd)),
        "" if run.output is None else as_text(run.output),
    ]
    details = [
        ("Model", run.model),
        ("Error", run.error),
        ("Output", run.output),
        ("Reference", given.reference and given.reference.output),
        *given.variables.items(),
        ("The judge\u2019s evidence", run.evidence),
        ("Unjudged", run.judge_error),
        ("The scorer failed", run.scorer_error),
        ("Spent", str(run.usage) if run.usage.calls else None),
        ("The job\u2019s own judge", str(run.job_judging) if run.job_judging and run.job_judging.calls else None),
    ]
    return Row(cells, details, runs=[("Run", run.child_id)] if run.child_id else [], tags=[run.model or "", outcome])


def _mark(run: RaceRun, measure: Measure) -> Cell | str:
    """A failed run is in the means, at the bottom of the scale."""
    low = RANGES[measure][0]
    return Cell(str(low), low, note="failed") if run.error else figure(getattr(run, measure))
