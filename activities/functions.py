"""Calling users' functions and agents, sync or async."""

import asyncio
import inspect
import math
import traceback
from collections.abc import Awaitable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, SupportsFloat

from pydantic import ValidationError

from redraft.activities.code import Code
from redraft.activities.durable import Meter
from redraft.activities.providers.routes import Route
from redraft.core.errors import InputError, RedraftError
from redraft.core.faults import Fault
from redraft.core.schema import explain, suggest
from redraft.core.steps import Step
from redraft.core.usage import Usage
from redraft.system.settings import Endpoint

_ALIASES = {"user_prompt": "prompt"}  # pydantic-ai's name for it.
_FACTS = ("task", "round", "variables", "context")
_OFFERED = {
    "writer": ("prompt", "feedback", *_FACTS),
    "editor": ("draft", "prompt", "feedback", *_FACTS),
    "judge": ("draft", "start", *_FACTS),
    "check": ("draft", "start", *_FACTS),
}
"""What each role may take by name. A first parameter with another name gets the first of these."""


def callable_of(target: Any) -> Any:
    """A function as it is, or the `run` method of an agent."""
    return target if callable(target) else getattr(target, "run", None)


def takes(code: Code, name: str, parameter: str) -> bool:
    """Whether the function asks for a value by this name."""
    with suppress(TypeError, ValueError):  # Some built-ins and types have no signature.
        return parameter in inspect.signature(callable_of(code.objects[name])).parameters
    return False


def facts_of(step: Step) -> dict[str, Any]:
    """What a function in any role may ask for by name."""
    job = step.job
    facts = {"task": job.task, "round": step.round, "variables": job.variables}
    return facts | {"context": dict(job.context_texts)} if job.context else facts


def check_signature(code: Code, name: str, role: str, *, has_context: bool) -> None:
    """Raise an `InputError` if the function could not be called in this role."""
    function = callable_of(code.objects[name])
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # Some built-ins have none.
        return
    main, *others = offered = [key for key in _OFFERED[role] if has_context or key != "context"]
    args, kwargs = _bind(function, None, dict.fromkeys(offered))
    try:
        signature.bind(*args, **kwargs)
        problem = "it has no parameter" if main == "draft" and not signature.parameters else ""
    except TypeError as error:
        problem = str(error)
    if problem:
        raise InputError(
            f"the {role} {name} cannot be called: {problem}. It gets the {main} first, "
            f"and may also take {', '.join(others)} by name"
        )


async def call_function(code: Code, name: str, main: Any, offered: Mapping[str, Any], seconds: float) -> Any:
    """Call with each offered value that a parameter names. A first parameter that names none gets `main`."""
    function = callable_of(code.objects[name])
    args, kwargs = _bind(function, main, offered)
    try:
        async with asyncio.timeout(seconds) as limit:
            if inspect.iscoroutinefunction(function):
                return await _awaited(function(*args, **kwargs), code.loop)
            import anyio.to_thread

            def call() -> Any:
                with _contained():
                    return function(*args, **kwargs)

            # A thread of its own, so that blocking starves neither heartbeats nor other steps, nor holds up an exit.
            value = await anyio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))
            return await _awaited(value, code.loop) if inspect.isawaitable(value) else value
    except TimeoutError:
        if limit.expired():
            raise TimeoutError(f"it ran for over {seconds:g} s") from None
        raise


def describe_crash(error: BaseException) -> str:
    """What a user's function raised, and where."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = [n for n, frame in enumerate(frames) if frame.filename == __file__]
    theirs = frames[ours[-1] + 1 :] if ours else []
    place = f" ({Path(theirs[0].filename).name}, line {theirs[0].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"


def output_of(value: Any, meter: Meter) -> Any:
    """What a function returned. Of an agent's result, that is its output, and its usage goes on the meter."""
    if not (hasattr(value, "output") and hasattr(value, "usage") and hasattr(value, "all_messages")):
        return value
    usage = value.usage if hasattr(value.usage, "requests") else value.usage()
    model = getattr(value.response, "model_name", None) or ""
    usd = Route(model, model, Endpoint()).cost(usage.input_tokens, usage.output_tokens, usage.cache_read_tokens)
    meter.usage += Usage(
        calls=usage.requests,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cached_tokens=usage.cache_read_tokens,
        usd=usd,
        budget_usd=usd or 0,
    )
    return value.output


def number_and_reason(value: Any, source: str) -> tuple[float, str]:
    """Read what a check or judge returned: a boolean or number, alone or paired with a reason."""
    number, reason = value if isinstance(value, tuple | list) and len(value) == 2 else (value, "")
    if not isinstance(number, SupportsFloat) or not math.isfinite(number):
        raise RedraftError(f"{source} returned {value!r:.80}, not a boolean or a finite number with an optional reason")
    return float(number), str(reason or "")


def is_fault_list(value: Any) -> bool:
    """A list that opens with a number is that number and its reason."""
    return isinstance(value, list) and not (value and isinstance(value[0], SupportsFloat))


def read_faults(value: list[Any], source: str) -> list[Fault]:
    """Read what a check returned: faults, or dicts with the same keys."""
    return [_fault(item, source) for item in value]


def _fault(item: Any, source: str) -> Fault:
    if not isinstance(item, Fault | Mapping):
        raise RedraftError(f"{source} returned a list that holds {item!r:.80}, which is not a Fault or a dict")
    fields = dict(item)
    if unknown := [str(key) for key in fields if key not in Fault.model_fields]:
        hint = suggest(unknown[0], Fault.model_fields)
        raise RedraftError(f"{source} returned a fault with the unknown key '{unknown[0]}'. {hint}")
    try:
        return Fault.model_validate(fields)
    except ValidationError as error:
        raise RedraftError(f"{source} returned a fault that cannot be read: {explain(error)}") from None


async def _awaited(value: Awaitable[Any], loop: asyncio.AbstractEventLoop | None) -> Any:
    async def wait() -> Any:
        with _contained(asyncio.current_task()):
            return await value

    return await (asyncio.wrap_future(asyncio.run_coroutine_threadsafe(wait(), loop)) if loop else wait())


@contextmanager
def _contained(task: asyncio.Task[Any] | None = None) -> Iterator[None]:
    """`sys.exit`, `pytest.fail` and the like would end the worker, or pass for its death and be retried for ever."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, Exception | GeneratorExit) or (task and task.cancelling()):
            raise
        raise RuntimeError(f"it ended with {error!r}") from None


def _bind(function: Any, main: Any, offered: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    with suppress(ValueError):  # Some built-ins have no signature.
        args, kwargs = [], {}
        for index, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
            wanted = _ALIASES.get(name, name)
            if index == 0 and parameter.kind not in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD):
                args.append(offered.get(wanted, main))
            elif wanted in offered:
                kwargs[name] = offered[wanted]
        return args, kwargs
    return [main], {}
