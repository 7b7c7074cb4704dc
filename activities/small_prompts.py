"""What a small writer or editor is told. The editor needs worked examples, and only what is wrong.

The writer gets none, since it would copy their subject into a short draft.
"""

from dataclasses import replace

from redraft.activities.prompts import bullets, labelled, paragraphs, reply_tag, where_to_write
from redraft.activities.providers.prompt import Prompt
from redraft.core.drafts import Draft, as_text
from redraft.core.job import Job
from redraft.core.steps import Step
from redraft.core.tags import enclosed, tag_for

WRITER = "You write short drafts that meet every requirement."
EDITOR = "You edit drafts. Fix every problem listed and keep the rest. Reply between the same tags."

MAX_DRAFT_TOKENS = 1024  # A small model can repeat itself without end.

_EDITS = [
    (
        "Advertise a bike.",
        "Bike for sale, barely used.",
        ["Missing: states a price", 'The draft must contain "helmet"'],
        "Bike for sale, barely used, with a helmet. It costs $90.",
    ),
    (
        "Write a sign.",
        "We would like to ask that all visitors please keep the door closed.",
        ["The draft has 67 characters; the limit is 40"],
        "Please keep the door closed.",
    ),
]


def drafting_prompt(step: Step, checks: list[str], usual: Prompt) -> Prompt:
    """`usual` is what a larger model would be asked."""
    job, brief = step.job, step.brief
    room = max(MAX_DRAFT_TOKENS, len(as_text(step.draft)) // 2)
    usual = replace(usual, params={"temperature": 0.7, "max_tokens": room} | usual.params)
    if usual.schema:
        return usual
    if step.kind == "write":
        requirements = [*(criterion.text for criterion in job.criteria), *checks, *brief.notes]
        requirements += filter(None, [brief.approach])
        return Prompt(
            system=job.instructions.writer or WRITER,
            context=usual.context,
            stable=_to_write(job.task, requirements, where_to_write(step)),
            params=usual.params,
        )
    problems = [*brief.notes, *(_as_problem(unmet, job) for unmet in brief.unmet), *filter(None, [brief.feedback])]
    problems += filter(None, [brief.approach])
    return Prompt(
        system=job.instructions.editor or EDITOR,
        examples=_editing_examples(),
        context=usual.context,
        stable=_to_edit(job.task, step.draft, problems, reply_tag(step)),
        params=usual.params,
    )


def _as_problem(unmet: str, job: Job) -> str:
    """In the words of the examples. A user's own reason is left as it is."""
    if unmet.startswith(tuple(criterion.text for criterion in job.criteria)):
        return f"Missing: {unmet}"
    return f"The draft {unmet}" if unmet.startswith(("has ", "must ", "is ", "does ", "fails ", "uses ")) else unmet


def _editing_examples() -> list[tuple[str, str]]:
    """They have tags of another name, so that a prompt shows one draft tag only."""
    examples = []
    for task, draft, problems, edited in _EDITS:
        tag = tag_for(draft, "sample")
        examples.append((_to_edit(task, draft, problems, tag), enclosed(edited, tag)))
    return examples


def _to_write(task: str, requirements: list[str], ending: str) -> str:
    return paragraphs(labelled("Task", task), bullets("Requirements", requirements), ending)


def _to_edit(task: str, draft: Draft, problems: list[str], tag: str) -> str:
    return paragraphs(
        labelled("Task", task), enclosed(draft, tag), bullets("Rewrite the draft to fix these problems", problems)
    )
