"""A race as its author gave it, in a file or in Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypedDict

from redraft.activities.code import Code
from redraft.activities.races.types import kind_of
from redraft.activities.values import plain
from redraft.core import template
from redraft.core.drafts import as_text
from redraft.core.errors import InputError
from redraft.core.job import Job
from redraft.core.race.plan import EXPECTED, Case, RacePlan
from redraft.inputs.jobfile import read_toml
from redraft.inputs.recipe import JobSource, Recipe
from redraft.inputs.rows import Rows, table_of

RaceSource = Mapping[str, Any] | str | os.PathLike[str]

_CODE_KEYS = ("thinker", "scorer")


class RaceFields(TypedDict, total=False):
    """The keys of a race file as keywords."""

    task: str
    job: JobSource
    thinker: Any
    """A factory: given a model's name, it returns a function or an agent."""
    models: Sequence[str]
    reference: str
    judge: str
    runs: int
    rubric: str | Sequence[str]
    scorer: Any
    """A function of the reference's and the candidate's outputs."""
    params: Mapping[str, Mapping[str, Any]]
    concurrency: int


@dataclass
class RaceRecipe(Recipe):
    job: Recipe | None = None

    @classmethod
    def of(cls, source: JobSource | None = None, /, **overrides: Any) -> Self:
        if isinstance(source, str | os.PathLike):
            recipe = cls(read_toml(Path(source)), Path(source).resolve())
        else:
            recipe = cls(dict(source or {}))
        fields = recipe.fields
        if isinstance(fields.get("job"), str):
            fields["job"] = recipe.folder / fields["job"]
        fields |= {key: value for key, value in overrides.items() if value is not None}
        if "inputs" in fields:
            raise InputError("a race file has no `inputs`: give them with --rows")
        if "job" in fields:
            if not isinstance(fields["job"], Job | Mapping | str | os.PathLike):
                raise InputError('job should name a job file, as in job = "pitch.toml"')
            recipe.job = Recipe.of(fields["job"])
            recipe.job.file = recipe.job.file or recipe.file
            recipe.given, fields["job"] = dict(recipe.job.given), plain(recipe.job.fields)
        fields |= {key: recipe._name(fields[key]) for key in _CODE_KEYS if key in fields}
        return recipe

    @property
    def variables(self) -> list[str]:
        own = template.variables_in({"task": [self.fields.get("task"), self.fields.get("rubric")]})
        return list(dict.fromkeys(own + (self.job.variables if self.job else [])))

    @cached_property
    def code(self) -> Code:
        code = Code(dict(self.given))
        if self.job:
            code.add(self.job.code)
        for name in (name for key in _CODE_KEYS if isinstance(name := self.fields.get(key), str)):
            self._load(code, name)
        if (name := self.fields.get("thinker")) and not callable(code.objects.get(str(name))):
            raise InputError(f"'{name}' is not a factory: give a function that takes a model and returns the agent")
        return code

    def plan(
        self,
        variables: Mapping[str, object] | None = None,
        rows: Rows | None = None,
        inputs: Iterable[Any] | None = None,
        default_model: str | None = None,
    ) -> RacePlan:
        """The race on these inputs. A variable that is given beats a column of the same name."""
        shared = {name: str(value) for name, value in (variables or {}).items()}
        fields = dict(self.fields)
        if inputs is not None:
            if rows is not None or "thinker" not in fields or "task" in fields:
                raise InputError(
                    "`inputs` go straight to a thinker, so they cannot be combined with a task, job or rows"
                )
            cases = [Case(variables=shared, value=plain(value), kind=kind_of(value, self.code)) for value in inputs]
        elif rows is not None:
            cases = self._cases(rows, shared)
        else:
            cases = [Case(expected=shared.pop(EXPECTED, None), variables=shared)]
        if default_model and ("rubric" in fields or "scorer" not in fields):
            fields.setdefault("judge", default_model)
        try:
            return RacePlan.parse(fields | {"inputs": cases})
        except InputError as error:
            raise InputError(f"{self.file.name}: {error}" if self.file else str(error)) from None

    def _cases(self, rows: Rows, shared: dict[str, str]) -> list[Case]:
        names = [name for name in self.variables if name not in shared]
        table = table_of(rows, [*names, EXPECTED])
        for index, problem in table.problems.items():
            raise InputError(f"{table.place(index)}: {problem}")
        answers = table.find(EXPECTED)
        is_text = "thinker" not in self.fields and not (self.job and "output" in self.job.fields)
        has_code = "thinker" in self.fields or (self.job and self.job._names)  # Code may read any column.
        used = {answers, *map(table.column, names)}
        others = [column for column in table.columns if has_code and column not in used]
        cases = []
        for index, row in enumerate(table.rows):
            texts = table.variables(row, [*names, *others, *[EXPECTED] * bool(answers)])
            values = {
                name: text if isinstance(cell := row.get(table.column(name)), str | None) else cell
                for name, text in texts.items()
            }
            expected = values.pop(EXPECTED) if texts.get(EXPECTED) else None
            if expected is None and "reference" not in self.fields:
                raise InputError(f"{table.place(index)}: give it an `{EXPECTED}` answer, or name a `reference` model")
            values.pop(EXPECTED, None)
            expected = as_text(expected) if is_text and expected is not None else expected
            cases.append(Case(variables=values | shared, expected=expected))
        return cases


def code_in(path: str | os.PathLike[str]) -> Code:
    """The code of a job file or a race file. Only in a race is `models` not a table."""
    is_race = not isinstance(read_toml(Path(path)).get("models", {}), dict)
    return (RaceRecipe if is_race else Recipe).of(path).code
