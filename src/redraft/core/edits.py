"""Which edits may become drafts: how much a step's job lets go, and whether the edit kept to that."""

import json
from typing import Literal, NamedTuple

from redraft.core import loss
from redraft.core.changes import Comparison, size_of
from redraft.core.checks.running import run_checks
from redraft.core.drafts import Draft, clip
from redraft.core.errors import UnusableReplyError
from redraft.core.job import Checks
from redraft.core.loop import PATCH_FROM_CHARS
from redraft.core.patch import NO_EDITS
from redraft.core.steps import Step

SHORTEST_ORDER = len("shorten")
"""Anything shorter, such as "no" or "none", is part of many jobs and orders nothing."""


class Edit(NamedTuple):
    """What a writer or an editor made."""

    draft: Draft
    how: Literal["rewrite", "patch", "function"] = "rewrite"
    cut: str = ""
    """The editor's quote of the words that tell it to remove content."""


def guard_edit(step: Step, edit: Edit, *, is_compared: bool) -> None:
    """Raise `UnusableReplyError` if content was lost. `is_compared`: a judge or a check will see the original."""
    is_text = isinstance(step.draft, str)
    comparison = Comparison(_as_lines(step.draft), _as_lines(edit.draft))
    marker = loss.stand_in(comparison) if is_text else None
    if marker and not any(marker in wish for wish in (*_wishes(step), *step.job.checks.contains)):
        raise UnusableReplyError(f'the edit put a placeholder, "{clip(marker, 80)}", in place of content')
    if edit.how == "function" or _is_asked_for(edit.cut, step):
        return
    needed = _share_over_limit(step)
    # A patch quotes what it removes, so it skips nothing by accident.
    could_skip = is_text and edit.how == "rewrite" and len(step.draft) >= PATCH_FROM_CHARS
    if could_skip and not needed and (passage := loss.skipped_passage(comparison)):
        raise UnusableReplyError(f'the edit left out the passage "{clip(passage.strip(), 80)}"')
    if step.brief.notes:  # A person may have asked for any cut, in any words.
        return
    original = step.job.start
    is_ours = original is None
    share = loss.LOOSE_TOLERANCE if is_ours else loss.TOLERANCE
    share += loss.excluded_share(comparison, step.job.checks.excludes)
    # An editor that set out to patch some passages did not take the job for a summary.
    follows_failed_patch = step.failures > 0 and step.problem != NO_EDITS
    allowance = loss.Allowance(share, needed, summary=(is_compared or is_ours) and not follows_failed_patch)
    if excess := loss.excess_loss(comparison, None if is_ours else _as_lines(original), allowance):
        raise UnusableReplyError(
            f"the edit lost {loss.describe_loss(excess)}, and neither max_words nor max_chars calls for that"
        )


def _as_lines(draft: Draft) -> str:
    return draft if isinstance(draft, str) else json.dumps(draft, ensure_ascii=False, indent=0)


def _is_asked_for(cut: str, step: Step) -> bool:
    """A declared cut counts only if its quote is really the user's words, or a check's."""
    quote = cut.strip(" \n.\"'\u201c\u201d").lower()
    is_an_order = size_of(quote) >= SHORTEST_ORDER
    return is_an_order and any(quote in wish.lower() for wish in _wishes(step))


def _wishes(step: Step) -> list[str]:
    job, brief = step.job, step.brief
    return [job.task, job.instructions.editor or "", *(c.text for c in job.criteria), *brief.unmet, *brief.notes]


def _share_over_limit(step: Step) -> float:
    limits = Checks(max_words=step.job.checks.max_words, max_chars=step.job.checks.max_chars)
    return 1 - min((result.closeness for result in run_checks(limits, step.draft)), default=1)
