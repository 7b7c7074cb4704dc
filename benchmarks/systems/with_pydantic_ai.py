"""A hand-written loop over two pydantic-ai agents, alone or on Temporal as in its guide to durable execution."""

import os
from uuid import uuid4

from pydantic import BaseModel
from pydantic_ai import Agent, NativeOutput
from pydantic_ai.durable_exec.temporal import PydanticAIPlugin, PydanticAIWorkflow, TemporalDurability
from pydantic_ai.models.openai import OpenAIChatModel
from temporalio import workflow
from temporalio.client import Client
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from benchmarks.systems.common import BAR, BRIEF, MODEL, ROUNDS, edit_prompt, judge_prompt, time_runs


class Verdict(BaseModel):
    score: int
    feedback: str


model = OpenAIChatModel(MODEL)  # Built here: given only a name, the first workflow would import and build it.
writer = Agent(model, name="writer", capabilities=[TemporalDurability()])
judge = Agent(model, name="judge", output_type=NativeOutput(Verdict), capabilities=[TemporalDurability()])


async def refine(start: str | None) -> str:
    draft = start or (await writer.run(BRIEF)).output
    for edits in range(ROUNDS + 1):
        verdict = (await judge.run(judge_prompt(draft))).output
        if verdict.score >= BAR or edits == ROUNDS:
            break
        draft = (await writer.run(edit_prompt(draft, verdict.feedback))).output
    return draft


@workflow.defn
class Loop(PydanticAIWorkflow):
    __pydantic_ai_agents__ = (writer, judge)

    @workflow.run
    async def run(self) -> str:
        return await refine(None)


async def waves(at_once: int, repeats: int) -> list[float]:
    client, queue = await Client.connect(os.environ["TEMPORAL_ADDRESS"], plugins=[PydanticAIPlugin()]), uuid4().hex
    # Passed through, or the sandbox would build the agents again for every run.
    runner = SandboxedWorkflowRunner(SandboxRestrictions.default.with_passthrough_modules(__name__))
    async with Worker(client, task_queue=queue, workflows=[Loop], workflow_runner=runner):
        return await time_runs(
            lambda: client.execute_workflow(Loop.run, id=uuid4().hex, task_queue=queue), at_once, repeats
        )
