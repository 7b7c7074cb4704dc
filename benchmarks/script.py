"""What the scripted endpoint says. Every system gets the same drafts, changes and feedback, in the form it asks for.

The script keeps no state: each version of the draft, and the feedback on it, quotes a figure that says which it is.
Each version scores higher than the last and none clears the bar, so every run takes all its rounds.
"""

import json
import random
import re
from typing import Any

from benchmarks.systems.common import ROUNDS

SENTENCE_WORDS = 17
VOCABULARY = """the of and to a in that for with as our each team customers service release database migration schedule
traffic support weekly change review before after during should will can measure reduce failure capacity region
engineers budget quarter plan risk users report storage requests slowly because between against"""
VERSION = re.compile(r"\b730(\d) ms")
EVIDENCE = "The second paragraph gives the plan in general terms only."
FEEDBACK = (
    "Say who owns the rollback and by what date. Explain where the figure of 730{version} ms comes from, "
    "and replace the vague sentences about risk with what would fail and how users would notice."
)
FIX = "Say what would fail, and where the figure of 730{version} ms comes from."
QUOTED_WORDS = 6


class Script:
    def __init__(self, words: int, changes: int):
        """A draft of about `words` words, of which each round rewrites `changes` sentences."""
        rng = random.Random(0)

        def sentence(ending: str = "") -> str:
            return " ".join(rng.choices(VOCABULARY.split(), k=SENTENCE_WORDS)).capitalize() + ending + "."

        sentences = [sentence(" in 7300 ms"), *(sentence() for _ in range(1, round(words / SENTENCE_WORDS)))]
        self.drafts, self.edits = [_paragraphs(sentences)], []
        for version in range(1, ROUNDS + 1):
            places = sorted(rng.sample(range(len(sentences)), changes))
            new = [sentence(f" in 730{version} ms"), *(sentence() for _ in places[1:])]
            self.edits.append([{"find": sentences[i], "replace": text} for i, text in zip(places, new, strict=True)])
            for i, text in zip(places, new, strict=True):
                sentences[i] = text
            self.drafts.append(_paragraphs(sentences))

    def answer(self, version: int, form: dict[str, Any] | None) -> str:
        """The reply to a request about `version`, under a `response_format`."""
        if form is None:
            return self.drafts[version + 1]
        if form["type"] == "json_object":  # dspy's adviser, which sends no schema
            return json.dumps({"discussion": EVIDENCE, "advice": {"write": FEEDBACK.format(version=version)}})
        schema = form["json_schema"]["schema"]
        return json.dumps(self._fill(schema, schema.get("$defs", {}), version))

    def replacement(self, version: int, passage: str) -> str:
        """For one sentence of a version, or for all of it."""
        edits = {edit["find"]: edit["replace"] for edit in self.edits[version]} if version >= 0 else {}
        return edits.get(passage, self.drafts[version + 1])

    def _fill(self, schema: dict[str, Any], definitions: dict[str, Any], version: int, path: str = "") -> Any:
        if "$ref" in schema:
            schema = definitions[schema["$ref"].rpartition("/")[2]]
        if schema["type"] == "object":
            fields = schema["properties"].items()
            return {key: self._fill(field, definitions, version, f"{path}.{key}") for key, field in fields}
        match path.rpartition(".")[2]:
            case "met":
                return not path.startswith((".must_1.", ".names who"))
            case "faults":
                edits = self.edits[version] if version < ROUNDS else self.edits[-1]
                key = "find" if version < ROUNDS else "replace"
                fix = FIX.format(version=version)
                return [{"quote": " ".join(edit[key].split()[:QUOTED_WORDS]), "fix": fix} for edit in edits]
            case "grade":
                return 2 + version
            case "score":
                return 1 + 2 * version
            case "evidence":
                return EVIDENCE
            case "feedback":
                return FEEDBACK.format(version=version)
            case "edits":
                return self.edits[version]
            case "cut":
                return ""
            case "revised":
                return self.drafts[version + 1]
        raise ValueError(f"the script has no value for {path}")


def version_in(prompt: str) -> int:
    """The latest version that a prompt shows or has feedback on; -1 before the first draft."""
    return max(map(int, VERSION.findall(prompt)), default=-1)


def _paragraphs(sentences: list[str]) -> str:
    return "\n\n".join(" ".join(sentences[i : i + 5]) for i in range(0, len(sentences), 5))
