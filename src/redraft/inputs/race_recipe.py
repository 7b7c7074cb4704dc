"""A race as its author gave it, in a file or in Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypedDict

from redraft.activities.code import Code
from redraft.activities.races.types import kind_of
from redraft.activities.values import plain
from redraft.core.errors import InputError
from redraft.core.job import Job
from redraft.core.race.plan import EXPECTED, RaceCase, RacePlan
from redraft.core.template import JobTemplate
from redraft.inputs.columns import Columns
from redraft.inputs.jobfile import read_toml
from redraft.inputs.modules import file_of
from redraft.inputs.recipe import JobSource, Recipe
from redraft.inputs.rows import Rows, Table, table_of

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
            recipe.given, fields["job"] = dict(recipe.job.given), plain(recipe.job.template().fields)
        fields |= {key: recipe._name(fields[key]) for key in _CODE_KEYS if key in fields}
        return recipe

    @cached_property
    def code_files(self) -> dict[str, list[Path]]:
        files = dict(self.job.code_files) if self.job else {}
        named = (name for key in _CODE_KEYS if (name := self.fields.get(key)) and name not in self.given)
        return files | {name: [file_of(name, self.folder)] for name in named}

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
            cases = [RaceCase(variables=shared, value=plain(value), kind=kind_of(value, self.code)) for value in inputs]
        elif rows is not None:
            cases = self._cases(rows, shared)
        else:
            cases = [RaceCase(expected=shared.pop(EXPECTED, None), variables=shared)]
        if default_model and ("rubric" in fields or "scorer" not in fields):
            fields.setdefault("judge", default_model)
        with self.naming_file():
            return RacePlan.parse(fields | {"inputs": cases})

    def _cases(self, rows: Rows, shared: dict[str, str]) -> list[RaceCase]:
        job = self.job.template() if self.job else JobTemplate(fields={})
        own = JobTemplate(fields={"task": [self.fields.get("task"), self.fields.get("rubric")]})
        names = [name for name in dict.fromkeys(own.names + job.names) if name not in shared]
        table = table_of(rows, [*names, EXPECTED])
        for index, problem in table.problems.items():
            raise InputError(f"{table.place(index)}: {problem}")
        used = {table.find(name) for name in (*names, EXPECTED)}
        has_code = "thinker" in self.fields or (self.job and self.job._names)  # Code may read any column.
        others = [column for column in table.columns if has_code and column not in used]
        columns = Columns(table, [*names, *others], shared, job.defaults)
        cases = []
        for index in range(len(table.rows)):
            values = {name: _typed_cell(table, index, name, text) for name, text in columns.cells(index).items()}
            values.pop(EXPECTED, None)
            cases.append(RaceCase(variables=values | shared, expected=self._expected(table, index)))
        return cases

    def _expected(self, table: Table, index: int) -> Any:
        text = table.variables(table.rows[index], [EXPECTED])[EXPECTED] if table.find(EXPECTED) else ""
        if not text and "reference" not in self.fields:
            raise InputError(f"{table.place(index)}: give it an `{EXPECTED}` answer, or name a `reference` model")
        if not text:
            return None
        answers_are_text = "thinker" not in self.fields and not (self.job and "output" in self.job.fields)
        return text if answers_are_text else _typed_cell(table, index, EXPECTED, text)


def _typed_cell(table: Table, index: int, name: str, text: str) -> Any:
    """A number, list or object from JSON or a workbook keeps its type."""
    cell = table.rows[index].get(table.column(name))
    return text if isinstance(cell, str | None) else cell


def code_in(path: str | os.PathLike[str]) -> Code:
    """The code of a job file or a race file. Only in a race is `models` not a table."""
    is_race = not isinstance(read_toml(Path(path)).get("models", {}), dict)
    if is_race:
        return RaceRecipe.of(path).code
    recipe = Recipe.of(path)
    return replace(recipe.code, jobs={os.fspath(path): recipe.template()})
