"""Where two jobs differ, and which of those differences change how a draft is scored."""

from collections.abc import Iterator
from typing import Any

from redraft.core.batch.result import BatchResult
from redraft.core.compare.pairing import Outcome, Pair, job_of
from redraft.core.compare.result import Setting
from redraft.core.template import JobTemplate

_STANDARD = ("musts", "qualities", "checks", "output", "bar", "scale", "context", "functions.judge")
_MODEL_JUDGE = ("models.judge", "models.votes", "instructions.judge", "params.judge")
_TABLES = ("checks", "models", "limits", "functions", "instructions", "params", "variables")


def differences(before: BatchResult, after: BatchResult, pairs: list[Pair]) -> tuple[list[Setting], list[Setting]]:
    """Those in the standard, and the rest."""
    old, new = _settings(before), _settings(after)
    names = [name for name in old | new if old.get(name) != new.get(name)]
    found = [Setting(name=name, before=old.get(name), after=new.get(name)) for name in names]
    keys = {*_STANDARD, *_MODEL_JUDGE, *_standard_variables(before), *_standard_variables(after)}
    standards = [each for each in found if each.name in keys or each.name.partition(".")[0] in keys]
    others = [each for each in found if each not in standards]
    return standards or _filled_in_differently(pairs), others


def _settings(batch: BatchResult) -> dict[str, Any]:
    """By dotted name, in one form however they were written."""
    job = job_of(batch)
    fields = job.model_dump(mode="json", warnings=False)
    fields["musts"] = sorted(job.musts)
    fields["qualities"] = sorted(q.text if q.weight == 1 else f"{q.text} (weight {q.weight:g})" for q in job.qualities)
    fields["context"] = fields.pop("stored_context", None)
    for table in _TABLES:
        fields |= {f"{table}.{key}": value for key, value in fields.pop(table).items()}
    # `--model` names a judge even for a job that never calls one.
    unused = () if job.has_model_judge else _MODEL_JUDGE
    return {name: value for name, value in fields.items() if name not in unused and value not in ([], {}, "")}


def _standard_variables(batch: BatchResult) -> Iterator[str]:
    fields: dict[str, Any] = {key: batch.job[key] for key in ("musts", "qualities", "checks") if key in batch.job}
    fields["instructions"] = job_of(batch).instructions.judge
    return (f"variables.{name}" for name in JobTemplate(fields=fields).names)


def _filled_in_differently(pairs: list[Pair]) -> list[Setting]:
    """A `--var` is no part of the job, but it shows in the criteria that the judge was given."""
    for pair in pairs:
        old, new = _criteria(pair.before), _criteria(pair.after)
        if old and new and old != new:
            return [Setting(name="criteria as filled in", before=old, after=new)]
    return []


def _criteria(copies: list[Outcome]) -> list[str]:
    return sorted({verdict.criterion for copy in copies if copy.best for verdict in copy.best.verdicts})
