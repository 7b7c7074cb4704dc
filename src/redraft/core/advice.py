"""What a calibration's figures ask of the user."""

from collections.abc import Iterator

from redraft.core.calibration import LEAST_GAP, Calibration

TOLERATED = 0.1
"""The share of wrong or unsteady verdicts above which we speak up."""


def advise(found: Calibration) -> Iterator[str]:
    if found.unjudged:
        yield "Fix the cause of the unjudged rows and repeat the command: only they are judged again."
    if found.agreement is None:
        return
    yield _overall(found)
    if found.false_passes and found.false_passes.share > TOLERATED:
        yield "Bad drafts pass. Read them, and add a must or a check for what the rubric misses."
    if found.missed_passes and found.missed_passes.share > TOLERATED:
        yield (
            "Good drafts fail, and runs would pay to edit them. Reword the criteria that the judge misreads, "
            "and make a quality of any must that a good draft may miss."
        )
    if found.ties and found.ties.share > 0.3:
        yield "Many pairs tie, and the loop keeps no edit that ties. Add a quality for what sets the better one apart."
    if found.consistency and found.consistency.share < 1 - TOLERATED:
        yield "The judge changes its mind, so a loop can pass by luck. Set `votes = 3` under [models]."
    for each in found.criteria:
        if each.bad - each.good >= LEAST_GAP:
            yield f'"{each.criterion}" favours the bad drafts. Reword it, or drop it.'
        elif not each.discriminates:
            remedy = "Label some drafts that miss it" if each.bad > 0.5 else "Good drafts miss it too: reword it"
            yield f'"{each.criterion}" does not tell good drafts from bad. {remedy}, or drop it.'
    yield from _on_the_bar(found)


def _overall(found: Calibration) -> str:
    # With mostly one label, a judge that always says so would agree often. So its two error rates are weighed.
    if found.pairs:
        rate = found.untied_agreement
        seems_better, is_better = bool(rate and rate.share > 0.5), bool(rate and rate.low > 0.5)
    elif (false := found.false_passes) and (missed := found.missed_passes):
        seems_better, is_better = false.share + missed.share < 1, false.high + missed.high < 1
    else:
        return "Every judged draft has the same label. Add some with the other, to see if the judge tells them apart."
    if is_better:
        return "The judge tells good drafts from bad better than chance."
    if seems_better:
        return "These rows do not show that the judge beats chance. Label more, or try a stronger one with --judge."
    return "The judge does no better than chance here. Do not rely on it: try a stronger one with --judge."


def _on_the_bar(found: Calibration) -> Iterator[str]:
    now, best = found.at_bar, found.best_bar
    if now and best and best.bar != now.bar:
        yield (
            f"Try bar = {best.bar:g}: {best.good:.0%} of the good drafts reach it and {best.bad:.0%} of the bad, "
            f"against {now.good:.0%} and {now.bad:.0%} at {now.bar:g}."
        )
    elif now and best:
        yield f"Keep bar = {now.bar:g}: no reachable bar parts these drafts better."
    elif now:
        yield "No bar that half the good drafts reach parts them from the bad. Change the rubric or the judge first."
