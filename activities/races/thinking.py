"""One run of a race: a model's answer to a task, or that of a thinker built for the model."""

import inspect
import time
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from redraft.activities.durable import Meter
from redraft.activities.functions import call_function, callable_of, output_of
from redraft.activities.providers.prompt import Prompt
from redraft.activities.providers.routes import Route, route_to
from redraft.activities.races.types import kind_of, with_type
from redraft.activities.toolkit import Toolkit
from redraft.activities.values import plain
from redraft.core.drafts import as_text
from redraft.core.errors import RedraftError
from redraft.core.race.plan import Answer, Question, oversize
from redraft.core.usage import Usage
from redraft.system.settings import Endpoint, Price

SMALL_SAMPLING = {"temperature": 0.7, "max_tokens": 1024}


async def think(question: Question, kit: Toolkit) -> Answer:
    row = question.row
    value = await (_by_thinker(question.thinker, question, kit) if question.thinker else _by_model(question, kit))
    row.output, row.usage, row.seconds = plain(value), kit.meter.usage, kit.meter.usage.seconds
    if row.output is None or (isinstance(row.output, str) and not row.output.strip()):
        raise RedraftError("the thinker returned nothing")
    kind = kind_of(value, kit.code)
    if problem := oversize([row.output, kind]):
        raise RedraftError(f"the output {problem}")
    return Answer(row=row, kind=kind)


def wants_route(factory: Any) -> bool:
    """Whether a factory asks where the model is served. One that does not gives the name a meaning of its own."""
    with suppress(ValueError, TypeError):
        return "base_url" in inspect.signature(factory).parameters
    return False


async def build(name: str, model: str, variables: dict[str, Any], kit: Toolkit) -> Any:
    """A fresh thinker from the factory."""
    offered: dict[str, Any] = {"model": model, "variables": dict(variables)}
    if wants_route(kit.code.objects[name]):
        route = await kit.caller.started(route_to(model, kit.settings))
        key = route.endpoint.key.get_secret_value() if route.endpoint.key else "none"
        offered |= {"model": route.model, "base_url": route.endpoint.url, "api_key": key}
    thinker = await call_function(kit.code, name, offered["model"], offered, kit.settings.call_seconds)
    if callable_of(thinker) is None:
        raise RedraftError(f"{name} returned {type(thinker).__name__}: a factory returns a function or an agent")
    return thinker


def hints_of(function: Any) -> dict[str, Any]:
    with suppress(NameError, TypeError):
        return get_type_hints(function)
    return {}


async def _by_model(question: Question, kit: Toolkit) -> str:
    route = route_to(question.row.model, kit.settings)
    params = (SMALL_SAMPLING if route.endpoint.small else {}) | question.params.model_dump(exclude_none=True)
    return (await kit.caller.call(route, Prompt("", question.task or "", params=params), kit.meter)).strip()


async def _by_thinker(name: str, question: Question, kit: Toolkit) -> Any:
    model, case, meter = question.row.model or "", question.case, kit.meter
    thinker = await build(name, model, case.variables, kit)
    main = question.task or _input(question, callable_of(thinker), kit)
    offered: dict[str, Any] = {"variables": case.variables}
    if question.task or not callable(thinker):  # An agent takes only text.
        offered["prompt"] = offered["task"] = question.task or as_text(plain(main))
    route = route_to(model, kit.settings) if wants_route(kit.code.objects[name]) else None
    code = replace(kit.code, objects={name: thinker})
    async with kit.caller.turn(route) if route else nullcontext():
        meter.begin_call(Usage(unreported_calls=1, usd=None))  # It stands unless the thinker reports its usage.
        started = time.monotonic()
        value = await call_function(code, name, main, offered, kit.settings.call_seconds)
        meter.usage += Usage(seconds=time.monotonic() - started)
    output = output_of(value, reported := Meter())
    if reported.usage.calls:
        meter.in_flight = _priced(reported.usage, route.price if route else kit.settings.prices.get(model))
    meter.write_off()
    return output


def _priced(usage: Usage, price: Price | None) -> Usage:
    """At the worker's own price for the model, if it has one, and else at the list price."""
    if price is None:
        return usage
    usd = Route("", "", Endpoint(), price=price).cost(usage.input_tokens, usage.output_tokens, usage.cached_tokens)
    return usage.model_copy(update={"usd": usd, "budget_usd": usd})


def _input(question: Question, function: Any, kit: Toolkit) -> Any:
    """The input in the type that it was given in or, for a row, in that of the thinker's first parameter."""
    case = question.case
    if case.value is not None:
        return with_type(case.value, case.kind, kit.code)
    first = next(iter(inspect.signature(function).parameters), "")
    hint = hints_of(function).get(first, Any) if inspect.isfunction(function) else Any
    row = case.variables[first] if first in case.variables and inspect.isfunction(function) else case.variables
    return TypeAdapter(hint).validate_python(row)
