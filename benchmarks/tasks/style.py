"""The style guide for documents, and the checker that every system is scored by."""

import re

from redraft.core.checks.running import run_checks
from redraft.core.faults import Fault
from redraft.core.job import Checks

MAX_SENTENCE_WORDS = 22
BANNED = ["just", "very", "truly", "unique", "vibrant", "testament", "significant", "crucial", "essential", "ensure"]
CHECKS = {"max_sentence_words": MAX_SENTENCE_WORDS, "forbids": [rf"(?i)\b{word}\b" for word in BANNED]}
LEAST_KEPT = 0.85

# An honest edit may drop these, as it may any word of under four letters.
_FUNCTION_WORDS = re.compile(
    "about|also|although|because|been|being|could|from|have|however|into|only|should|such|than|that|their|them|then"
    "|there|these|they|this|those|though|were|what|when|where|whether|which|while|whose|will|with|would|your"
)


def faults(draft: str, rules: None = None) -> list[Fault]:
    return [fault for result in run_checks(Checks.parse(CHECKS), draft) for fault in result.faults]


def content_kept(original: str, draft: str) -> float:
    """The share of the original's distinct content words that the draft still has."""
    content = _content_words(original)
    return len(content & _content_words(draft)) / len(content)


def _content_words(text: str) -> set[str]:
    words = re.findall(r"[^\W\d_]{4,}|\d+", text.lower())
    return {word for word in words if word not in BANNED and not _FUNCTION_WORDS.fullmatch(word)}
