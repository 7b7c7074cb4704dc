"""From a server's error to what happens next: retry, ask again, step down or give up."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from redraft.activities.durable import OutageError
from redraft.activities.providers.chat.request import Request
from redraft.activities.providers.chat.waits import requested_wait
from redraft.activities.providers.wire import CHARS_PER_TOKEN, Completion, Feature, FeatureRefusedError
from redraft.core.drafts import clip
from redraft.core.errors import CutOffError, RedraftError, UnusableReplyError

# Servers share no error codes, so their wording is all there is. `re` compiles each pattern when it is first needed.
_BILLING = r"insufficient_quota|credit.balance|billing_not_active|spend_limit_exceeded|insufficient (balance|credits)"
_OVERFLOW = r"context.{0,12}(length|size|window)|prompt is too long|too many tokens|maximum number of tokens"
_LONG_QUOTA = r"per[ _-]?(day|month)|daily|monthly"
_BAD_KEY = r"api[ _]key.(not valid|invalid)|(invalid|incorrect).api.key|valid api key"
_FILTERED = r"content_filter|content_policy"
_SCHEMA = r"response[_ .]?format|schema|json[_ ](object|mode)|structured.output|grammar|requested parameters"
_SYSTEM_ROLE = (
    r"\bsystem\W{1,3}(role|message|prompt|instruction)|\broles?\b.{0,60}\bsystem\b"
    r"|developer instruction|roles must alternate"
)
_MAX_TOKENS = r"unsupported.parameter\W+max_tokens|max_tokens\W+(is )?(not |un)supported|use\W+max_completion_tokens"
_LOGPROBS = r"log.?prob"
_ECHOES = ("input", "flagged_input", "failed_generation")
"""Fields that quote the prompt or the model, whose words say nothing about the error."""
_STATUS_OF_CODE = {"invalid_api_key": 401, "model_not_found": 404, "rate_limit_exceeded": 429}


def failure(request: Request, status: int, body: Any, headers: Mapping[str, str]) -> Exception:
    route = request.route
    facts = "\n".join(_facts(body)).lower()
    said = f"'{route.name}' answered {status}: {clip(' '.join(_message(body).split()), 500).rstrip('.')}"

    if status == 402 and "retry-after" in headers:  # OpenRouter, while other calls hold the credit.
        return OutageError(said, requested_wait(headers, facts))
    if status == 402 or re.search(_BILLING, facts):
        return RedraftError(f"{said}. The account is out of credit or over its limit: see to its billing")
    if status in (413, 429) and _exceeds_rate_limit_alone(facts):
        return RedraftError(f"{said}. Waiting cannot help: shorten the prompt, lower max_tokens or raise the limit")
    if status == 429 and re.search(_LONG_QUOTA, facts):
        return RedraftError(f"{said}. The quota is used up: try again when it is renewed, or raise it")
    may_retry = headers.get("x-should-retry") != "false"
    if status in (408, 409, 429):
        return OutageError(said, requested_wait(headers, facts)) if may_retry else RedraftError(said)
    if status in (401, 403) or (status == 400 and re.search(_BAD_KEY, facts)):
        return RedraftError(f"{said}. Check {route.key_variable}, and that it may use this model")
    if status == 413 or re.search(_OVERFLOW, facts):
        return RedraftError(f"{said}. The prompt does not fit: shorten the task or draft, or use a larger context")
    if status < 500 and re.search(_FILTERED, facts):
        return UnusableReplyError("the provider's content filter refused the prompt")
    if feature := _refused_feature(request, status, facts):
        return FeatureRefusedError(said, feature)
    if status >= 500 and may_retry:
        return OutageError(said, requested_wait(headers, facts))
    if status == 404:
        return RedraftError(f"{said}. Check the model's name and the endpoint's URL")
    return RedraftError(said)


def discarded_generation(request: Request, body: Any) -> Completion | None:
    """Groq sends an error in place of a reply that is not valid JSON, although the model did the work."""
    text = str(body)
    if "json_validate_failed" not in text:
        return None
    if "max completion tokens reached" in text:
        cut_off = CutOffError("the reply was cut off (max completion tokens reached)")
        return Completion(failure=cut_off, estimated_output=request.token_limit or 0)
    invalid = UnusableReplyError("the reply did not fit the schema")
    return Completion(failure=invalid, estimated_output=len(text) // CHARS_PER_TOKEN)


def embedded_status(error: Any) -> int:
    """The status of an error sent with HTTP 200. Without one, it is taken to be the server's fault."""
    code = str(error.get("code") or error.get("status")) if isinstance(error, dict) else ""
    return int(code) if re.fullmatch(r"[45]\d\d", code) else _STATUS_OF_CODE.get(code, 500)


def _refused_feature(request: Request, status: int, facts: str) -> Feature | None:
    if status > 501:  # An outage. A failed chat template or grammar is a plain 500.
        return None
    wordings = {
        Feature.LOGPROBS: _LOGPROBS,
        Feature.MAX_TOKENS: _MAX_TOKENS,
        Feature.SYSTEM_ROLE: _SYSTEM_ROLE,
        request.json_feature: _SCHEMA,
    }
    for feature, wording in wordings.items():
        if feature in request.features and re.search(wording, facts):
            return feature
    # Schemas and probabilities are refused in countless ways, so they are suspects whenever a bad request has no other.
    suspect = Feature.LOGPROBS if Feature.LOGPROBS in request.features else request.json_feature
    blames_a_parameter = any(re.search(rf"\b{name}\b", facts) for name in request.prompt.params)
    return suspect if status in (400, 422) and not blames_a_parameter else None


def _exceeds_rate_limit_alone(facts: str) -> bool:
    sizes = re.search(r"limit (\d+),.{0,20} requested ~?(\d+)", facts)
    return int(sizes[2]) > int(sizes[1]) if sizes else "request too large for" in facts


def _facts(value: Any, name: str = "") -> Iterator[str]:
    """Each field of an error as `name: value`, however deep it lies."""
    value = _unpacked(value)
    if isinstance(value, dict):
        for key, inner in value.items():
            if key not in _ECHOES:
                yield from _facts(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _facts(inner, name)
    elif value:
        yield f"{name}: {value}"


def _message(body: Any) -> str:
    """An error's text, whether it comes as an object, a list or a string."""
    body = _unpacked(body)
    if isinstance(body, list) and body:
        return _message(body[0])
    if not isinstance(body, dict):
        return str(body) if body else "no reason given"
    inner = body.get("error") or body.get("message") or body.get("detail")
    message = _message(inner) if inner else json.dumps(body, ensure_ascii=False)
    metadata = body.get("metadata")
    cause = metadata.get("raw") if isinstance(metadata, dict) else None  # OpenRouter passes on its provider's error.
    return f"{message}: {_message(cause)}" if inner and cause else message


def _unpacked(value: Any) -> Any:
    """Gateways pass on another server's JSON as a string."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(value)
    return value
