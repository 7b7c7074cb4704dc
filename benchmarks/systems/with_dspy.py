"""dspy.Refine around a Predict module, as in dspy's guide to output refinement."""

import logging
import os
from typing import Any

import dspy
from dspy.lm15 import AccessPolicy, ModelSupport, OpenAIChatCompat, ProviderDefinition, register_provider

from benchmarks.systems.common import BAR, BRIEF, MODEL, ROUNDS

logging.getLogger("dspy").setLevel(logging.ERROR)  # Refine warns about the types of its own arguments

# dspy sends a schema only to a model that it knows can follow one.
register_provider(
    ProviderDefinition.chat(
        AccessPolicy(provider="bench", env_keys=("OPENAI_API_KEY",), base_url=os.environ["OPENAI_BASE_URL"]),
        compat=OpenAIChatCompat(max_tokens_field="max_tokens"),
    ),
    supports=ModelSupport(response_schema=True),
)


# Refine shows its adviser the source of the module's class: a bare Predict would add 3,000 tokens to each such call.
class Writer(dspy.Module):
    def __init__(self, signature: str):
        self.write = dspy.Predict(signature)

    def forward(self, **inputs: str) -> dspy.Prediction:
        return self.write(**inputs)


def refine(start: str) -> str:
    """Refine has no step that scores the starting draft, so it pays for one verdict fewer than the others."""
    judge = dspy.Predict("task, draft -> score: int, feedback")

    def score(args: dict[str, Any], pred: dspy.Prediction) -> float:
        return judge(task=args["task"], draft=pred.revised).score

    module = dspy.Refine(Writer("task, draft -> revised"), N=ROUNDS, reward_fn=score, threshold=BAR)
    with dspy.context(lm=dspy.LM(f"bench/{MODEL}", cache=False), adapter=dspy.JSONAdapter()):
        return module(task=BRIEF, draft=start).revised
