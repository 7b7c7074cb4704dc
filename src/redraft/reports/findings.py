"""The two questions that a run's page answers. Every claim is read off the run's own rounds."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from redraft.core.job import Job
from redraft.core.ranking import NO_DRAFT, Rank, rank
from redraft.core.result import Exit, Result, Round, Verdict, exit_status
from redraft.core.score import TOP_GRADE, misses_a_must, passes, score
from redraft.core.words import count
from redraft.reports.words import listing, number, percent

Tone = Literal["good", "mixed", "bad", "plain"]


class Finding(NamedTuple):
    tone: Tone
    answer: str
    reason: str


def exit_tone(exit: Exit | None) -> Tone:
    tones: dict[int, Tone] = {0: "good", 1: "bad"}
    return tones.get(exit_status(exit), "mixed") if exit else "plain"


def points(verdict: Verdict) -> float:
    return verdict.grade or int(bool(verdict.met))


def best_round(result: Result[Any]) -> Round | None:
    return None if result.best_round is None else result.rounds[result.best_round]


def best_so_far(rounds: Sequence[Round]) -> dict[int, float]:
    """The best draft's score after each round, once it has one."""
    scores, best = {}, None
    for round in rounds:
        if (best := round.score if round.kept else best) is not None:
            scores[round.round] = best
    return scores


def rounds_worth(result: Result[Any]) -> Finding:
    rounds = _ended(result)
    if len(rounds) < 2:
        if result.exit == "cleared_bar":
            return Finding("good", "None was needed.", "The first draft reached the bar.")
        return Finding("plain", "Nothing to compare.", "No second draft has been evaluated.")
    first, better = rounds[0], gains(rounds)
    if not better:
        edits = count(len(rounds) - 1, "later round")
        return Finding("bad", "No.", f"{edits} brought no better draft than the first{_share(rounds[1:], result)}.")
    top = better[-1]
    if top.score is None:
        gain = "Editing came closer to passing the checks"
    elif first.score is None:
        gain = f"Editing turned a draft that failed a check into one that scores {number(top.score)}"
    elif first.missed_must and not top.missed_must and top.score <= first.score:
        gain = f"Editing turned a draft that missed a must into one that meets them all and scores {number(top.score)}"
    elif top.score == first.score:
        gain = f"Editing left fewer faults at the same score of {number(top.score)}"
    else:
        gain = f"Editing took the score from {number(first.score)} to {number(top.score)}"
    if idle := [round for round in rounds if round.round > top.round]:
        after = f"The {count(len(idle), 'round')} after that brought no better draft{_share(idle, result)}."
        return Finding("mixed", f"Up to round {top.round:,}.", f"{gain}. {after}")
    return Finding("good", "Yes.", f"{gain} in {count(top.round, 'round')}, and the last round was the best.")


def bar_in_reach(job: Job, result: Result[Any]) -> Finding:
    bar, scored = result.bar, [round for round in result.rounds if round.score is not None]
    if bar is None:
        return Finding("plain", "There is no bar.", "The run keeps the highest score until a limit ends it.")
    if not scored:
        return _checks_in_reach([round for round in result.rounds if round.checks])
    if reached := next((round for round in scored if round.passes(bar)), None):
        how = f"scored {number(reached.score)} against a bar of {number(bar)}"
        is_judged = job.criteria or job.functions.judge
        return Finding("good", "Yes.", f"Round {reached.round:,} {how if is_judged else 'passed every check'}.")
    gap = _gap(max(scored, key=_rank), bar)
    is_rising = gains(result.rounds)[-1:] == _ended(result)[-1:]
    rising = f"{gap} The last round still gained, so more may close the gap."
    if not (judged := [round.verdicts for round in scored if round.verdicts]):
        if len(scored) == 1:
            return Finding("plain", "Too early to tell.", f"{gap} Only one draft was scored.")
        return Finding("mixed", "Perhaps.", rising) if is_rising else Finding("bad", "No sign of it.", gap)

    columns = zip(*judged, strict=True)
    marks = {c.key: max(map(points, column)) for c, column in zip(job.criteria, columns, strict=True)}
    ceiling = score(job, marks)
    if passes(bar, ceiling, misses_a_must(job, marks)):
        both = f"The best marks of different drafts would make {number(ceiling)}, but no one draft earned them all."
        return Finding("mixed", "Probably.", f"{gap} {both}")
    never = [c.text for c in job.criteria if c.is_must and not marks[c.key]]
    weak = sorted((c for c in job.criteria if not c.is_must and marks[c.key] < TOP_GRADE), key=lambda c: marks[c.key])
    cause = (
        f"No draft met {listing(never)}."
        if never
        else f"No draft got more than {marks[weak[0].key]} of {TOP_GRADE} for {listing([weak[0].text])}."
    )
    if is_rising:
        return Finding("mixed", "Perhaps.", f"{rising} {cause}")
    if len(scored) < 3:
        return Finding("plain", "Too early to tell.", f"{gap} {cause} Only {count(len(scored), 'draft')} got a score.")
    easier = "making that must a quality" if never else "a lower bar"
    remedy = f"Try a stronger editor, a clearer criterion or {easier} before more rounds."
    return Finding("bad", "No sign of it.", f"{gap} {cause} {remedy}")


def _gap(best: Round, bar: float) -> str:
    if (short := bar - (best.score or 0)) > 0:
        return f"The best draft is {number(short)} short of {number(bar)}."
    return f"The best draft scores {number(best.score)}, but a missed must passes at no bar."


def _rank(round: Round) -> Rank:
    return rank(round.score, round.checks, round.missed_must)


def _checks_in_reach(checked: Sequence[Round]) -> Finding:
    if not checked or any(all(check.passed for check in round.checks) for round in checked):
        return Finding("plain", "Too early to tell.", "No draft has been scored.")
    never = sorted(set.intersection(*({check.name for check in r.checks if not check.passed} for r in checked)))
    cause = f"No draft passed {listing(never)}" if never else "No draft passed all the checks at once"
    return Finding("bad", "The checks are in the way.", f"{cause}, so none was scored.")


def _ended(result: Result[Any]) -> list[Round]:
    """All but a draft that still waits for its verdict."""
    return [round for round in result.rounds if _is_evaluated(round) or round.draft is None]


def _is_evaluated(round: Round) -> bool:
    return round.score is not None or not all(check.passed for check in round.checks)


def gains(rounds: Sequence[Round]) -> list[Round]:
    """The rounds that beat all before them. A draft can be kept on a tie, which is no gain."""
    found, top = [], NO_DRAFT
    for round in filter(_is_evaluated, rounds):
        own = _rank(round)
        has_fewer_faults = round.kept and round.faults is not None and round.faults.left < round.faults.found
        if own > top or (own == top and has_fewer_faults):
            found.append(round)
            top = own
    return found[1:]


def _share(rounds: Sequence[Round], result: Result[Any]) -> str:
    tokens = sum(round.usage.budget_tokens for round in rounds if round.usage)
    return f", for {percent(tokens / result.usage.budget_tokens)} of the tokens" if tokens else ""
