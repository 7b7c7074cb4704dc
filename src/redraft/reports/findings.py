"""The two questions that a run's page answers. Every claim is read off the run's own rounds."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from redraft.core.job import Job
from redraft.core.result import Exit, Result, Round, Verdict, exit_status, unaided
from redraft.core.score import TOP_GRADE, misses_a_must, passes, score
from redraft.core.words import count
from redraft.reports.rounds import fails_a_check, gains, has_ended, loops_own, rank_of
from redraft.reports.words import goal, listing, number, percent

Tone = Literal["good", "mixed", "bad", "plain"]


class Finding(NamedTuple):
    tone: Tone
    answer: str
    reason: str

    def adding(self, sentence: str) -> "Finding":
        return self._replace(reason=f"{self.reason} {sentence}")


def exit_tone(exit: Exit | None) -> Tone:
    tones: dict[int, Tone] = {0: "good", 1: "bad"}
    return tones.get(exit_status(exit), "mixed") if exit else "plain"


def points(verdict: Verdict) -> float:
    return verdict.grade or int(bool(verdict.met))


def rounds_worth(result: Result[Any], graded: bool = True) -> Finding:
    return noting_people(_own_rounds_worth(result, graded), result.rounds)


def noting_people(found: Finding, rounds: Sequence[Round]) -> Finding:
    theirs = sum(round.is_persons for round in rounds)
    return (
        found.adding(f"This leaves out {count(theirs, 'round')} that a person wrote or asked for.") if theirs else found
    )


def _own_rounds_worth(result: Result[Any], graded: bool) -> Finding:
    later = loops_own(result.rounds[1:])
    if not later:
        if any(round.passes(result.bar) for round in unaided(result.rounds[:1])):
            return Finding("good", "None was needed.", f"The first draft {goal(graded)}.")
        return Finding("plain", "Nothing to compare.", "The loop has finished no second round of its own.")
    if not (better := gains(result.rounds)):
        return Finding("bad", "No.", f"{count(len(later), 'later round')} {_in_vain(later, result)}")
    top = better[-1]
    # What a person added on the way is not the loop's gain, so it is measured from their last draft.
    start = next((r for r in reversed(result.rounds[: top.round]) if r.kept and r.is_persons), result.rounds[0])
    gain = f"{_means([round for round in better if round.round > start.round])} {_gain(start, top, graded)}"
    if idle := [round for round in later if round.round > top.round]:
        after = f"The {count(len(idle), 'round')} after that {_in_vain(idle, result)}"
        return Finding("mixed", f"Up to round {top.round:,}.", f"{gain}. {after}")
    return Finding("good", "Yes.", f"{gain} in {count(sum(r.round > start.round for r in later), 'round')}.")


def _means(better: Sequence[Round]) -> str:
    fresh = sum(round.action == "write" for round in better)
    if not fresh:
        return "Editing"
    return "Starting afresh" if fresh == len(better) else "Editing and starting afresh"


def _gain(start: Round, top: Round, graded: bool) -> str:
    if top.score is None:
        return "came closer to passing the checks"
    points = number(top.score)
    if start.score is None:
        return f"turned a draft that failed a check into one that {f'scores {points}' if graded else 'passes them all'}"
    if start.missed_must and not top.missed_must and top.score <= start.score:
        return f"turned a draft that missed a must into one that meets them all and scores {points}"
    if top.score == start.score:
        return f"left fewer faults at the same score of {points}"
    return f"took the score from {number(start.score)} to {points}"


def _in_vain(rounds: Sequence[Round], result: Result[Any]) -> str:
    """What these rounds cost, and the most common reason why one got no verdict."""
    tokens = sum(round.usage.budget_tokens for round in rounds if round.usage)
    share = f", for {percent(tokens / result.usage.budget_tokens)} of the tokens" if tokens else ""
    text = f"brought no better draft{share}."
    for note, times in Counter(round.note for round in rounds if round.note).most_common(1):
        text += f" In {count(times, 'round')}, {note.removesuffix('.')}."
    return text


def bar_in_reach(job: Job, result: Result[Any]) -> Finding:
    bar, scored = result.bar, [round for round in result.rounds if round.score is not None]
    if bar is None:
        return Finding("plain", "There is no bar.", "The run keeps the highest score until a limit ends it.")
    if not scored:
        return _checks_in_reach([round for round in result.rounds if round.checks], job.is_graded)
    if reached := next((round for round in scored if round.passes(bar)), None):
        return _reached(reached, result, job.is_graded)

    ended = list(filter(has_ended, result.rounds))
    gap = _gap(max(scored, key=rank_of), bar, result)
    judged = [round.verdicts for round in scored if round.verdicts]
    marks = _best_marks(job, judged)
    if marks and passes(bar, score(job, marks), misses_a_must(job, marks)):
        both = f"The best marks of different drafts would make {number(score(job, marks))}"
        return Finding("mixed", "Probably.", f"{gap} {both}, but no one draft earned them all.")
    cause, remedy = _obstacle(job, marks)
    if gains(result.rounds)[-1:] == ended[-1:]:
        return Finding("mixed", "Perhaps.", f"{gap} The last round still gained, so more may close the gap.{cause}")
    if (tries := len(loops_own(ended))) < (3 if judged else 2):
        return Finding("plain", "Too early to tell.", f"{gap}{cause} The loop played only {count(tries, 'round')}.")
    return Finding("bad", "No sign of it.", f"{gap}{cause}{remedy}")


def _reached(round: Round, result: Result[Any], graded: bool) -> Finding:
    how = f"scored {number(round.score)} against a bar of {number(result.bar)}" if graded else goal(graded)
    if round.by_person:
        return Finding("mixed", "By a person.", f"Their draft in round {round.round:,} {how}. No earlier one did.")
    if round.round >= len(unaided(result.rounds)):
        return Finding("mixed", "With a person\u2019s help.", f"Round {round.round:,} {how}, after they stepped in.")
    return Finding("good", "Yes.", f"Round {round.round:,} {how}.")


def _best_marks(job: Job, judged: Sequence[Sequence[Verdict]]) -> dict[str, float]:
    """On each criterion, across drafts. A function judge gives none."""
    columns = zip(*judged, strict=True)
    return {c.key: max(map(points, column)) for c, column in zip(job.criteria, columns, strict=False)}


def _obstacle(job: Job, marks: dict[str, float]) -> tuple[str, str]:
    """The criterion that is most in the way, and what to do about it, as sentences to append."""
    if not marks:
        return "", ""
    remedy = " Try a stronger editor, a clearer criterion or {} before more rounds.".format
    if never := [c.text for c in job.criteria if c.is_must and not marks[c.key]]:
        return f" No draft met {listing(never)}.", remedy("making that must a quality")
    weakest = min((c for c in job.criteria if not c.is_must), key=lambda c: marks[c.key])
    grade = f"{number(marks[weakest.key])} of {TOP_GRADE}"
    return f" No draft got more than {grade} for {listing([weakest.text])}.", remedy("a lower bar")


def _gap(closest: Round, bar: float, result: Result[Any]) -> str:
    """A person can hold a draft as the best though another came closer."""
    is_best = result.best is not None and rank_of(result.best) == rank_of(closest)
    name = "The best draft" if is_best else f"The draft of round {closest.round:,}"
    if (short := bar - (closest.score or 0)) > 0:
        return f"{name} is {number(short)} short of {number(bar)}."
    return f"{name} scores {number(closest.score)}, but a missed must passes at no bar."


def _checks_in_reach(checked: Sequence[Round], graded: bool) -> Finding:
    if not checked or not all(map(fails_a_check, checked)):
        return Finding("plain", "Too early to tell.", f"No draft has been {'scored' if graded else 'checked'}.")
    never = sorted(set.intersection(*({check.name for check in r.checks if not check.passed} for r in checked)))
    cause = f"No draft passed {listing(never)}" if never else "No draft passed all the checks at once"
    return Finding("bad", "The checks are in the way.", f"{cause}, so none was scored." if graded else f"{cause}.")
