"""What a run shows in the Temporal UI."""

import re
from typing import Any

from redraft.core.batch.result import Progress
from redraft.core.drafts import as_text, clip
from redraft.core.job import Job
from redraft.core.result import Result
from redraft.core.state import State
from redraft.core.steps import Step

SHOWN_ROUNDS = 20
SHOWN_CHARS = 1500
WAITING = "Waiting for a person: run redraft serve, or send a signal"
HOW_TO_STEER = (
    'Send the signal `accept`, `stop`, or `steer` with feedback as text, such as `"Make it shorter."`. '
    "A signal is stored even while no worker runs. `redraft serve` does the same in a browser."
)
WHAT_TO_DO = f"**Waiting for a person.** {HOW_TO_STEER}"

_ROLES = {"write": "writer", "evaluate": "judge", "divide": "code", "merge": "checks"}
_LINE = re.compile(r".{1,56}(?: |$)|.{56}")
_MARKUP = re.compile(
    r"""[\\`*\[<~$]
    | (?<![^\W_])_ | _(?![^\W_])  # Inside a word it is just an underscore.
    | &(?=\#?\w+;) | :(?=//) | (?<=mailto):  # Entities and links.
    | ^[-+>\#] | (?<=\d)\.(?=[ ])  # Lists, quotes and headings.""",
    re.VERBOSE | re.IGNORECASE,
)


def title(job: Job) -> str:
    """A line that tells runs apart."""
    text = job.task.strip() or as_text(job.start or "") or "a job in code"
    return clip(" ".join(text[:400].split()), 80)


def as_markdown(text: str) -> str:
    """A line that stays text. The UI's timeline shows backslashes as they are, so only real markup gets one."""
    return _MARKUP.sub(r"\\\g<0>", text)


def step_label(step: Step) -> str:
    """The UI puts the activity's own name before this."""
    is_judged = step.job.is_graded
    role = "checks" if step.kind == "evaluate" and not is_judged else _ROLES.get(step.kind, "editor")
    place = step.seat or step.editor
    parts = [f"round {step.round}", f"{role} {place + 1}" if place else role]
    if numbers := step.part_numbers:
        parts.append(f"part {numbers[0] + 1}" + (f" to {numbers[-1] + 1}" if len(numbers) > 1 else ""))
    if step.first_looks:
        parts.append("second look")
    if step.patch:
        parts.append("patch")
    if step.job.candidates > 1:
        parts.append(f"candidate {step.candidate + 1}")
    if 0 < len(step.criteria) < len(step.job.criteria):
        parts.append(f"from {step.criteria[0]}")
    if step.failures:
        parts.append(f"try {step.failures + 1}")
    return " · ".join(parts)


def details(state: State, status: str) -> str:
    """What is going on, the best draft, and the scores."""
    parts = [status]
    if best := state.best:
        parts += [f"The best draft is that of round {best.round}:", _as_code(clip(as_text(best.draft), SHOWN_CHARS))]
    return "\n\n".join([*parts, _score_table(state)] if state.rounds else parts)


def _as_code(text: str) -> str:
    """An indented block, which nothing in the text can end. The UI does not wrap its lines."""
    lines = (part for line in text.splitlines() for part in _LINE.findall(line) or [""])
    return "\n".join(f"    {line}" for line in lines)


def for_reviewer(result: Result[Any]) -> dict[str, Any]:
    """For the memo, which the UI shows with no worker."""
    return {"todo": WAITING, "round": result.best_round, "draft": clip(as_text(result.draft), SHOWN_CHARS // 3)}


def _score_table(state: State) -> str:
    bar = state.job.pass_mark
    rows = [("Round", "Score", "Kept")]
    for round in state.rounds[-SHOWN_ROUNDS:]:
        score = "no draft" if round.note else "failed a check" if round.score is None else f"{round.score:g}"
        score += ", missed a must" if round.missed_must else ""
        rows.append((str(round.round), score, "yes" if round.kept else "no"))
    # The UI's cells have no padding, so each gets a wide space.
    header, *lines = ["| " + "\N{EM SPACE} | ".join(row) + " |" for row in rows]
    return "\n".join([f"Bar: {'none' if bar is None else f'{bar:g}'}", "", header, "|---|---|---|", *lines])


def progress_line(progress: Progress) -> str:
    exits = ", ".join(f"{rows:,} {exit}" for exit, rows in progress.exits.items())
    return as_markdown(f"{progress.done:,} of {progress.total:,} rows: {exits}. Spent: {progress.usage}.")
