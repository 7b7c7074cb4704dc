"""What a model is asked, in no provider's format."""

from dataclasses import dataclass, field, replace
from typing import Any

from redraft.core.drafts import as_text


@dataclass(frozen=True)
class Prompt:
    """The parts that stay the same from round to round come first, so that providers' caches hit."""

    system: str
    stable: str
    fresh: str = ""
    context: str = ""
    """It goes before `stable`, since it also stays the same from row to row."""
    examples: list[tuple[str, str]] = field(default_factory=list)
    schema: dict[str, Any] | None = None
    strict: bool = True
    params: dict[str, Any] = field(default_factory=dict)
    one_token: bool = False
    """Only the reply's first token is wanted, with the probabilities of its alternatives."""

    @property
    def text(self) -> str:
        examples = (turn for pair in self.examples for turn in pair)
        return "\n\n".join([self.system, *examples, *filter(None, [self.context]), self.stable, self.fresh])

    def spelling_out_schema(self) -> "Prompt":
        """For servers that refuse or ignore `response_format`."""
        line = f"Reply with only JSON that fits this schema: {as_text(self.schema)}"
        return self if not self.schema or line in self.fresh else replace(self, fresh=f"{self.fresh}\n\n{line}")
