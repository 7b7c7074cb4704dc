"""What a call adds to the meter."""

from redraft.activities.providers.prompt import Prompt
from redraft.activities.providers.routes import Route
from redraft.activities.providers.wire import CHARS_PER_TOKEN, Completion
from redraft.core.usage import Usage


def unanswered(route: Route, prompt: Prompt) -> Usage:
    """What to count for a call that never reports."""
    given = _estimated_input(prompt)
    return Usage(unreported_calls=1, estimated_tokens=given, budget_usd=route.rough_input_cost(given))


def answered(route: Route, prompt: Prompt, completion: Completion, seconds: float) -> Usage:
    seconds = round(seconds, 4)
    if (tokens := completion.tokens) is None:
        given, made = _estimated_input(prompt), completion.estimated_output
        guess = route.cost(given, made) or 0
        return Usage(
            calls=1, usd=None, unreported_calls=1, estimated_tokens=given + made, budget_usd=guess, seconds=seconds
        )
    made = tokens.output + tokens.unlabelled
    usd = route.cost(tokens.input, made, tokens.cached, tokens.cache_writes)
    return Usage(
        calls=1,
        input_tokens=tokens.input,
        output_tokens=made,
        cached_tokens=tokens.cached,
        usd=usd,
        budget_usd=usd or 0,
        seconds=seconds,
    )


def _estimated_input(prompt: Prompt) -> int:
    return len(prompt.text) // CHARS_PER_TOKEN + 1
