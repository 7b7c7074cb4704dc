"""Reading a run's rounds: whose each was, and which of them gained."""

from collections.abc import Sequence
from itertools import pairwise

from redraft.core.ranking import Rank, rank
from redraft.core.result import NOT_SCORED, Round
from redraft.reports.words import number


def has_ended(round: Round) -> bool:
    return round.note != NOT_SCORED


def fails_a_check(round: Round) -> bool:
    return not all(check.passed for check in round.checks)


def rank_of(round: Round) -> Rank:
    return rank(round.score, round.checks, round.missed_must)


def loops_own(rounds: Sequence[Round]) -> list[Round]:
    """Those that the loop played unasked, and to their end."""
    return [round for round in rounds if has_ended(round) and not round.is_persons]


def gains(rounds: Sequence[Round]) -> list[Round]:
    """The loop's own rounds that beat the best before them. A draft can be kept on a tie, which is no gain."""
    kept = [round for round in rounds if round.kept]
    return [new for old, new in pairwise(kept) if _beats(new, old) and not new.is_persons]


def _beats(new: Round, old: Round) -> bool:
    if rank_of(new) != rank_of(old):
        return rank_of(new) > rank_of(old)
    return new.faults is not None and new.faults.left < new.faults.found


def best_so_far(rounds: Sequence[Round]) -> dict[int, float]:
    """The best draft's score after each round, where it has one."""
    scores, best = {}, None
    for round in rounds:
        if (best := round.score if round.kept else best) is not None:
            scores[round.round] = best
    return scores


def telling(rounds: Sequence[Round], most: int) -> list[Round]:
    """All the rounds, or of a long run the first, the last and the best, then a person's, then the latest kept."""
    if len(rounds) <= most:
        return list(rounds)
    best = max((round.round for round in rounds if round.kept), default=0)
    vital = (0, best, len(rounds) - 1)
    by_interest = sorted(rounds, key=lambda r: (r.round in vital, r.is_persons, r.kept, r.round), reverse=True)
    return sorted(by_interest[:most], key=lambda round: round.round)


def origin(round: Round) -> str:
    """Where the round's draft came from."""
    if round.by_person:
        return "a person\u2019s draft, held" if round.held else "a person\u2019s draft"
    if round.asked_for:
        return "on a person\u2019s feedback"
    if round.action == "write":
        return "fresh draft" if round.round else "first draft"
    return "given draft" if round.action == "given" else round.action or ""


def outcome(round: Round, graded: bool) -> str:
    if round.score is None:
        return "fails a check" if fails_a_check(round) else NOT_SCORED
    if not graded:
        return "passes every check"
    return f"score {number(round.score)}{', misses a must' if round.missed_must else ''}"


def fate(round: Round, best_round: int | None) -> str:
    return "best" if round.round == best_round else "kept" if round.kept else "not kept"
