"""The built-in checks. Each is a field of `BuiltInChecks` that carries its `Rule`; nothing else lists them."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, JsonValue, ValidationInfo, WithJsonSchema, model_validator

from redraft.core.checks.counting import count_words
from redraft.core.checks.json_schemas import schema_problems, validate_schema
from redraft.core.checks.patterns import is_found, validate_pattern
from redraft.core.checks.rule import Finding, Rule, fill_each, is_set
from redraft.core.drafts import Draft, as_text, parse_json
from redraft.core.nesting import within_depth
from redraft.core.schema import Input, Many, Text, is_stored
from redraft.core.variables import Lookup

Bound = Annotated[int, Field(ge=0)] | None
Schema = Annotated[dict[str, JsonValue], BeforeValidator(within_depth), WithJsonSchema({"type": ["object", "string"]})]


@dataclass(frozen=True)
class Length(Rule[int]):
    unit: str
    count: Callable[[str], int]


class AtLeast(Length):
    def run(self, least: int, draft: Draft, seconds: float) -> Iterator[Finding]:
        count = self.count(as_text(draft))
        yield Finding(1 if count >= least else count / least, f"has {count} {self.unit}; it needs {least} or more")

    def describe(self, least: int) -> Iterator[str]:
        if least > 0:
            yield f"at least {least} {self.unit}"


class AtMost(Length):
    def run(self, most: int, draft: Draft, seconds: float) -> Iterator[Finding]:
        count = self.count(as_text(draft))
        yield Finding(1 if count <= most else most / count, f"has {count} {self.unit}; the limit is {most}")

    def describe(self, most: int) -> Iterator[str]:
        yield f"at most {most} {self.unit}"


class Terms(Rule[list[str]]):
    def fill(self, template: Any, lookup: Lookup) -> Any:
        return fill_each(template, lookup)

    @staticmethod
    def appears(term: str, draft: Draft) -> bool:
        term, text = unicodedata.normalize("NFC", term), unicodedata.normalize("NFC", as_text(draft))
        return term in (text.lower() if term == term.lower() else text)

    @staticmethod
    def quoted(terms: list[str]) -> str:
        return ", ".join(f'"{term}"' for term in terms)


class Contains(Terms):
    def run(self, terms: list[str], draft: Draft, seconds: float) -> Iterator[Finding]:
        missing = [term for term in terms if not self.appears(term, draft)]
        yield Finding(1 - len(missing) / len(terms), f"must contain {self.quoted(missing)}")

    def describe(self, terms: list[str]) -> Iterator[str]:
        yield f"contains {self.quoted(terms)}"


class Excludes(Terms):
    def run(self, terms: list[str], draft: Draft, seconds: float) -> Iterator[Finding]:
        present = [term for term in terms if self.appears(term, draft)]
        yield Finding(1 - len(present) / len(terms), f"must not contain {self.quoted(present)}")

    def describe(self, terms: list[str]) -> Iterator[str]:
        yield f"does not contain {self.quoted(terms)}"


class Matches(Rule[list[str]]):
    def run(self, patterns: list[str], draft: Draft, seconds: float) -> Iterator[Finding]:
        for pattern in patterns:
            yield Finding(is_found(pattern, as_text(draft), seconds), f"must match the regular expression {pattern}")

    def describe(self, patterns: list[str]) -> Iterator[str]:
        for pattern in patterns:
            yield f"matches the regular expression {pattern}"

    def validate(self, patterns: list[str], key: str) -> None:
        for pattern in patterns:
            validate_pattern(pattern, key)

    def fill(self, template: Any, lookup: Lookup) -> Any:
        def literal(name: str) -> str:
            value = lookup(name)
            return re.escape(value) if value.strip() else ""

        return fill_each(template, literal)


class FitsSchema(Rule[dict[str, Any]]):
    def run(self, schema: dict[str, Any], draft: Draft, seconds: float) -> Iterator[Finding]:
        try:
            value = parse_json(draft) if isinstance(draft, str) else draft
        except ValueError as error:
            yield Finding(0, f"is not JSON: {error}")
        else:
            problems = schema_problems(schema, value)
            yield Finding(1 / (1 + len(problems)), f"does not fit the schema: {'; '.join(problems)}")

    def describe(self, schema: dict[str, Any]) -> Iterator[str]:
        yield f"is JSON that fits this schema: {as_text(schema)}"

    def validate(self, schema: dict[str, Any], key: str) -> None:
        validate_schema(schema, key)


class BuiltInChecks(Input):
    """They run in this order."""

    min_words: Annotated[Bound, AtLeast("words", count_words)] = Field(default=None, description="The fewest words.")
    max_words: Annotated[Bound, AtMost("words", count_words)] = Field(default=None, description="The most words.")
    min_chars: Annotated[Bound, AtLeast("characters", len)] = Field(default=None, description="The fewest characters.")
    max_chars: Annotated[Bound, AtMost("characters", len)] = Field(default=None, description="The most characters.")
    contains: Annotated[Many[str], Contains()] = Field(
        default=[], description="Text that must appear. Lower-case text matches any case."
    )
    excludes: Annotated[Many[str], Excludes()] = Field(
        default=[], description="Text that must not appear. Lower-case text matches any case."
    )
    matches: Annotated[Many[Text], Matches()] = Field(
        default=[], description="Regular expressions that must match somewhere."
    )
    json_schema: Annotated[Schema | None, FitsSchema()] = Field(
        default=None, description="The draft is JSON that fits this schema. A job file may name a schema file."
    )

    def rules_in_use(self) -> list[tuple[str, Rule[Any], Any]]:
        """The name, rule and setting of each check that is set."""
        return [(name, rule, setting) for name, rule in RULES.items() if is_set(setting := getattr(self, name))]

    @model_validator(mode="after")
    def _can_pass(self, info: ValidationInfo) -> Self:
        if is_stored(info):
            return self
        for unit in ("words", "chars"):
            least, most = getattr(self, f"min_{unit}"), getattr(self, f"max_{unit}")
            if most is not None and (least or 0) > most:
                raise ValueError(f"min_{unit} ({least}) is above max_{unit} ({most}), so no draft could pass")
        if "" in self.contains or "" in self.excludes:
            raise ValueError("an entry of contains or excludes is empty")
        return self


RULES: dict[str, Rule[Any]] = {
    name: next(note for note in field.metadata if isinstance(note, Rule))
    for name, field in BuiltInChecks.model_fields.items()
}
