"""A job as its author gave it, in a file or in Python: variables not yet filled, and code not yet just names."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypedDict

from pydantic import BaseModel

from redraft.activities.code import Code
from redraft.activities.commands import Command, files_in_place, needed_files
from redraft.activities.functions import callable_of
from redraft.activities.records import is_record
from redraft.activities.values import plain
from redraft.core.drafts import MAX_BYTES, clip, parse_json
from redraft.core.errors import InputError
from redraft.core.job import CODE_KEYS, Checks, Job, Models, within_context_limit
from redraft.core.schema import as_list
from redraft.core.template import JobTemplate
from redraft.inputs.context import read_context
from redraft.inputs.identity import files_digest, function_digests
from redraft.inputs.jobfile import read_schema, read_toml, with_referenced_files
from redraft.inputs.modules import file_of, load_object, with_helpers
from redraft.system.files import read_text

JobSource = Job | Mapping[str, Any] | str | os.PathLike[str]
"""A job, the same as plain data, or the path of a job file."""

ROLES = ("writer", "editor", "judge")


class JobFields(TypedDict, total=False):
    """The keys of a job as keywords, and shorthands for its tables."""

    task: str
    start: Any
    """A draft, or the `Path` of a file that holds one."""
    context: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Mapping[str, str]
    """Files or globs that every role may read, or texts by name."""
    musts: str | Sequence[str]
    qualities: str | Sequence[str | Mapping[str, Any]]
    checks: Mapping[str, Any] | Callable[..., Any] | Sequence[Callable[..., Any]]
    """The `[checks]` table, or just its Python checks."""
    scale: float
    bar: float
    max_rounds: int
    review: bool
    quotes: bool
    candidates: int
    fresh_after: int
    model: str
    """The writer and the editor, and the judge unless one is named."""
    writer: Any
    """A model's name, a function or an agent. So too `editor` and `judge`."""
    editor: Any
    judge: Any
    models: Mapping[str, Any]
    limits: Mapping[str, Any]
    instructions: Mapping[str, str]
    params: Mapping[str, Mapping[str, Any]]


