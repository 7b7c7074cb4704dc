"""What a step has to work with, and whether that is enough for a job."""

from dataclasses import dataclass

from redraft.activities.code import Code
from redraft.activities.commands import validate_command
from redraft.activities.durable import Meter
from redraft.activities.functions import check_signature
from redraft.activities.providers.model import Caller
from redraft.activities.providers.routes import Route, route_to
from redraft.activities.values import Shape
from redraft.core.checks.json_schemas import validate_schema
from redraft.core.checks.running import validate_checks
from redraft.core.errors import InputError
from redraft.core.job import Job
from redraft.system.settings import Settings


@dataclass(frozen=True)
class Toolkit:
    settings: Settings
    caller: Caller
    code: Code
    meter: Meter


def preflight(job: Job, settings: Settings, code: Code) -> list[Route]:
    """Raise an `InputError` for whatever would stop the job halfway. Returns the models that it may call."""
    code.require(job)
    if job.context and not job.context_texts:
        raise InputError("context: a worker reads no file that a workflow's input names. Give the texts, by name")
    functions = [*job.functions, *(("check", check.function) for check in job.checks.python)]
    for role, name in functions:
        if name:
            check_signature(code, name, role, has_context=bool(job.context or job.stored_context))
    validate_checks(job.checks)
    if isinstance(job.output, dict):
        validate_schema(job.output, "output")
    for line in job.checks.command:
        validate_command(line, code.commands[line])
    Shape.of(job, code)

    names = job.models.panel if job.has_model_judge else []
    if job.start is None and not job.functions.writer:
        names.append(job.models.writer)
    if job.max_rounds and not job.functions.editor:
        names += job.models.editors
    routes = [route_to(name, settings) for name in dict.fromkeys(names)]
    if job.limits.usd and (unpriced := [route.name for route in routes if route.cost(1, 1) is None]):
        raise InputError(
            f"limits.usd cannot be kept, because the price of '{unpriced[0]}' is unknown: "
            "set it in REDRAFT_PRICES, or limit tokens instead"
        )
    return routes
