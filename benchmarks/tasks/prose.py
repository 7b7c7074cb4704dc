"""A rough division into sentences. It is not redraft's, so the choice of tasks stays fixed when that changes."""

import re

_BETWEEN_SENTENCES = re.compile(r"\s*\n\s*|(?<=[.!?])\s+|(?<=[.!?][\"')*])\s+")


def split_sentences(text: str) -> list[str]:
    return _BETWEEN_SENTENCES.split(text.strip())


def sentence_around(text: str, start: int, end: int) -> str:
    gaps = list(_BETWEEN_SENTENCES.finditer(text))
    first = max((gap.end() for gap in gaps if gap.end() <= start), default=0)
    last = min((gap.start() for gap in gaps if gap.start() >= end), default=len(text))
    return text[first:last]
