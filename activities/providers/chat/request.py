"""From a prompt to the body of a request."""

import re
from collections.abc import Set
from dataclasses import dataclass, replace
from typing import Any

from redraft.activities.providers.prompt import Prompt
from redraft.activities.providers.routes import Route
from redraft.activities.providers.wire import Feature
from redraft.system.settings import OPENAI_URL

TOP_LOGPROBS = 5
"""The most that some servers allow."""

_OPENROUTER_URL = "https://openrouter.ai/"
_BILLS_CACHE_WRITES = re.compile(r"gpt-(5\.[6-9]|[6-9])")
_EXPLICIT = {"mode": "explicit"}


@dataclass(frozen=True)
class Request:
    route: Route
    prompt: Prompt
    body: dict[str, Any]
    features: frozenset[Feature]
    """Those that the body uses. Only these can be refused, so stepping down always ends."""
    json_feature: Feature | None
    token_limit: int | None


def build_request(route: Route, prompt: Prompt, without: Set[Feature]) -> Request:
    body: dict[str, Any] = {"model": route.model, **prompt.params}
    features = set()
    is_openai = route.endpoint.url.startswith(OPENAI_URL)

    # Ollama ignores the newer name without a word, whereas a model that needs it says so.
    older_limit = body.pop("max_tokens", None)
    limit = body.pop("max_completion_tokens", older_limit)
    if prompt.one_token:
        limit = 1
    if limit:
        if is_openai or Feature.MAX_TOKENS in without:
            body["max_completion_tokens"] = limit
        else:
            body["max_tokens"] = limit
            features.add(Feature.MAX_TOKENS)

    if prompt.one_token and Feature.LOGPROBS not in without:
        body |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        features.add(Feature.LOGPROBS)

    if json_feature := _best_json_feature(prompt, without):
        body["response_format"] = _response_format(prompt, json_feature)
        features.add(json_feature)
    worded = prompt.spelling_out_schema() if json_feature in (Feature.JSON_MODE, None) else prompt

    if Feature.SYSTEM_ROLE in without:
        worded = _without_system_turn(worded)
    if worded.system:
        features.add(Feature.SYSTEM_ROLE)

    if route.endpoint.url.startswith(_OPENROUTER_URL):
        # By default it drops the middle of a prompt that is too long for a small model.
        body["plugins"] = [{"id": "context-compression", "enabled": False}]

    parts = [part for part in (worded.context, worded.stable, worded.fresh) if part]
    content: Any = _joined(*parts)
    if is_openai and _BILLS_CACHE_WRITES.match(route.model) and len(parts) > 1:
        # By default these models cache through to the last word, at a surcharge, and the draft never repeats.
        body["prompt_cache_options"] = _EXPLICIT
        content = _with_breakpoints(parts)
    body["messages"] = [*_earlier_turns(worded), {"role": "user", "content": content}]
    return Request(route, prompt, body, frozenset(features), json_feature, limit)


def _with_breakpoints(parts: list[str]) -> list[dict[str, Any]]:
    """All but the last part may be cached."""
    *cached, last = [parts[0], *(f"\n\n{part}" for part in parts[1:])]
    marked = [{"type": "text", "text": text, "prompt_cache_breakpoint": _EXPLICIT} for text in cached]
    return [*marked, {"type": "text", "text": last}]


def _best_json_feature(prompt: Prompt, without: Set[Feature]) -> Feature | None:
    if not prompt.schema:
        return None
    schema = Feature.STRICT_SCHEMA if prompt.strict else Feature.LOOSE_SCHEMA
    return next((feature for feature in (schema, Feature.JSON_MODE) if feature not in without), None)


def _response_format(prompt: Prompt, feature: Feature) -> dict[str, Any]:
    if feature is Feature.JSON_MODE:
        return {"type": "json_object"}
    return {"type": "json_schema", "json_schema": {"name": "reply", "strict": prompt.strict, "schema": prompt.schema}}


def _without_system_turn(prompt: Prompt) -> Prompt:
    """The instructions open the user's first turn instead."""
    if prompt.context and not prompt.examples:
        return replace(prompt, system="", context=_joined(prompt.system, prompt.context))
    if not prompt.examples:
        return replace(prompt, system="", stable=_joined(prompt.system, prompt.stable))
    (question, answer), *others = prompt.examples
    return replace(prompt, system="", examples=[(_joined(prompt.system, question), answer), *others])


def _earlier_turns(prompt: Prompt) -> list[dict[str, str]]:
    turns = [{"role": "system", "content": prompt.system}] if prompt.system else []
    for question, answer in prompt.examples:
        turns += [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
    return turns


def _joined(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)
