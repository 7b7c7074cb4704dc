"""From a race's runs to its table and its recommendation."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean, median
from typing import Literal

from redraft.core.intervals import Interval, difference_interval, mean_interval
from redraft.core.race.plan import RacePlan
from redraft.core.race.result import (
    GOOD_ENOUGH,
    RANGES,
    Entrant,
    Gap,
    Measure,
    RaceInput,
    RaceResult,
    RaceRun,
    Recommendation,
)
from redraft.core.usage import Usage
from redraft.core.words import count

MOST_DOUBT = 1 / 3
"""A model is not recommended while it could be behind another by more than this share of a scale."""

Samples = dict[int, float]
"""Independent observations: the mean on each input or, in a race with one input, each run."""


def standings(id: str, plan: RacePlan, runs: Sequence[RaceRun]) -> RaceResult:
    references = {run.input: run for run in runs if run.is_reference}
    rows = sorted(
        (r for r in runs if not r.is_reference), key=lambda r: (r.input, plan.models.index(r.model or ""), r.run)
    )
    inputs = [RaceInput(variables=case.variables, reference=references.get(n)) for n, case in enumerate(plan.inputs)]
    answers = [input.reference and input.reference.output for input in inputs]
    table = _Standings(plan, rows)
    result = RaceResult(
        id=id,
        title=plan.title,
        reference=answers if len(answers) > 1 else answers[0],
        reference_model=plan.reference,
        judge_model=plan.judge,
        scorer_name=plan.scorer,
        rubric="\n".join(plan.rubric),
        entrants=table.entrants,
        recommendation=table.recommend(),
        reference_usage=sum((run.usage for run in references.values()), Usage()),
        judging=sum((row.judging for row in rows), Usage()),
        job_judging=sum((run.job_judging for run in runs if run.job_judging), Usage()),
        planned_runs=len(plan.models) * len(plan.inputs) * plan.runs,
        inputs=inputs,
        rows=rows,
    )
    result.notes = list(_notes(result))
    if 0 < len(rows) < result.planned_runs:
        result.recommendation.text += f" This rests on {len(rows):,} of the {result.planned_runs:,} planned runs."
    return result


class _Standings:
    def __init__(self, plan: RacePlan, rows: Sequence[RaceRun]) -> None:
        self._by_input = len(plan.inputs) > 1
        self._rows = {model: [row for row in rows if row.model == model] for model in plan.models}
        self._samples: dict[Measure, dict[str, Samples]] = {}
        self.entrants = [_entrant(model, own) for model, own in self._rows.items()]
        if plan.judge:
            self._measure("judge", "unjudged")
        if plan.scorer:
            self._measure("scorer", "unscored")

    def _measure(self, measure: Measure, missing: str) -> None:
        low, high = RANGES[measure]
        samples: dict[str, Samples] = {}
        for entrant in self.entrants:
            groups = defaultdict(list)
            for row in self._rows[entrant.model]:
                if (value := low if row.error else getattr(row, measure)) is not None:
                    groups[row.input if self._by_input else row.run].append(value)
            values = [value for group in groups.values() for value in group]
            setattr(entrant, missing, entrant.runs - len(values))
            if not values or len(values) == entrant.failed < entrant.runs:  # Its failures alone would misrepresent it.
                continue
            samples[entrant.model] = {key: fmean(group) for key, group in groups.items()}
            mean, interval = fmean(values), mean_interval(list(samples[entrant.model].values()), low, high)
            setattr(entrant, measure, mean)
            setattr(entrant, f"{measure}_interval", Interval(min(mean, interval.low), max(mean, interval.high)))
        measured = [entrant for entrant in self.entrants if entrant.model in samples]
        if any(entrant.failed < entrant.runs for entrant in measured):
            self._samples[measure] = samples
            best = max(measured, key=lambda entrant: getattr(entrant, measure))
            for entrant in measured:
                if entrant is not best:
                    setattr(entrant, f"{measure}_gap", self._gap(measure, best.model, entrant.model))

    def _gap(self, measure: Measure, best: str, model: str) -> Gap:
        (low, high), theirs, its = RANGES[measure], self._samples[measure][best], self._samples[measure][model]
        shared = [key for key in theirs if key in its]
        ahead, behind = [theirs[key] for key in shared], [its[key] for key in shared]
        interval = difference_interval(ahead, behind, high - low)
        mean = fmean(ahead) - fmean(behind) if shared else 0
        return Gap(best=best, mean=mean, interval=interval, within_noise=interval.low <= 0)

    def recommend(self) -> Recommendation:
        """The judge and the scorer are never blended: a model has to hold its own on each."""
        finishers = [entrant for entrant in self.entrants if entrant.failed < entrant.runs]
        if not finishers and all(entrant.runs for entrant in self.entrants):
            return Recommendation(all_fall_short=True, text="No model is good enough: every run failed.")
        field = [e for e in finishers if all(e.model in samples for samples in self._samples.values())]
        if not field or not self._samples:
            return Recommendation(text="No model can be recommended: none has runs that were fully measured.")
        basis, caveat = _basis(field)
        unmeasured = ", ".join(e.model for e in self.entrants if e not in field and not 0 < e.failed == e.runs)
        left_out = f" Not fully measured, and so left out: {unmeasured}." if unmeasured else ""
        if shortfall := self._shortfall(field):
            text = f"No model is good enough in these runs: {shortfall}.{left_out}"
            return Recommendation(all_fall_short=True, basis=basis, text=text)
        if len(self.entrants) == 1:
            return Recommendation(basis=basis, text="With one model, there is nothing to choose between.")
        if not (level := list(filter(self._holds_its_own, field))):
            text = "The judge and the scorer disagree: every model falls behind on one of them."
            return Recommendation(basis=basis, text=text + left_out)
        pick = min(level, key=lambda entrant: getattr(entrant, basis) or 0)
        if self._doubt(pick.model) > MOST_DOUBT:
            more = "inputs" if self._by_input else "runs or inputs"
            text = f"There are too few runs to tell which model is the cheapest that is good enough: add {more}."
            return Recommendation(basis=basis, text=text)
        text = f"{pick.model} is the cheapest model that is good enough and not measurably worse than the best."
        if basis == "cost" and (rival := _cheaper_with_judging(pick, level)):
            caveat = f" With what the job's own judge spent on each, {rival.model} costs less."
        return Recommendation(model=pick.model, basis=basis, text=text + caveat + left_out)

    def _shortfall(self, field: Sequence[Entrant]) -> str | None:
        """Models that are all as bad as each other are level too, so the best must also come near the reference."""
        for measure in self._samples:
            best, needed = max(getattr(entrant, measure) for entrant in field), GOOD_ENOUGH[measure]
            if best < needed:
                return f"the best mean by the {measure} is {best:.3g} of {RANGES[measure][1]}, and it takes {needed}"
        return None

    def _holds_its_own(self, entrant: Entrant) -> bool:
        is_level = all(gap.within_noise for gap in (entrant.judge_gap, entrant.scorer_gap) if gap)
        return is_level and all(getattr(entrant, measure) >= GOOD_ENOUGH[measure] for measure in self._samples)

    def _doubt(self, model: str) -> float:
        """How far behind another the model could be, as a share of a scale."""
        shares = [
            self._gap(measure, other, model).interval.high / (RANGES[measure][1] - RANGES[measure][0])
            for measure, samples in self._samples.items()
            for other in samples
            if other != model
        ]
        return max(shares, default=1)


def _entrant(model: str, rows: Sequence[RaceRun]) -> Entrant:
    finished = [row for row in rows if not row.error]
    usage = sum((row.usage for row in rows), Usage())
    entrant = Entrant(model=model, runs=len(rows), failed=len(rows) - len(finished), calls=usage.calls, usage=usage)
    if finished:
        entrant.latency = median(row.seconds or 0 for row in finished)
    # A refusal that cost nothing does not make a model cheap, and a run that reported nothing says nothing.
    if reported := [row.usage for row in rows if row.usage.input_tokens + row.usage.output_tokens]:
        entrant.tokens = fmean(usage.input_tokens + usage.output_tokens for usage in reported)
        costs = [usage.usd for usage in reported if usage.usd is not None]
        entrant.cost = fmean(costs) if costs else None
    if rows:
        judging = sum((row.job_judging or Usage(usd=None) for row in rows), Usage())
        entrant.job_judging_cost = None if judging.usd is None else judging.usd / len(rows)
    return entrant


def _cheaper_with_judging(pick: Entrant, level: Sequence[Entrant]) -> Entrant | None:
    """A cheap model that needs more rounds also keeps the job's judge busier."""
    if any(entrant.job_judging_cost is None for entrant in level):
        return None
    cheapest = min([pick, *level], key=lambda entrant: (entrant.cost or 0) + (entrant.job_judging_cost or 0))
    return None if cheapest is pick else cheapest


