"""From what a check found to its result: how close the draft came, a summary, and as many faults as can travel."""

from collections.abc import Iterable, Sequence
from itertools import islice, zip_longest

from redraft.core.drafts import Draft, clip
from redraft.core.faults import Fault
from redraft.core.places import placed
from redraft.core.result import CheckResult

MAX_COUNTED = 20_000
"""For each check, so that a pattern that matches everywhere is quick."""
# For each draft. Faults travel in Temporal's payloads, beside two drafts.
MAX_LISTED = 1000
MAX_LISTED_BYTES = 250_000
FIX_CHARS = 500
REASON_CHARS = 2000
# A reason shows each kind of fault once, and repeats a kind only to reach the fewest.
FEWEST_SHOWN = 3
MOST_SHOWN = 8


def found(name: str, closeness: float, reason: str) -> CheckResult:
    """The result of a check that speaks of the draft as a whole."""
    reason = "" if closeness >= 1 else clip(reason, REASON_CHARS)
    return CheckResult(name=name, closeness=float(closeness), reason=reason)


def found_faults(name: str, faults: Iterable[Fault], draft: Draft, headline: str = "", reason: str = "") -> CheckResult:
    """The result of a check that gives faults. It passes if there are none. Its `reason` defaults to a summary."""
    counted = list(islice(faults, MAX_COUNTED))
    if not counted:
        return found(name, 1, "")
    listed = placed(counted[:MAX_LISTED], draft)
    for fault in listed:
        fault.fix = clip(fault.fix, FIX_CHARS)
    reason = reason or ": ".join(part for part in (headline, summary(listed, len(counted))) if part)
    result = found(name, 1 / (1 + len(counted)), reason)
    return result.model_copy(update={"faults": listed, "fault_count": len(counted)})


def within_limits(results: Sequence[CheckResult]) -> list[CheckResult]:
    """One draft's results, with no more faults than can travel. The checks take turns, so that each lists some."""
    kept: list[list[Fault]] = [[] for _ in results]
    turns = zip_longest(*(result.faults for result in results))
    in_turn = ((faults, fault) for turn in turns for faults, fault in zip(kept, turn, strict=True) if fault)
    room = MAX_LISTED_BYTES
    for faults, fault in islice(in_turn, MAX_LISTED):
        room -= len(fault.model_dump_json().encode())
        if room < 0:
            break
        faults.append(fault)
    return [result.model_copy(update={"faults": faults}) for result, faults in zip(results, kept, strict=True)]


def summary(faults: Sequence[Fault], count: int) -> str:
    """The first few of `count` faults, on one line."""
    first_of_kind: dict[str, int] = {}
    for index, fault in enumerate(faults):
        first_of_kind.setdefault(fault.fix, index)
    kinds = list(first_of_kind.values())[:MOST_SHOWN]
    repeats = [index for index in range(min(FEWEST_SHOWN, len(faults))) if index not in kinds]
    shown = sorted((kinds + repeats)[: max(len(kinds), FEWEST_SHOWN)])
    more = [f"and {count - len(shown):,} more"] if count > len(shown) else []
    return "; ".join([described(faults[index]) for index in shown] + more)


def described(fault: Fault, *, with_line: bool = True) -> str:
    place = f"line {fault.line}" if fault.span and with_line else fault.path
    words = " ".join((fault.quote or "").split())
    quote = f'"{clip(words, 60)}"'
    is_worth_quoting = words and quote.lower() not in fault.fix.lower()
    where = ", ".join(part for part in (place, is_worth_quoting and quote) if part)
    fix = fault.fix.removesuffix(".")
    return f"{where}: {fix}" if where else fix
