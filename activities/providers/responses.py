"""Making sense of what OpenAI-compatible servers really send. Few follow the API to the letter."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from redraft.activities.durable import OutageError
from redraft.activities.providers.routes import Route
from redraft.core.drafts import as_text, clip, parse_json
from redraft.core.errors import CutOffError, RedraftError, UnusableReplyError
from redraft.core.usage import Usage

CHARS_PER_TOKEN = 4
SMALLEST_CONTEXT = 256

_BILLING = re.compile(
    r"insufficient_quota|credit_balance|billing_not_active|spend_limit_exceeded|insufficient (balance|credits)"
)
_OVERFLOW = re.compile(
    r"context.{0,12}(length|size|window)|prompt is too long|too many tokens|maximum number of tokens"
)
_NO_SCHEMAS = re.compile(r"response[_ .]?(format|schema)|json[_ ](schema|object|mode)|structured output")
_REASONING = re.compile(r"\A\s*<(think|thinking|reasoning)>.*?(</\1>|\Z)", re.DOTALL)


class FormatRefusedError(RedraftError):
    """The server does not take this `response_format`."""


def failure(route: Route, status: int, body: Any, headers: Mapping[str, str]) -> Exception:
    """The exception for an error reply: whether to retry, ask again or give up, and what to tell the user."""
    facts = as_text(body).lower()
    said = f"'{route.name}' answered {status}: {clip(' '.join(_message(body).split()), 500)}"
    if status == 402 or _BILLING.search(facts):
        return RedraftError(f"{said}. The account is out of credit or over its limit: see to its billing")
    if status in (408, 409, 429) or status >= 500:
        is_final = headers.get("x-should-retry") == "false" or (status >= 500 and _OVERFLOW.search(facts))
        if not is_final:
            return OutageError(said, _requested_wait(headers))
    if status in (401, 403):
        return RedraftError(f"{said}. Check {route.key_variable}, and that it may use this model")
    if status == 413 or _OVERFLOW.search(facts):
        return RedraftError(f"{said}. The prompt does not fit: shorten the task or draft, or use a larger context")
    if "content_filter" in facts:
        return UnusableReplyError("the provider's content filter refused the prompt")
    if "json_validate_failed" in facts:
        return UnusableReplyError("the reply did not fit the schema")
    if status in (400, 404, 422) and _NO_SCHEMAS.search(facts):
        return FormatRefusedError(said)
    return RedraftError(said + (". Check the model's name and the endpoint's URL" if status == 404 else ""))


def embedded_status(error: Any) -> int:
    """The status of an error sent with HTTP 200. Without one, it is taken to be the server's fault."""
    code = str(error.get("code") or error.get("status")) if isinstance(error, dict) else ""
    return (
        int(code)
        if re.fullmatch(r"[45]\d\d", code)
        else {"invalid_api_key": 401, "model_not_found": 404}.get(code, 500)
    )


def reported_usage(route: Route, body: Mapping[str, Any]) -> Usage | None:
    usage = body.get("usage")
    given, made = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
    if not isinstance(usage, dict) or not given + made:
        return None
    made = max(made, _count(usage, "total_tokens") - given)  # Some servers count reasoning only in the total.
    details = usage.get("prompt_tokens_details")
    cached = min(given, _count(details, "cached_tokens"))
    usd = route.cost(given, made, cached, min(given - cached, _count(details, "cache_write_tokens")))
    return Usage(calls=1, input_tokens=given, output_tokens=made, cached_tokens=cached, usd=usd, budget_usd=usd or 0)


def estimated_usage(route: Route, prompt_chars: int, reply_chars: int | None = None) -> Usage:
    """For a reply without usage or, with no `reply_chars`, a call that was cut off."""
    given, made = prompt_chars // CHARS_PER_TOKEN + 1, (reply_chars or 0) // CHARS_PER_TOKEN
    answered = Usage(calls=1, usd=None) if reply_chars is not None else Usage()
    return answered + Usage(unreported_calls=1, estimated_tokens=given + made, budget_usd=route.cost(given, made) or 0)


def check_prompt_was_read(route: Route, prompt: str, tokens_read: int) -> None:
    """Some servers cut a long prompt without saying so. Their count of its tokens gives that away."""
    estimate = len(prompt) / CHARS_PER_TOKEN
    if not SMALLEST_CONTEXT <= tokens_read < estimate:
        return
    at_least = min(estimate, len(re.findall(r"\w{1,12}|[^\w\s]+", prompt)))
    fills_a_context = tokens_read >= 2048 and tokens_read.bit_count() == 1
    if tokens_read < at_least * (0.9 if fills_a_context else 0.7):
        raise RedraftError(
            f"the server of '{route.name}' cut the prompt: it read {tokens_read:,} tokens of about {estimate:,.0f}. "
            "Raise its context length (in Ollama, OLLAMA_CONTEXT_LENGTH), or shorten the task or draft"
        )


def content_of(choice: Mapping[str, Any], prompt: str, wants_json: bool) -> str:
    """The answer in a choice, without any reasoning."""
    message, finish = choice["message"], choice.get("finish_reason")
    if message.get("refusal") or finish == "content_filter":
        raise UnusableReplyError(f"the model refused: {clip(str(message.get('refusal') or 'content filter'), 200)}")
    if finish in ("length", "max_tokens", "error", "abort", "insufficient_system_resource"):
        raise CutOffError(f"the reply was cut off ({finish})")
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content if part.get("type") == "text")
    answer = _REASONING.sub("", content)
    if "</think>" not in prompt and "<think>" not in answer:  # Some chat templates open the tag themselves.
        answer = answer.split("</think>", 1)[-1]
    if re.search(r"[\ud800-\udfff]", answer):
        raise UnusableReplyError("the reply held half of a character")
    if answer.strip():
        return answer
    reasoning = str(message.get("reasoning_content") or message.get("reasoning") or "")
    with suppress(ValueError):
        if wants_json and isinstance(parse_json(reasoning), dict):  # LM Studio can put the answer here.
            return reasoning
    raise UnusableReplyError("the reply held only reasoning" if reasoning or content.strip() else "the reply was empty")


def _count(table: Any, key: str) -> int:
    value = table.get(key) if isinstance(table, dict) else None
    return int(value) if isinstance(value, int | float) and 0 < value < 1e12 else 0


def _message(body: Any) -> str:
    """An error's text, whether it comes as an object, a list or a string."""
    if isinstance(body, list) and body:
        return _message(body[0])
    if isinstance(body, dict) and (inner := body.get("error") or body.get("message") or body.get("detail")):
        return _message(inner)
    return as_text(body).rstrip(".") if body else "no reason given"


def _requested_wait(headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0
