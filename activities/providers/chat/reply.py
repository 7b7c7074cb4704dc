"""From an HTTP reply to a completion."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from redraft.activities.durable import LimitedRetryError, OutageError
from redraft.activities.providers.chat import errors
from redraft.activities.providers.chat.request import Request
from redraft.activities.providers.reasoning import without_reasoning
from redraft.activities.providers.wire import CHARS_PER_TOKEN, Completion, RejectedError, Tokens
from redraft.core.drafts import clip, parse_json
from redraft.core.errors import CutOffError, UnusableReplyError

_WHOLE = {"stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete", "completed"}
_FILTERED = re.compile(r"content_filter|safety|recitation|refusal|prohibited|blocklist|spii|sensitive|guardrail")


def read_reply(request: Request, status: int, text: str, headers: Mapping[str, str]) -> Completion:
    """Raises `RejectedError` if no model worked on the request."""
    try:
        body = json.loads(text)
    except ValueError:
        body = text
    if status >= 300:
        if discarded := errors.discarded_generation(request, body):
            return discarded
        raise RejectedError(errors.failure(request, status, body, headers))
    if not isinstance(body, dict):
        start = clip(" ".join(text[:1000].split()), 200)
        raise LimitedRetryError(f"'{request.route.name}' did not answer in JSON; check the endpoint's URL: {start}")

    tokens, choice = _tokens(_table(body.get("usage"))), _first_choice(body)
    answer, failure = "", None
    if error := body.get("error") or choice.get("error"):
        failure = errors.failure(request, errors.embedded_status(error), error, headers)
    elif not choice:
        failure = LimitedRetryError(f"'{request.route.name}' answered with no message: {clip(str(body), 200)}")
    elif request.prompt.one_token:  # It is meant to be cut off, and may be any token at all.
        answer = _content(_table(choice.get("message")))
    else:
        try:
            _require_whole(choice, tokens, request.token_limit)
            answer = _answer(_table(choice.get("message")), request)
        except UnusableReplyError as unusable:
            failure = unusable

    model_worked = tokens or "message" in choice or _FILTERED.search(_finish(choice))
    if failure and not model_worked:
        raise RejectedError(failure)
    if tokens and isinstance(failure, OutageError):
        # A retry leaves no event, so a failure that was billed is asked again instead: then it is in history.
        failure = UnusableReplyError(str(failure))
    return Completion(
        text=answer,
        probabilities=_probabilities(choice),
        tokens=tokens,
        estimated_output=0 if tokens else len(str(choice.get("message"))) // CHARS_PER_TOKEN,
        failure=failure,
        server_cuts_prompts=body.get("system_fingerprint") == "fp_ollama",
    )


def _first_choice(body: Mapping[str, Any]) -> dict[str, Any]:
    choices = body.get("choices")
    choice = _table(choices[0]) if choices and isinstance(choices, list) else {}
    is_filtered = _FILTERED.search(_finish(choice))  # Gemini then sends no message.
    return choice if is_filtered or choice.get("error") or isinstance(choice.get("message"), dict) else {}


def _finish(choice: Mapping[str, Any]) -> str:
    return str(choice.get("finish_reason") or "").lower()


def _require_whole(choice: Mapping[str, Any], tokens: Tokens | None, limit: int | None) -> None:
    finish = _finish(choice)
    if refusal := _table(choice.get("message")).get("refusal"):
        raise UnusableReplyError(f"the model refused: {clip(str(refusal), 200)}")
    if _FILTERED.search(finish):
        raise UnusableReplyError(f"the model refused: content filter ({clip(str(choice['finish_reason']), 60)})")
    if finish and finish not in _WHOLE:
        raise CutOffError(f"the reply was cut off ({clip(finish, 60)})")
    # Some servers never give a reason.
    if not finish and tokens and limit and tokens.output >= limit:
        raise CutOffError("the reply was cut off (length)")


def _answer(message: Mapping[str, Any], request: Request) -> str:
    content = _content(message)
    reasoning = str(message.get("reasoning_content") or message.get("reasoning") or "")
    wants_json = request.prompt.schema is not None
    answer = without_reasoning(content, request.prompt.text, wants_json=wants_json, was_parsed=bool(reasoning))
    try:
        answer.encode()
    except UnicodeEncodeError:
        raise UnusableReplyError("the reply held half of a character") from None
    if answer.strip():
        return answer
    with suppress(ValueError):
        if wants_json and isinstance(parse_json(reasoning), dict):  # LM Studio can put the answer here.
            return reasoning
    raise UnusableReplyError("the reply held only reasoning" if reasoning or content.strip() else "the reply was empty")


def _content(message: Mapping[str, Any]) -> str:
    content = message.get("content")
    if isinstance(content, list):
        return "".join(str(part.get("text") or "") for part in map(_table, content) if part.get("type") == "text")
    return content if isinstance(content, str) else ""


def _probabilities(choice: Mapping[str, Any]) -> dict[str, float]:
    match choice.get("logprobs"):
        case {"content": [{"top_logprobs": list(alternatives)}, *_]}:
            pairs = ((entry.get("token"), entry.get("logprob")) for entry in map(_table, alternatives))
            return {str(token): math.exp(log) for token, log in pairs if isinstance(log, int | float) and log <= 0}
    return {}


def _tokens(usage: Mapping[str, Any]) -> Tokens | None:
    fields = {**usage, **{key: n for key, n in _table(usage.get("prompt_tokens_details")).items() if n}}
    given = _count(usage, "prompt_tokens", "input_tokens")
    made = _count(usage, "completion_tokens", "output_tokens")
    total = _count(usage, "total_tokens")
    cached = _count(fields, "cached_tokens", "cache_read_input_tokens", "prompt_cache_hit_tokens")
    written = _count(fields, "cache_write_tokens", "cache_creation_input_tokens")
    if not given + made:
        return None
    counts_cache_apart = cached + written > given or total == given + cached + written + made
    if counts_cache_apart:
        given += cached + written
    return Tokens(given, made, cached, written, unlabelled=max(0, total - given - made))


def _count(table: Mapping[str, Any], *names: str) -> int:
    """The number under the first of the names that has one."""
    for name in names:
        if isinstance(value := table.get(name), int | float) and 0 < value < 1e12:
            return int(value)
    return 0


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
