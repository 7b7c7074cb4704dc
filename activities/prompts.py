"""What the writer and the editor are told. Every word here is paid for on every call."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from redraft.activities.providers.prompt import Prompt
from redraft.core.changes import size_of
from redraft.core.drafts import as_text
from redraft.core.job import Checks, Job, Role, Sampling
from redraft.core.loss import SLACK
from redraft.core.patch import PATCH_SCHEMA
from redraft.core.steps import Step
from redraft.core.tags import tag_for, tagged

WRITER = "You are a writer. Do the task, and meet every requirement."
EDITOR = "You are an editor. Change the draft so that it meets every requirement, and keep what already works."

AS_TEXT = "Give one version, and no comment."
AS_JSON = "Reply with only JSON."
AS_PATCH = (
    'Reply in JSON: {"edits": [{"find", "replace"}], "cut"}. Each `find` is a short exact quote that occurs once in '
    "the draft. To rewrite it all, give no edits. Leave `cut` empty, or quote any order to remove content."
)
ON_REFUSING = "Or, to refuse, put your apology between <declined> and </declined>."
ON_CUTS = "Leave nothing out, unless told to shorten or remove: then quote those words in <cut></cut> after the text."


def drafting_prompt(step: Step, checks: Iterable[str], schema: dict[str, Any] | None, patch: bool) -> Prompt:
    """For the writer or the editor. `checks` describes the job's checks, and `schema` a draft that is not text."""
    job = step.job
    role: Role = "editor" if step.kind == "edit" else "writer"
    persona = getattr(job.instructions, role) or (EDITOR if role == "editor" else WRITER)
    prompt = Prompt(
        system=f"{persona} {AS_PATCH if patch else AS_JSON if schema else AS_TEXT}",
        context=shown_context(job),
        stable=_assignment(step, checks),
        fresh=paragraphs(_situation(step), "" if patch or schema else _how_to_reply(step)),
        schema=PATCH_SCHEMA if patch else schema,
        strict=patch,  # Strict mode refuses most hand-made schemas. The reply is validated either way.
        params=sampling(step, role),
    )
    return prompt.spelling_out_schema() if schema else prompt


def function_prompt(step: Step, checks: Iterable[str], *, in_tags: bool) -> str:
    """For the user's own writer or editor. What a function returns is the draft, so only an agent answers in tags."""
    if in_tags:
        ending = _how_to_reply(step)
    elif step.kind == "edit":
        ending = "Now write the corrected text, with no tags and no comment."
    else:
        ending = "Now write it." if step.brief.unmet else ""
    return paragraphs(shown_context(step.job), _assignment(step, checks), _situation(step), ending)


def shown_context(job: Job) -> str:
    files = job.context_texts.items()
    return paragraphs(*(f"For reference only, {name}:\n{tagged(text.rstrip(), 'file')}" for name, text in files))


def reply_tag(step: Step) -> str:
    """The tag between which the writer or the editor answers."""
    return tag_for(step.draft if step.kind == "edit" else step.job.task)


def where_to_write(step: Step) -> str:
    tag, file = reply_tag(step), step.job.checks.draft_file
    return between(tag) if file == Checks().draft_file else between(tag, f"raw content of {file}")


def between(tag: str, what: str = "finished text") -> str:
    return f"Put only the {what} between <{tag}> and </{tag}>."


def _assignment(step: Step, checks: Iterable[str]) -> str:
    requirements = [*(criterion.text for criterion in step.job.criteria), *checks]
    return paragraphs(step.job.task, bullets("Requirements", requirements))


def _situation(step: Step) -> str:
    brief, is_edit = step.brief, step.kind == "edit"
    return paragraphs(
        tagged(step.draft) if is_edit else "",
        bullets("Still unmet" if is_edit else "Take care over these points", brief.unmet),
        labelled("Feedback", brief.feedback),
        labelled("The last edit brought no gain, so try something else", brief.tried),
        brief.approach,
        bullets("A person asks, and this comes first", brief.notes),
        labelled("Your last reply could not be used", step.problem),
        another_take(step),
    )


def another_take(step: Step) -> str:
    return f"This is take {step.candidate + 1}: try a less obvious way." if step.candidate else ""


def _how_to_reply(step: Step) -> str:
    """It comes last, because a weak model whose prompt ends on a list of faults talks about the faults."""
    could_lose_much = step.kind == "edit" and size_of(as_text(step.draft)) > SLACK
    parts = [ON_CUTS if could_lose_much else "", where_to_write(step), ON_REFUSING]
    return " ".join(part for part in parts if part)


def asked_again(prompt: Prompt, problem: str) -> Prompt:
    if not problem:
        return prompt
    fresh = paragraphs(prompt.fresh, labelled("Your last reply could not be used", problem))
    return replace(prompt, fresh=fresh).spelling_out_schema()


def sampling(step: Step, role: Role) -> dict[str, Any]:
    """The parameters that the job sets."""
    params = (getattr(step.job.params, role) or Sampling()).model_dump(exclude_none=True)
    return with_room(params, step.cut_off, step.failures)


def with_room(params: dict[str, Any], cut_off: bool, failures: int) -> dict[str, Any]:
    """A reply that was cut off is asked for again with more tokens."""
    room = 2**failures if cut_off else 1
    return {key: value * room if key.startswith("max_") else value for key, value in params.items()}


def labelled(label: str, text: str) -> str:
    return f"{label}: {text}" if text.strip() else ""


def bullets(label: str, items: Sequence[str]) -> str:
    return "\n- ".join([f"{label}:", *items]) if items else ""


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)
