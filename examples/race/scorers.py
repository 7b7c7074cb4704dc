"""A scorer takes the reference's output and a candidate's, in their own types, and gives 0 to 1."""

import re


def overlap(reference, candidate) -> float:
    """The share of the orders selected by either that both selected."""
    theirs, its = set(reference.orders), set(candidate.orders)
    return len(theirs & its) / len(theirs | its) if theirs | its else 1


def mentions(reference: str, candidate: str) -> bool:
    """Whether the expected answer appears as a whole word."""
    return re.search(rf"\b{re.escape(reference)}\b", candidate, re.IGNORECASE) is not None
