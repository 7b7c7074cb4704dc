"""One attempt's repair by part: the steps that it still needs, and what they have brought."""

from collections import Counter, deque
from typing import Any

from redraft.core.drafts import size
from redraft.core.job import Job
from redraft.core.parts import MAX_ROUND_BYTES, Miss, Part, Replacement
from redraft.core.steps import Outcome, Step

MAX_TRIES = 2
"""For a part in one round. The second follows a replacement that was refused before the merge."""
MAX_COMPARISONS = 2
"""How often a model is asked for one usable answer on a replacement's meaning."""

Fields = dict[str, Any]
"""Those of a step."""


def editor_for(part: Part, job: Job) -> int:
    """Each failure moves a part one place up the job's editors."""
    return min(part.miss.tries, len(job.models.editors) - 1)


class Repair:
    """Divide the draft, call for each group of parts and on each doubtful replacement, then merge."""

    def __init__(self, job: Job) -> None:
        self.is_divided = False
        self._job = job
        self._parts: list[Part] = []
        self._made: dict[int, Replacement] = {}
        self._made_bytes = 0
        self._calls: deque[Fields] = deque()
        self._unanswered = 0
        self._tries = Counter[int]()

    def next_call(self) -> Fields | None:
        return self._calls.popleft() if self._calls else None

    @property
    def replacements(self) -> list[Replacement]:
        """Those that may stay, in the order of the draft."""
        return [self._made[number] for number in self._staying]

    @property
    def problem(self) -> str:
        """Why the repair has come to nothing, if it has."""
        if not self.is_divided or self._unanswered or self._staying:
            return ""
        return f"no repair stayed: {next((made.problem for made in self._made.values()), 'there was no part')}"

    def take(self, step: Step, outcome: Outcome) -> None:
        match step.kind:
            case "divide":
                self._take_parts(outcome.parts)
            case "repair":
                self._unanswered -= 1
                for number, replacement in zip(step.part_numbers, _replacements(step, outcome), strict=True):
                    self._take_replacement(number, replacement)
            case "compare":
                self._unanswered -= 1
                self._take_comparison(step, outcome)
            case "merge":
                staying = self._staying
                for index, problem in outcome.refused.items():
                    self._made[staying[index]].problem = problem

    def misses(self, *, is_kept: bool) -> dict[str, Miss]:
        """What the next repair should know of this one's parts."""
        misses = {part.key: part.miss for part in self._parts if part.miss.tries}
        for number, made in self._made.items():
            if made.problem or not is_kept:
                part = self._parts[number]
                misses[part.key] = part.after_miss(made.problem or "the draft was no better").miss
        return misses

    @property
    def _staying(self) -> list[int]:
        return sorted(number for number, made in self._made.items() if made.stays)

    def _take_parts(self, groups: list[list[Part]]) -> None:
        self.is_divided = True
        for group in groups:
            numbers = list(range(len(self._parts), len(self._parts) + len(group)))
            self._parts += group
            self._calls.append(self._call("repair", numbers))

    def _take_replacement(self, number: int, replacement: Replacement) -> None:
        self._made_bytes += size(replacement.new) if replacement.stays else 0
        if replacement.stays and self._made_bytes > MAX_ROUND_BYTES:
            replacement = Replacement(problem="it was too long")
        self._made[number] = replacement
        if replacement.is_in_doubt:  # Asked first, so that a round that is cut short has more to keep.
            self._calls.appendleft(self._call("compare", [number]) | {"replacements": [replacement]})
        elif replacement.problem and self._tries[number] < MAX_TRIES and self._made_bytes <= MAX_ROUND_BYTES:
            self._parts[number] = self._parts[number].after_miss(replacement.problem)
            self._calls.append(self._call("repair", [number]))

    def _take_comparison(self, step: Step, outcome: Outcome) -> None:
        (number,) = step.part_numbers
        if outcome.replacements:
            self._take_replacement(number, outcome.replacements[0])
        elif step.failures + 1 < MAX_COMPARISONS:
            again = {"replacements": step.replacements, "failures": step.failures + 1, "problem": outcome.problem}
            self._calls.appendleft(self._call("compare", [number]) | again)
        else:
            self._made[number] = Replacement(problem="its meaning could not be checked")

    def _call(self, kind: str, numbers: list[int]) -> Fields:
        self._unanswered += 1
        self._tries.update(numbers if kind == "repair" else ())
        parts = [self._parts[number] for number in numbers]
        return {"kind": kind, "part_numbers": numbers, "parts": parts, "editor": editor_for(parts[0], self._job)}


def _replacements(step: Step, outcome: Outcome) -> list[Replacement]:
    """A reply that was unusable as a whole fails each of its parts."""
    return outcome.replacements or [Replacement(problem=outcome.problem or "it was not made") for _ in step.parts]
