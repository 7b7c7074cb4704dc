"""The built-in checks. Each is a field of `BuiltInChecks` that carries its `Rule`; nothing else lists them."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, JsonValue, ValidationInfo, WithJsonSchema, model_validator

from redraft.core.checks.counting import count_words
from redraft.core.checks.json_schemas import schema_faults, validate_schema
from redraft.core.checks.patterns import Search, validate_pattern
from redraft.core.checks.rule import Faults, Finding, Rule, fill_each, is_set
from redraft.core.checks.terms import appears, find_terms
from redraft.core.drafts import Draft, as_text, clip, parse_json
from redraft.core.faults import Fault
from redraft.core.nesting import within_depth
from redraft.core.places import Span, texts_in
from redraft.core.schema import Input, Many, Text, is_stored
from redraft.core.sentences import sentence_spans
from redraft.core.variables import Lookup

Bound = Annotated[int, Field(ge=0)] | None
Schema = Annotated[dict[str, JsonValue], BeforeValidator(within_depth), WithJsonSchema({"type": ["object", "string"]})]

EVEN_SPLIT = 0.85
"""The share of the limit that each new sentence can fill, since no split is quite even."""
_QUOTING = re.compile(r"\n[ \t>]+")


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


class ShortSentences(Rule[int]):
    def run(self, most: int, draft: Draft, seconds: float) -> Iterator[Faults]:
        def too_long(text: str) -> Iterator[tuple[Span, str]]:
            for start, end in sentence_spans(text):
                if (words := count_words(_QUOTING.sub("\n", text[start:end]))) > most:
                    yield (start, end), _break_up(words, most)

        yield Faults(_in_each_text(draft, too_long), f"has sentences of over {most} words")

    def describe(self, most: int) -> Iterator[str]:
        yield f"no sentence of more than {most} words"


class Terms(Rule[list[str]]):
    def fill(self, template: Any, lookup: Lookup) -> Any:
        return fill_each(template, lookup)

    @staticmethod
    def quoted(terms: list[str]) -> str:
        return ", ".join(f'"{term}"' for term in terms)


class Contains(Terms):
    def run(self, terms: list[str], draft: Draft, seconds: float) -> Iterator[Faults]:
        text = as_text(draft)
        missing = [term for term in dict.fromkeys(terms) if not appears(term, text)]
        faults = [Fault(fix=f'Include "{term}".') for term in missing]
        yield Faults(faults, reason=f"must contain {self.quoted(missing)}")

    def describe(self, terms: list[str]) -> Iterator[str]:
        yield f"contains {self.quoted(terms)}"


class Excludes(Terms):
    def run(self, terms: list[str], draft: Draft, seconds: float) -> Iterator[Faults]:
        def hits(text: str) -> Iterator[tuple[Span, str]]:
            return ((span, _say_it_without(term)) for span, term in find_terms(terms, text))

        whole, strings = as_text(draft), [text for _, text in texts_in(draft)]
        present = [term for term in dict.fromkeys(terms) if any(appears(term, text) for text in (whole, *strings))]
        in_keys_or_numbers = [term for term in present if not any(appears(term, text) for text in strings)]
        unplaced = [Fault(fix=_say_it_without(term)) for term in in_keys_or_numbers]
        yield Faults(chain(unplaced, _in_each_text(draft, hits)), f"must not contain {self.quoted(present)}")

    def describe(self, terms: list[str]) -> Iterator[str]:
        yield f"does not contain {self.quoted(terms)}"


class Patterns(Rule[list[str]]):
    def validate(self, patterns: list[str], key: str) -> None:
        for pattern in patterns:
            validate_pattern(pattern, key)

    def fill(self, template: Any, lookup: Lookup) -> Any:
        def literal(name: str) -> str:
            value = lookup(name)
            return re.escape(value) if value.strip() else ""

        return fill_each(template, literal)


class Matches(Patterns):
    def run(self, patterns: list[str], draft: Draft, seconds: float) -> Iterator[Finding]:
        for pattern in patterns:
            is_found = any(Search(pattern, seconds).spans(as_text(draft)))
            yield Finding(is_found, f"must match the regular expression {pattern}")

    def describe(self, patterns: list[str]) -> Iterator[str]:
        for pattern in patterns:
            yield f"matches the regular expression {pattern}"


class Forbids(Patterns):
    def run(self, patterns: list[str], draft: Draft, seconds: float) -> Iterator[Faults]:
        each = (_in_each_text(draft, partial(self._hits, Search(pattern, seconds))) for pattern in patterns)
        yield Faults(chain.from_iterable(each))

    @staticmethod
    def _hits(search: Search, text: str) -> Iterator[tuple[Span, str]]:
        for start, end in search.spans(text):
            words = " ".join(text[start:end].split())
            if words:
                yield (start, end), _say_it_without(clip(words.lower() if search.ignores_case else words, 60))
            else:
                yield (start, end), f"Change it so that it does not match the regular expression `{search.pattern}`."

    def describe(self, patterns: list[str]) -> Iterator[str]:
        for pattern in patterns:
            yield f"does not match the regular expression {pattern}"


class FitsSchema(Rule[dict[str, Any]]):
    def run(self, schema: dict[str, Any], draft: Draft, seconds: float) -> Iterator[Finding | Faults]:
        try:
            value = parse_json(draft) if isinstance(draft, str) else draft
        except ValueError as error:
            yield Finding(0, f"is not JSON: {error}")
        else:
            yield Faults(schema_faults(schema, value), "does not fit the schema")

    def describe(self, schema: dict[str, Any]) -> Iterator[str]:
        yield f"is JSON that fits this schema: {as_text(schema)}"

    def validate(self, schema: dict[str, Any], key: str) -> None:
        validate_schema(schema, key)


def _in_each_text(draft: Draft, hits: Callable[[str], Iterable[tuple[Span, str]]]) -> Iterator[Fault]:
    """A fault for each span and fix that `hits` finds in a text, or in any string of a value."""
    for path, text in texts_in(draft):
        for (start, end), fix in hits(text):
            yield Fault(fix=fix, quote=text[start:end], path=path, span=(start, end))


def _break_up(words: int, most: int) -> str:
    """Told to split or to shorten a sentence, a weak model rewords all of it. Told to punctuate, it copies."""
    pieces = math.ceil(words / (most * EVEN_SPLIT))
    if pieces <= 2:
        return "Put a full stop in the middle, to make two complete sentences."
    return f"Put in full stops, to make {pieces} complete sentences of at most {most} words."


def _say_it_without(words: str) -> str:
    return f'Say it without "{words}".'


class BuiltInChecks(Input):
    """They run in this order."""

    min_words: Annotated[Bound, AtLeast("words", count_words)] = Field(default=None, description="The fewest words.")
    max_words: Annotated[Bound, AtMost("words", count_words)] = Field(default=None, description="The most words.")
    min_chars: Annotated[Bound, AtLeast("characters", len)] = Field(default=None, description="The fewest characters.")
    max_chars: Annotated[Bound, AtMost("characters", len)] = Field(default=None, description="The most characters.")
    max_sentence_words: Annotated[Annotated[int, Field(ge=1)] | None, ShortSentences()] = Field(
        default=None, description="The most words in any one sentence."
    )
    contains: Annotated[Many[str], Contains()] = Field(
        default=[], description="Text that must appear. Lower-case text matches any case."
    )
    excludes: Annotated[Many[str], Excludes()] = Field(
        default=[], description="Text that must not appear. Lower-case text matches any case."
    )
    matches: Annotated[Many[Text], Matches()] = Field(
        default=[], description="Regular expressions that must match somewhere."
    )
    forbids: Annotated[Many[Text], Forbids()] = Field(
        default=[], description="Regular expressions that must not match anywhere."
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
WORDING_CHECKS = ("excludes", "forbids", "max_sentence_words")
"""Their faults lie within one sentence, and can be fixed without changing what it says."""
