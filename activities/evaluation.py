"""Evaluating a draft: the checks, and then one reading by the judge."""

from redraft.activities.checking import check_draft, validated_record
from redraft.activities.judging import ask_function, ask_model
from redraft.activities.toolkit import Toolkit
from redraft.core import screening
from redraft.core.drafts import clip
from redraft.core.errors import UnusableReplyError
from redraft.core.steps import Outcome, Step, Vote


async def evaluate_draft(step: Step, kit: Toolkit) -> Outcome:
    outcome = Outcome()
    if step.run_checks:
        if (record := validated_record(step, kit)) != step.draft:
            step.draft = outcome.draft = record
        outcome.checks = await check_draft(step, kit)
        if not all(check.passed for check in outcome.checks):
            return outcome
        # A job whose own words look like remarks is about such things, and its drafts may need them.
        own_words = [step.job.task, *(criterion.text for criterion in step.job.criteria)]
        is_suspect = step.job.has_model_judge and screening.has_remarks(step.draft)
        outcome.has_remarks = is_suspect and not screening.has_remarks(own_words)
    if step.job.functions.judge:
        outcome.number, reason = await ask_function(step.job.functions.judge, step, kit)
        outcome.vote = Vote(feedback=clip(reason, 2000))
    elif step.criteria:
        try:
            outcome.vote = await ask_model(step, kit)
        except UnusableReplyError as error:  # Caught here, so that the checks need not run again.
            outcome.reject(error)
    return outcome
