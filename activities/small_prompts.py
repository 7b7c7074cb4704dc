"""Prompts for small models."""

from dataclasses import replace

from redraft.activities import prompts
from redraft.activities.model import Prompt
from redraft.activities.routes import Route
from redraft.activities.toolkit import Toolkit

from redraft.core.drafts import Draft
from redraft.core.job import Criterion
from redraft.core.replies import read_vote
from redraft.core.steps import Step, Vote


def drafting_prompt(step: Step, checks: list[str], usual: Prompt) -> Prompt:
    return replace(usual, params={"temperature": 0.7, "max_tokens": 1024} | usual.params)


async def ask_judge(step: Step, draft: Draft, criterion: Criterion, route: Route, kit: Toolkit) -> Vote:
    prompt = prompts.judge_prompt(step, draft, [criterion])
    prompt = replace(prompt, params={"max_tokens": 300} | prompt.params)
    return read_vote(await kit.caller.call(route, prompt, kit.meter), [criterion])
