"""What a batch would cost if every row used every round."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from redraft.activities.providers.routes import route_to
from redraft.batches.setup import BatchSetup
from redraft.client.session import own_settings
from redraft.core.batch.budget import Amounts
from redraft.core.batch.rows import RowRun, is_finished
from redraft.core.choosing import may_write_afresh
from redraft.core.drafts import as_text
from redraft.core.errors import InputError
from redraft.core.job import Job, Role, Sampling
from redraft.core.schema import Record
from redraft.core.state import State
from redraft.system.settings import Settings

# Generous guesses, in tokens.
OPEN_ENDED_DRAFT = 1000
INSTRUCTIONS = 300
PER_CRITERION = 100
CHARS_PER_TOKEN = 3


class Forecast(Record):
    first: dict[str, Any]
    """The first row's job."""
    rows: int
    bad_rows: int
    finished_rows: int
    calls: int
    tokens: int
    usd: float | None
    is_capped: bool
    """The job's limits or the batch's budget set the figure, so it is firm but for each row's last call."""


class Call(NamedTuple):
    model: str | None
    sent: int
    received: int

    @property
    def tokens(self) -> int:
        return self.sent + self.received


class Calls(NamedTuple):
    """A step that a run may take so many `times`, each time as any one of the `calls`."""

    times: int
    calls: list[Call]


class Prices:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._known: dict[Call, float | None] = {}

    def highest(self, calls: list[Call]) -> float | None:
        """None if any is unknown."""
        prices = [self._price(call) for call in calls]
        return None if None in prices else max(price or 0 for price in prices)

    def _price(self, call: Call) -> float | None:
        if call not in self._known:
            self._known[call] = None
            with suppress(InputError):  # Only a standing worker may know the model.
                self._known[call] = route_to(call.model, self._settings).cost(call.sent, call.received)
        return self._known[call]


def forecast(setup: BatchSetup, runs: Mapping[str, RowRun]) -> Forecast:
    settings, job, rows = own_settings(), setup.first_job, setup.rows_to_run
    found = ((row, runs.get(row.run) or runs.get(row.seed or "")) for row in rows)
    todo = [row for row, run in found if not (run and is_finished(run, job))]
    prices = Prices(settings)
    calls, tokens, usd, is_priced = 0, 0, 0.0, True
    for row in todo:
        for stage in _stages(setup.job_for(row), setup.context, settings):
            price = prices.highest(stage.calls)
            calls += stage.times
            tokens += stage.times * max(call.tokens for call in stage.calls)
            usd += stage.times * (price or 0)
            is_priced &= price is not None
    guess: dict[str, Any] = {"tokens": tokens, "usd": usd if is_priced else None}
    most = dict(guess)
    for unit in guess:
        caps = [getattr(setup.options.budget, unit), (getattr(job.limits, unit) or 0) * len(todo)]
        if (cap := min(filter(None, caps), default=None)) and (guess[unit] is None or cap < guess[unit]):
            most[unit] = cap
    within_limit = setup.table.rows[: setup.options.limit]
    return Forecast(
        first=job.model_dump(mode="json", exclude_defaults=True),
        rows=len(within_limit),
        bad_rows=len(within_limit) - len(rows),
        finished_rows=len(rows) - len(todo),
        calls=calls,
        is_capped=most != guess,
        **most,
    )


def largest_call(setup: BatchSetup) -> Amounts:
    """Of the longest row, with all its candidates at once. An unknown price counts as nothing."""
    settings = own_settings()
    job = setup.job_for(max(setup.rows_to_run, key=lambda row: len(as_text([row.variables, row.start]))))
    calls = [call for stage in _stages(job, setup.context, settings) for call in stage.calls]
    if not calls:
        return {}
    tokens, usd = max(call.tokens for call in calls), Prices(settings).highest(calls) or 0
    return {"tokens": tokens * job.candidates, "usd": usd * job.candidates}


def _stages(job: Job, context: dict[str, str], settings: Settings) -> Iterator[Calls]:
    state = State.begin(job)
    checks, is_given = job.checks, state.unfinished is not None
    asked = job.model_dump_json(include={"task", "musts", "qualities", "checks", "instructions"}, exclude_defaults=True)
    prompt = INSTRUCTIONS + (len(asked) + sum(map(len, context.values()))) // CHARS_PER_TOKEN
    verdict = PER_CRITERION * (len(job.criteria) + 1)
    allowed = 2 * (checks.max_words or 0) or checks.max_chars or OPEN_ENDED_DRAFT
    given = len(as_text(job.start or "")) // CHARS_PER_TOKEN
    written = _cap(job, "writer") or max(allowed, given)
    edited = _cap(job, "editor") or max(allowed, given)
    draft = max(written, edited, given)
    first_drafts = 0 if is_given else job.candidates
    later_drafts = job.candidates * job.max_rounds

    writing = [] if job.functions.writer else [Call(job.models.writer, prompt + verdict, written)]
    editors = [] if job.functions.editor else job.models.editors
    editing = [Call(editor, prompt + draft + verdict, edited) for editor in editors]
    redrafting = editing + writing if may_write_afresh(state) else editing
    stages = [Calls(first_drafts, writing), Calls(later_drafts, redrafting)]
    drafts = later_drafts + (1 if is_given else first_drafts)
    for judge in job.models.panel if job.has_model_judge else ():
        asks = len(job.criteria) if _is_small(judge, settings) else 1
        reading = Call(judge, prompt + draft + given + verdict, _cap(job, "judge") or verdict // asks)
        stages.append(Calls(asks * drafts, [reading]))
    return (stage for stage in stages if stage.times and stage.calls)


def _cap(job: Job, role: Role) -> int | None:
    params: Sampling = getattr(job.params, role) or Sampling()
    return params.max_completion_tokens or params.max_tokens


def _is_small(model: str | None, settings: Settings) -> bool:
    with suppress(InputError):
        return route_to(model, settings).endpoint.small
    return False
