"""Which replacements the checks allow: those whose own faults fell, and that brought no new one anywhere."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from redraft.core.drafts import Draft, clip, within_limit
from redraft.core.faults import Fault
from redraft.core.parts import Replacement, replaced
from redraft.core.places import Span, enclosing_paths
from redraft.core.result import CheckResult

MAX_TRIALS = 24
"""Runs of the checks in one round. One is enough unless a replacement breaks something far from itself."""
ELSEWHERE = -1

FaultCounts = Counter[tuple[str, str]]
"""How many there are of each check and fix."""


@dataclass
class Sifted:
    draft: Draft
    checks: list[CheckResult]
    problems: dict[int, str]
    """Why each refused replacement was, by its index among those given."""


async def sift(
    draft: Draft,
    checks: list[CheckResult],
    replacements: Sequence[Replacement],
    check: Callable[[Draft], Awaitable[list[CheckResult]]],
) -> Sifted:
    """Try them all together. If that does harm that none of them owns, try each half in turn."""
    sifted, kept = Sifted(draft, checks, {}), list[int]()
    groups = [list(range(len(replacements)))]
    for _ in range(MAX_TRIALS):
        if not groups:
            break
        group = groups.pop()
        indexes = sorted(kept + group)
        tried = [replacements[index] for index in indexes]
        trial, spans = replaced(draft, tried)
        fits = _fits(trial)
        results = await check(trial) if fits else []
        problems = _problems(checks, results, tried, spans) if fits else {ELSEWHERE: "it was too long"}
        own = {indexes[n]: problem for n, problem in problems.items() if n != ELSEWHERE and indexes[n] not in kept}
        if not problems:
            sifted.draft, sifted.checks, kept = trial, results, indexes
        elif own:
            sifted.problems |= own
            groups += filter(None, [[index for index in group if index not in own]])
        elif len(group) == 1:
            sifted.problems[group[0]] = next(iter(problems.values()))
        else:
            groups += [group[len(group) // 2 :], group[: len(group) // 2]]
    sifted.problems |= {index: "the checks failed with it and others" for group in groups for index in group}
    return sifted


def own_problem(before: Sequence[CheckResult], after: Sequence[CheckResult]) -> str:
    """Why a replacement does not stay, by checks that were run on the part alone. Empty if it does."""
    old, new = (Counter(_kind(c, fault) for c in checks for fault in c.faults) for checks in (before, after))
    return _compared(old, new, _fixes(after))


def _problems(
    before: Sequence[CheckResult], after: Sequence[CheckResult], tried: Sequence[Replacement], spans: Sequence[Span]
) -> dict[int, str]:
    """What is wrong with a trial: by the index in `tried` of the replacement to blame, or `ELSEWHERE`."""
    paths = {replacement.path: n for n, replacement in enumerate(tried) if replacement.path}
    old = _by_owner(before, paths, [replacement.span for replacement in tried if replacement.span])
    new = _by_owner(after, paths, spans)
    fixes = _fixes(after)
    # A syntax error or a wrong type hides other faults, and a long list is cut short. What then comes to light is old.
    hid_others = any(check.hides_faults for check in before)
    unlisted = {check.name for check in before if check.fault_count > len(check.faults)}
    for owner, faults in new.items():
        for kind in [kind for kind in faults if hid_others or kind[0] in unlisted]:
            faults[kind] = 0 if owner == ELSEWHERE or kind not in old[owner] else faults[kind]

    problems = {n: _compared(old[n], new[n], fixes) for n in range(len(tried))}
    if strays := new[ELSEWHERE] - old[ELSEWHERE]:
        problems[ELSEWHERE] = _brought(fixes[next(iter(strays))])
    elif not hid_others and (worse := _worse_as_a_whole(before, after)):
        problems[ELSEWHERE] = _brought(worse.reason)
    return {owner: problem for owner, problem in problems.items() if problem}


def _compared(old: FaultCounts, new: FaultCounts, fixes: dict[tuple[str, str], str]) -> str:
    """A part that only the judge found fault with has none here, and need only stay so."""
    if brought := [kind for kind in +new if kind not in old]:
        return _brought(fixes[brought[0]])
    has_not_fallen = old and (new.total() >= old.total() or new - old)
    return "the fault was still there" if has_not_fallen else ""


def _worse_as_a_whole(before: Sequence[CheckResult], after: Sequence[CheckResult]) -> CheckResult | None:
    """A check that gives no faults, such as a length or a test suite, and that came less close."""
    if [check.name for check in before] != [check.name for check in after]:
        return next((check for check in after if not check.passed), None)
    pairs = zip(before, after, strict=True)
    return next((new for old, new in pairs if new.closeness < old.closeness and not new.fault_count), None)


def _by_owner(checks: Sequence[CheckResult], paths: dict[str, int], spans: Sequence[Span]) -> dict[int, FaultCounts]:
    def owner(fault: Fault) -> int:
        if fault.path:
            return next((paths[path] for path in enclosing_paths(fault.path) if path in paths), ELSEWHERE)
        if fault.span is None:
            return ELSEWHERE
        start, end = fault.span
        last = bisect_right(spans, max(start, end - 1), key=lambda span: span[0]) - 1
        touches = last >= 0 and (start < spans[last][1] or start == spans[last][0])
        return last if touches else ELSEWHERE

    faults: dict[int, FaultCounts] = defaultdict(Counter)
    for check in checks:
        for fault in check.faults:
            faults[owner(fault)][_kind(check, fault)] += 1
    return faults


def _kind(check: CheckResult, fault: Fault) -> tuple[str, str]:
    """A linter's messages differ in their figures, as "line too long (130 > 120)" does."""
    return check.name, re.sub(r"\d+", "", fault.fix)


def _fixes(checks: Sequence[CheckResult]) -> dict[tuple[str, str], str]:
    return {_kind(check, fault): fault.fix for check in checks for fault in check.faults}


def _brought(fault: str) -> str:
    return f"it brought a new fault: {clip(fault, 150)}"


def _fits(draft: Draft) -> bool:
    try:
        within_limit(draft)
    except ValueError:
        return False
    return True
