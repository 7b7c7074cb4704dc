"""What a run shows in the Temporal UI."""

import re

from redraft.core.drafts import as_text, clip
from redraft.core.job import Job
from redraft.core.state import State
from redraft.core.steps import Step

SHOWN_ROUNDS = 20


def title(job: Job) -> str:
    """A line that tells runs apart."""
    text = job.task.strip() or as_text(job.start or "") or "a job in code"
    return clip(" ".join(text[:400].split()), 80)


def as_markdown(text: str) -> str:
    """The UI reads summaries as Markdown, and users' text must stay text."""
    return re.sub(r"[\\`*_\[\]<>#|~&:@]", r"\\\g<0>", text)


def step_label(step: Step) -> str:
    parts = [f"round {step.round}", "patch" if step.patch else step.kind]
    parts += [f"candidate {step.candidate + 1}"] * (step.job.candidates > 1)
    parts += [f"judge {step.seat + 1}"] * (step.seat > 0)
    parts += [f"try {step.failures + 1}"] * (step.failures > 0)
    return " · ".join(parts)


def score_table(state: State) -> str:
    bar = state.job.pass_mark
    lines = [f"Bar: {'none' if bar is None else f'{bar:g}'}", "", "| Round | Score | Kept |", "|---|---|---|"]
    for round in state.rounds[-SHOWN_ROUNDS:]:
        score = "no draft" if round.note else "failed a check" if round.score is None else f"{round.score:g}"
        lines.append(f"| {round.round} | {score} | {'yes' if round.kept else 'no'} |")
    return "\n".join(lines)
