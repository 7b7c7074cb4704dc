"""What a batch would cost if every row used every round."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from redraft.activities.providers.routes import route_to
from redraft.activities.toolkit import preflight
from redraft.batches.ledger import opened, path_of
from redraft.batches.plan import Plan
from redraft.client.session import own_settings
from redraft.core.drafts import as_text
from redraft.core.errors import InputError
from redraft.core.job import Job, Limits, Role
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


def forecast(plan: Plan, budget: Limits, batch_id: str | None) -> Forecast:
    """Starts nothing and calls no model. With `batch_id`, rows known to be finished are left out."""
    settings, todo = own_settings(), list(plan.fingerprints)
    if not plan.task_queue:
        preflight(State.begin(plan.strictest(budget)).job, settings, plan.code)
    if batch_id and path_of(batch_id).exists():
        with opened(path_of(batch_id)) as ledger:
            ids = plan.run_ids(batch_id, ledger.fact("salt"))
            todo = [row for row in todo if not plan.is_finished(ledger.result(ids[row]))]
    calls, sent, received = Counter[str | None](), Counter[str | None](), Counter[str | None]()
    for row in todo:
        for model, count, input_tokens, output_tokens in _calls(plan.job(row), settings):
            calls[model] += count
            sent[model] += count * input_tokens
            received[model] += count * output_tokens
    costs = [_cost(model, count, sent[model], received[model], settings) for model, count in calls.items() if count]
    guess: dict[str, Any] = {
        "tokens": sent.total() + received.total(),
        "usd": None if None in costs else sum(filter(None, costs)),
    }
    most = dict(guess)
    for unit in guess:
        caps = [getattr(budget, unit), (getattr(plan.first.limits, unit) or 0) * len(todo)]
        if (cap := min(filter(None, caps), default=None)) and (guess[unit] is None or cap < guess[unit]):
            most[unit] = cap
    return Forecast(
        first=plan.first.model_dump(mode="json", exclude_defaults=True),
        rows=len(plan.table.rows),
        bad_rows=len(plan.table.rows) - len(plan.fingerprints),
        finished_rows=len(plan.fingerprints) - len(todo),
        calls=calls.total(),
        is_capped=most != guess,
        **most,
    )


def _calls(job: Job, settings: Settings) -> Iterator[tuple[str | None, int, int, int]]:
    """For each model: how many calls, and the tokens that each sends and receives."""
    checks, is_given = job.checks, State.begin(job).unfinished is not None
    asked = job.model_dump_json(include={"task", "musts", "qualities", "checks", "instructions"}, exclude_defaults=True)
    prompt, verdict = INSTRUCTIONS + len(asked) // CHARS_PER_TOKEN, PER_CRITERION * (len(job.criteria) + 1)
    allowed = 2 * (checks.max_words or 0) or checks.max_chars or OPEN_ENDED_DRAFT
    draft = max(allowed, len(as_text(job.start or "")) // CHARS_PER_TOKEN)
    writes, edits = job.candidates * (not is_given), job.candidates * job.max_rounds

    def reply(role: Role, guess: int) -> int:
        params = getattr(job.params, role)
        return (params and (params.max_completion_tokens or params.max_tokens)) or guess

    if not job.functions.writer:
        yield job.models.writer, writes, prompt, reply("writer", draft)
    if not job.functions.editor:
        yield job.models.editor, edits, prompt + draft + verdict, reply("editor", draft)
    for judge in job.models.panel if job.has_model_judge else ():
        asks = 1
        with suppress(InputError):  # Only a standing worker may know the model.
            asks = len(job.criteria) if route_to(judge, settings).endpoint.small else 1
        yield judge, asks * (writes + edits + is_given), prompt + draft + verdict, reply("judge", verdict // asks)


def _cost(model: str | None, calls: int, sent: int, received: int, settings: Settings) -> float | None:
    """From the mean call, because long prompts have higher prices."""
    with suppress(InputError):
        cost = route_to(model, settings).cost(sent // calls, received // calls)
        return cost and cost * calls
    return None