def _basis(field: Sequence[Entrant]) -> tuple[Literal["cost", "tokens", "latency"], str]:
    costs = [entrant.cost for entrant in field]
    if None not in costs:
        return ("cost", "") if any(costs) else ("latency", " Every price is zero, so cheapest here means fastest.")
    if all(entrant.tokens for entrant in field):
        return "tokens", " A price is unknown (set REDRAFT_PRICES), so cheapest here means fewest tokens."
    return "latency", " Not every model's usage was reported, so cheapest here means fastest."


def _notes(result: RaceResult) -> Iterator[str]:
    if any(entrant.model == result.judge_model for entrant in result.entrants):
        yield f"The judge, {result.judge_model}, is also an entrant, and may favour its own answers."
    lost = [input.reference.error for input in result.inputs if input.reference and input.reference.error]
    if lost:
        yield f"The reference failed on {len(lost):,} of {len(result.inputs):,} inputs, which were left out: {lost[0]}"
    if mixed := sum(row.job_judging is None for row in result.rows):
        yield f"The cost includes the job's own judge where a job's run is no longer stored: {count(mixed, 'run')}."
    troubles = {"error": "failed", "judge_error": "went unjudged", "scorer_error": "broke the scorer"}
    for entrant in result.entrants:
        own = [row for row in result.rows if row.model == entrant.model]
        for field, words in troubles.items():
            if reasons := Counter(filter(None, (getattr(row, field) for row in own))):
                commonest = reasons.most_common(1)[0][0]
                yield f"{entrant.model}: {reasons.total():,} of {len(own):,} runs {words}: {commonest}"
