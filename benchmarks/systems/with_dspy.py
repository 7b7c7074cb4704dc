"""dspy.Refine around a Predict module, as in dspy's guide to output refinement."""

import logging
import os
from typing import Any

import dspy
from dspy.lm15 import AccessPolicy, ModelSupport, OpenAIChatCompat, ProviderDefinition, register_provider

from benchmarks.systems.common import BAR, BRIEF, MAX_TOKENS, MODEL, ROUNDS, TEMPERATURE, check_sentence, sentence_task

logging.getLogger("dspy").setLevel(logging.ERROR)  # Refine warns about the types of its own arguments

ADVICE_TOKENS = 300
JSON_TOKENS = 10  # room for the object that dspy wants around its answer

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


def sentence(model: str, words: list[str], attempts: int) -> str:
    def meets_constraints(args: dict[str, Any], pred: dspy.Prediction) -> float:
        """The share met of: each required word is used, and the length is in range."""
        return check_sentence(pred.sentence, words)[0]

    lm = dspy.LM(f"bench/{model}", temperature=TEMPERATURE, max_tokens=ADVICE_TOKENS, cache=False)
    write = Writer("task -> sentence")
    write.set_lm(lm.copy(max_tokens=MAX_TOKENS + JSON_TOKENS))
    # By default a few unreadable replies raise, and lose the best attempt.
    module = dspy.Refine(write, N=attempts, reward_fn=meets_constraints, threshold=1.0, fail_count=2 * attempts)
    with dspy.context(lm=lm, adapter=dspy.JSONAdapter()):
        best = module(task=sentence_task(words))
    return best.sentence if best else ""
