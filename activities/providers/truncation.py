"""Some servers cut a long prompt without saying so. Their count of its tokens gives that away."""

import re
import secrets
from dataclasses import replace

from redraft.activities.providers.prompt import Prompt
from redraft.activities.providers.routes import Route
from redraft.activities.providers.wire import CHARS_PER_TOKEN, Completion
from redraft.core.errors import RedraftError

SMALLEST_TRUE_COUNT = 256
"""Less than this is no context's size, but a placeholder or the part that missed a cache."""
SMALLEST_CONTEXT = 2048
MOST_KEPT = 16
"""From 0.30, Ollama cuts to half of the context, plus a few tokens from the start."""
MARGIN = 0.7
"""For tokenizers that do better than a token a word."""
PROBE_TOKENS = 16
"""The most that a probe adds to the prompt, and that it may write."""

_CJK = r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_CJK_CHARS_PER_TOKEN = 2
_PIECE = r"\w{1,12}|[^\w\s]+"


def tokens_read(completion: Completion) -> int:
    """The most that the server may have read, or 0 if it does not say."""
    return completion.tokens.input + completion.tokens.unlabelled if completion.tokens else 0


def is_too_few(prompt: Prompt, read: int) -> bool:
    """Whether no tokenizer would make so few tokens of the prompt."""
    text = prompt.text
    plain = len(text.encode("ascii", "ignore"))
    most = plain / CHARS_PER_TOKEN + (len(text) - plain) / _CJK_CHARS_PER_TOKEN
    if not SMALLEST_TRUE_COUNT <= read < most * MARGIN:  # Most prompts stop here, and counting is slow.
        return False
    rest, cjk_chars = re.subn(_CJK, "", text)
    pieces = min(len(re.findall(_PIECE, rest)), len(rest) / CHARS_PER_TOKEN)
    return read < (pieces + cjk_chars / _CJK_CHARS_PER_TOKEN) * MARGIN


def fills_a_context(prompt: Prompt, read: int, any_size: bool) -> bool:
    """Whether a cut to a context's size would leave just this count, and the prompt may be longer than that context.

    Sizes are powers of two or, with `any_size`, other round numbers too.
    """
    if read < SMALLEST_CONTEXT // 2:
        return False
    halved = (2 * (read - kept) for kept in range(1, MOST_KEPT + 1))
    for size in (read, read + 1, *halved):
        is_round = size % 1000 == 0 or size % 1024 == 0
        is_usual = size.bit_count() == 1 or (any_size and is_round)
        if is_usual and size >= SMALLEST_CONTEXT and _most_tokens(prompt.text) > size:
            return True
    return False


def probe(prompt: Prompt) -> Prompt:
    """A longer prompt, with a start that no cache holds. Only a server that cuts it will count no more tokens."""
    params = prompt.params | {"max_completion_tokens": PROBE_TOKENS}
    return replace(prompt, system=f"{secrets.token_hex(PROBE_TOKENS // 2)}\n{prompt.system}", params=params)


def is_confirmed(prompt: Prompt, read: int, read_of_probe: int) -> bool:
    return read_of_probe <= read or is_too_few(prompt, read_of_probe - PROBE_TOKENS)


def cut_error(route: Route, read: int) -> RedraftError:
    return RedraftError(
        f"the server of '{route.name}' cut the prompt: it read only {read:,} tokens. "
        "Raise its context length (in Ollama, OLLAMA_CONTEXT_LENGTH), or shorten the task or draft"
    )


def _most_tokens(text: str) -> int:
    """At worst, a token is three Latin letters or one byte of anything else."""
    return len(re.sub(r" ?[A-Za-z]{1,3}", "t", text).encode())