@dataclass
class Recipe:
    fields: dict[str, Any]
    """The job as plain data."""
    file: Path | None = None
    given: dict[str, Any] = field(default_factory=dict)
    """The functions and types that were passed as objects, by the names that `fields` has for them."""
    start: Any = None
    """A starting draft that is data: it is never filled in."""
    added_context: Any = ()
    """From a keyword. It adds to the job's, and its paths start from the working folder."""
    outputs: list[Path] = field(default_factory=list)
    """What the command is to write, which is no part of the context."""

    @classmethod
    def of(cls, source: JobSource | None = None, /, **overrides: Any) -> Self:
        """Keywords beat the source. None means not given."""
        if isinstance(source, str | os.PathLike):
            if " " in str(source) and not os.path.exists(source) and not str(source).endswith(".toml"):  # noqa: PTH110
                raise InputError(f"there is no job file '{clip(str(source), 60)}'. A task goes in --task, or task=")
            recipe = cls(read_toml(Path(source)), Path(source).resolve())
        else:
            recipe = cls(dict(_as_data(source or {})))
        if isinstance(recipe.fields.get("models"), list):
            raise InputError("`models` is a list, as in a race: use `redraft race`, or make it a [models] table")
        file = overrides.pop("start") if isinstance(overrides.get("start"), os.PathLike) else None
        overrides = {key: value for key, value in overrides.items() if value is not None}
        recipe.added_context = overrides.pop("context", ())
        if is_record(start := overrides.get("start")):
            overrides.setdefault("output", type(start))
        if recipe.file and start is not None:
            recipe.start = plain(overrides.pop("start"))
            recipe.fields.pop("start", None)
        recipe._override(overrides)
        recipe._name_objects()
        if file:
            recipe._start_from(read_text(Path(file), MAX_BYTES))
        return recipe

    def _start_from(self, text: str) -> None:
        """Take a file's text as the starting draft."""
        if not text.strip():
            raise InputError("the file to start from is empty")
        try:
            self.start = parse_json(text) if "output" in self.fields else text
        except ValueError as error:
            raise InputError(
                f"this job's drafts are JSON values, and the file to start from is not JSON: {error}"
            ) from None
        self.fields.pop("start", None)

    @property
    def folder(self) -> Path:
        return self.file.parent if self.file else Path.cwd()

    @cached_property
    def context(self) -> dict[str, str]:
        changing = [*self.outputs, *([self.folder / self._checks.draft_file] if self._checks.command else [])]
        try:
            own = read_context(self.fields.get("context", ()), self.folder, changing)
            return dict(within_context_limit(own | read_context(self.added_context, Path.cwd(), changing)))
        except ValueError as error:
            raise InputError(f"context: {error}") from None

    def template(self, default_model: str | None = None) -> JobTemplate:
        fields = {key: value for key, value in self.fields.items() if key != "context"}
        if self.context:
            fields["context"] = self.context
        if default_model:
            named = {role: model for role, model in self._table("models").items() if model}
            fields["models"] = dict.fromkeys(ROLES, default_model) | named
        return JobTemplate(fields=fields, start=self.start)

    def render(self, values: Mapping[str, object] | None = None, default_model: str | None = None) -> Job:
        """The job. One written in Python is a template only if it has `values` or defaults."""
        is_template = values is not None or self.file is not None
        texts = {name: str(value) for name, value in (values or {}).items()} if is_template else None
        with self.naming_file():
            return self.template(default_model).job(texts)

    @contextmanager
    def naming_file(self) -> Iterator[None]:
        """Put the file's name before any complaint."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.file.name}: {error}" if self.file else str(error)) from None

    @cached_property
    def code(self) -> Code:
        """The job's code. Asking for it runs the Python files that the job names."""
        code = Code(dict(self.given))
        for name in self._names:
            self._load(code, name)
        code.commands = dict.fromkeys(self._checks.command, Command.of(self.folder, self._checks))
        return code

    @cached_property
    def code_files(self) -> dict[str, list[Path]]:
        """The files that each function, type and command names."""
        files = {name: [file_of(name, self.folder)] for name in self.code.objects if name not in self.given}
        for line, command in self.code.commands.items():
            files[line] = [command.folder / name for name in needed_files(line, command)]
        return files

    @cached_property
    def code_digest(self) -> str:
        """Changes when one of the job's code files does, or a helper that it imports."""
        return files_digest(file for name in self.code_files for file in self._sources(name))

    @cached_property
    def format_1_code_digest(self) -> str:
        """What records and ledgers of format 1 hold, which left the helpers out."""
        return files_digest(file for files in self.code_files.values() for file in files)

    @cached_property
    def code_digests(self) -> dict[str, str]:
        """For each piece of code, so that a change can be named."""
        digests = {name: files_digest(self._sources(name)) for name in self.code_files}
        for name, target in self.given.items():
            digests |= function_digests(name, target)
        return digests

    @property
    def helpers(self) -> set[Path]:
        """The files that the job does not name, but that its code imports."""
        named = {file for files in self.code_files.values() for file in files}
        return {file for name in self.code_files for file in self._sources(name)} - named

    def _sources(self, name: str) -> Iterable[Path]:
        files = self.code_files[name]
        if command := self.code.commands.get(name):
            return [*files, *files_in_place(name, command)]
        return with_helpers(files[0])

    @cached_property
    def _checks(self) -> Checks:
        """The checks that name code, which variables never reach."""
        return Checks.parse({key: value for key, value in self._table("checks").items() if key in CODE_KEYS})

    @cached_property
    def _names(self) -> list[str]:
        names = [*self._table("functions").values(), self.fields.get("output")]
        return [name for name in names if isinstance(name, str)] + [check.function for check in self._checks.python]

    def _load(self, code: Code, name: str) -> None:
        if name not in code.objects:
            code.objects[name] = load_object(name, self.folder)
        if name != self.fields.get("output") and callable_of(code.objects[name]) is None:
            raise InputError(f"'{name}' is not a function or an agent")

    def _table(self, key: str) -> dict[str, Any]:
        table = _as_data(self.fields.get(key, {}))
        if not isinstance(table, Mapping):
            raise InputError(f"{key} should be a table of keys and values, under [{key}]")
        return dict(table)

    def _override(self, overrides: dict[str, Any]) -> None:
        model, roles = overrides.pop("model", None), {role: overrides.pop(role, None) for role in ROLES}
        if "checks" in overrides and not isinstance(overrides["checks"], Mapping | Checks):
            overrides["checks"] = {"python": overrides["checks"]}
        for key in {"musts", "qualities"} & overrides.keys() & self.fields.keys():  # Never drop a requirement.
            overrides[key] = [*as_list(self.fields[key]), *as_list(overrides[key])]
        for key, value in overrides.items():
            is_table = key not in ("start", "output") and isinstance(_as_data(value), Mapping)
            self.fields[key] = self._table(key) | dict(_as_data(value)) if is_table else value
        models, functions = self._table("models"), self._table("functions")
        if model:
            models |= {"writer": model, "editor": model, "judge": models.get("judge") or model}
        for role, choice in roles.items():
            if isinstance(choice, str | list | tuple):
                models |= Models.parse({role: choice}).model_dump(exclude_unset=True)
                functions.pop(role, None)
            elif choice is not None:
                functions[role] = choice
        self.fields |= {"models": models, "functions": functions}

    def _name_objects(self) -> None:
        """Swap each object for a name, since a workflow's input is data."""
        fields, checks = self.fields, self._table("checks")
        fields["functions"] = {role: self._name(function) for role, function in self._table("functions").items()}
        if "python" in checks:
            checks["python"] = [
                {**entry, "function": self._name(entry.get("function"))}
                if isinstance(entry, Mapping)
                else self._name(entry)
                for entry in as_list(checks["python"])
            ]
        if isinstance(checks.get("json_schema"), str):
            checks["json_schema"] = read_schema(checks["json_schema"], self.folder)
        elif isinstance(checks.get("json_schema"), dict):
            checks["json_schema"] = with_referenced_files(checks["json_schema"], self.folder)
        if isinstance(output := fields.get("output"), str) and output.rstrip().lower().endswith((".json", "}")):
            fields["output"] = read_schema(output, self.folder)
        elif isinstance(output, dict):
            fields["output"] = with_referenced_files(output, self.folder)
        elif isinstance(output, BaseModel):
            raise InputError(f"`output` takes a type, such as {type(output).__name__}. A first draft goes in `start`")
        elif output is not None and not isinstance(output, Mapping):
            fields["output"] = self._name(output)
        if "start" in fields:
            fields["start"] = plain(fields["start"])
        fields["checks"] = checks

    def _name(self, target: Any) -> Any:
        if target is None or isinstance(target, str | int | float):
            return target
        name = stem = getattr(target, "__name__", type(target).__name__)
        while self.given.setdefault(name, target) is not target:
            name = f"{stem}#{len(self.given) + 1}"
        return name


def split_code(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords that only pass functions and types, and the rest."""
    code, rest = {}, {}
    for key, value in keywords.items():
        is_function_in_role = key in ROLES and not isinstance(value, str | list | tuple)
        is_function_check = key == "checks" and (not isinstance(value, Mapping) or set(value) == {"python"})
        if key == "output" or is_function_in_role or is_function_check:
            code[key] = value
        else:
            rest[key] = value
    return code, rest


def only_code(keywords: Mapping[str, Any], call: str) -> dict[str, Any]:
    """The keywords of a call that takes stored work's functions and types again, and changes nothing."""
    code, rest = split_code(keywords)
    if rest:
        raise InputError(f"`{call}` takes only functions and types that were passed as objects, and not `{min(rest)}`")
    return code


def _as_data(value: Any) -> Any:
    return value.model_dump(exclude_unset=True) if isinstance(value, BaseModel) else value
