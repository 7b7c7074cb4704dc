"""No framework: the `openai` client and a loop."""

import json
from typing import Any

from openai import OpenAI

from benchmarks.systems.common import (
    BAR,
    BRIEF,
    MAX_TOKENS,
    MODEL,
    ROUNDS,
    TEMPERATURE,
    check_sentence,
    edit_prompt,
    judge_prompt,
    sentence_task,
)

client = OpenAI()


def strict(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


TEXT = {"type": "string"}
MUST = strict(evidence=TEXT, met={"type": "boolean"})
QUALITY = strict(evidence=TEXT, grade={"type": "integer"})
VERDICT = strict(must_1=MUST, must_2=MUST, quality_1=QUALITY, quality_2=QUALITY, feedback=TEXT)


def ask(prompt: str, model: str = MODEL, system: str = "", **options: Any) -> str:
    messages = [{"role": role, "content": text} for role, text in (("system", system), ("user", prompt)) if text]
    reply = client.chat.completions.create(model=model, messages=messages, **options)
    return reply.choices[0].message.content or ""


def refine(start: str | None) -> str:
    """A hand-written loop that asks for the same verdict on each criterion as redraft."""
    form = {"type": "json_schema", "json_schema": {"name": "verdict", "strict": True, "schema": VERDICT}}
    question = "With short evidence, say whether this draft meets each must, grade each quality from 1 to 5,"
    draft = start or ask(BRIEF)
    for edits in range(ROUNDS + 1):
        verdict = json.loads(ask(judge_prompt(draft, question), response_format=form))
        meets_musts = verdict["must_1"]["met"] and verdict["must_2"]["met"]
        if edits == ROUNDS or (meets_musts and verdict["quality_1"]["grade"] + verdict["quality_2"]["grade"] >= BAR):
            break
        draft = ask(edit_prompt(draft, verdict["feedback"]))
    return draft


def sentence(model: str, words: list[str], attempts: int, system: str = "") -> str:
    """Best-of-n, one sample at a time, so that it stops paying at the first that passes."""
    samples = []
    for _ in range(attempts):
        samples.append(ask(sentence_task(words), model, system, temperature=TEMPERATURE, max_tokens=MAX_TOKENS))
        if check_sentence(samples[-1], words)[0] == 1:
            break
    return max(samples, key=lambda text: check_sentence(text, words)[0])
