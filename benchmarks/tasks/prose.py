"""A rough division into sentences. It is not redraft's, so the choice of tasks stays fixed when that changes."""

import re

_BETWEEN_SENTENCES = re.compile(r"\s*\n\s*|(?<=[.!?])\s+|(?<=[.!?][\"')*])\s+")


def split_sentences(text: str) -> list[str]:
    return _BETWEEN_SENTENCES.split(text.strip())
