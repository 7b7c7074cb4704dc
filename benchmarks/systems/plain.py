"""No framework: the `openai` client and a loop."""

import json
from typing import Any

from openai import OpenAI

from benchmarks.systems.common import BAR, BRIEF, MODEL, ROUNDS, edit_prompt, judge_prompt

client = OpenAI()


def strict(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


TEXT = {"type": "string"}
MUST = strict(evidence=TEXT, met={"type": "boolean"})
QUALITY = strict(evidence=TEXT, grade={"type": "integer"})
VERDICT = strict(must_1=MUST, must_2=MUST, quality_1=QUALITY, quality_2=QUALITY, feedback=TEXT)


def ask(prompt: str, **options: Any) -> str:
    reply = client.chat.completions.create(model=MODEL, messages=[{"role": "user", "content": prompt}], **options)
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
