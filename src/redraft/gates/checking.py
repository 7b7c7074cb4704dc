"""Each file is a row of a batch, in a run that only scores. A job has one such batch, which knows every text scored."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from redraft.batches.assigning import KnownRuns, assign_runs, load_previous
from redraft.batches.batching import options_of
from redraft.batches.following import OnProgress
from redraft.batches.reading import code_reads_variables
from redraft.batches.setup import BatchSetup, BatchState, describe, family_of
from redraft.batches.starting import carry_out
from redraft.client import records
from redraft.client.locks import locked
from redraft.client.session import get_session
from redraft.client.starting import new_id
from redraft.core.batch import CONCURRENCY
from redraft.core.batch.rows import content_of
from redraft.core.batch.table import BatchTable, TableRow
from redraft.core.drafts import parse_json, within_limit
from redraft.core.errors import InputError
from redraft.core.gate import CheckedFile, CheckedFiles, FileFault, checked
from redraft.core.names import CHECK_PREFIX
from redraft.core.template import JobTemplate
from redraft.core.usage import Usage
from redraft.gates.junit import junit as as_junit
from redraft.inputs.files import find_files
from redraft.inputs.recipe import JobFields, JobSource, Recipe
from redraft.runs.refining import default_model, prepare
from redraft.system.files import reason
from redraft.system.written import check_replaceable, is_sealed, write_sealed

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


async def check(
    job: JobSource | None,
    files: Paths,
    /,
    *,
    junit: str | os.PathLike[str] | None = None,
    force: bool = False,
    output: type | Mapping[str, Any] | None = None,
    variables: Mapping[str, object] | None = None,
    concurrency: int = CONCURRENCY,
    fresh: bool = False,
    task_queue: str | None = None,
    on_progress: OnProgress | None = None,
    **fields: Unpack[JobFields],
) -> CheckedFiles:
    """Score files by a job's checks and judge, and edit none. A text that the job has scored before costs nothing.

    Args:
        job: As for `refine`. `{{ name }}` is the file's path.
        files: Files, folders or globs.
        junit: A file for the results as JUnit XML.
        force: Replace a `junit` that redraft did not write.
        fresh: Score every file again.
    """
    recipe = _only_scoring(Recipe.of(job, output=output, **fields))
    recipe.outputs = [Path(junit)] if junit else []
    template = recipe.template(default_model(task_queue)).for_rows()
    template.fields["models"] = {key: template.fields["models"][key] for key in _judges(template)}
    shared = {name: str(value) for name, value in (variables or {}).items()}
    if "text" in template.names and "text" not in shared | template.defaults:
        raise InputError("`check` takes each file as the draft, so it has nothing for the job's {{ text }}")
    with recipe.naming_file():
        template.job({"name": "file"} | shared, "text")
    uses_name = "name" in template.names or code_reads_variables(recipe, task_queue)
    rows = await asyncio.to_thread(_rows, files, template, shared, uses_name)
    if junit:
        _check_junit(Path(junit), force)

    result = CheckedFiles(id="", title=recipe.file.name if recipe.file else "redraft", files=[], usage=Usage())
    state = None
    if any(row.key for row in rows):
        setup = _setup(recipe, template, rows, concurrency, task_queue)
        state = await _score(recipe, setup, fresh, on_progress)
        result.id, result.usage = setup.id, state.spent_now
    result.files = [_checked(row, state) for row in rows]
    if junit:
        write_sealed(Path(junit), as_junit(result), force)
    return result


def _only_scoring(recipe: Recipe) -> Recipe:
    """Without what only writing and editing need, so that a change to that costs nothing."""
    fields = recipe.fields
    for key in ("start", "review", "candidates", "fresh_after"):
        fields.pop(key, None)
    for key in fields.keys() & {"functions", "instructions", "params"}:
        if isinstance(fields[key], Mapping):
            fields[key] = {role: value for role, value in fields[key].items() if role not in ("writer", "editor")}
    recipe.fields = {"quotes": True} | fields | {"max_rounds": 0}
    return recipe


def _judges(template: JobTemplate) -> list[str]:
    """The keys of `[models]` that bear on a score."""
    has_criteria = template.fields.get("musts") or template.fields.get("qualities")
    return [key for key in template.fields["models"] if has_criteria and key not in ("writer", "editor")]


def _rows(files: Paths, template: JobTemplate, shared: dict[str, str], uses_name: bool) -> list[TableRow]:
    found = [find_files(Path(path)) for path in ([files] if isinstance(files, str | os.PathLike) else files)]
    paths = {each.folder / name: partial(each.read, name) for each in found for name in each.names}
    if not paths:
        raise InputError("there is no file to check")
    rows = []
    for number, (path, read) in enumerate(paths.items(), 1):
        text, name = read(), path.as_posix()
        row = TableRow(line=number, cells={"name": name}, variables=({"name": name} if uses_name else {}) | shared)
        try:
            row.start = _draft_in(text, is_json="output" in template.fields)
            row.key = content_of(template.stored_job(row.variables, row.start))
        except ValueError as error:
            row.start, row.problem = None, str(error)
        rows.append(row)
    return rows


def _draft_in(text: str, *, is_json: bool) -> Any:
    """Raises a `ValueError` that says what is wrong with the file."""
    if not text.strip() or (is_json and text.strip() == "null"):
        raise ValueError("has no content")
    try:
        draft = parse_json(text) if is_json else text
    except ValueError as error:
        raise ValueError(f"is not JSON: {error}") from None
    return within_limit(draft)


def _check_junit(path: Path, force: bool) -> None:
    if path.suffix.lower() != ".xml":  # `--junit docs/*.md` must not replace a page.
        raise InputError(f"the JUnit file's name must end in .xml, which '{path}' does not")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write in {path.parent}: {reason(error)}") from None
    check_replaceable(path, force, is_sealed)


def _setup(
    recipe: Recipe, template: JobTemplate, rows: list[TableRow], concurrency: int, task_queue: str | None
) -> BatchSetup:
    """The ID comes from the job's content and not its path, since CI checks a project out anywhere."""
    first = next(template.job(row.variables, row.start) for row in rows if row.key)
    if first.pass_mark is None:
        raise InputError("the job has no bar, so no file can pass: give it one")
    about = describe("", template, first, ["name"], recipe.file.name if recipe.file else "files")
    about.is_folder = True
    standard = family_of(about, task_queue or recipe.code_digest)
    # An edit to a function that was passed as an object cannot be seen.
    about.id = CHECK_PREFIX + (new_id("objects") if recipe.given else standard[:10])
    table = BatchTable(about=about, rows=rows)
    return BatchSetup(about.id, template, table, options_of(concurrency, None), task_queue, None, recipe.context)


async def _score(recipe: Recipe, setup: BatchSetup, fresh: bool, on_progress: OnProgress | None) -> BatchState:
    code = await prepare(recipe, setup.first_job, setup.task_queue)
    session = await get_session()
    async with locked(setup.id, wait=True):  # A pre-commit hook runs several commands at once.
        records.reserve(setup.id, recipe.file)
        previous = await load_previous(session, setup.id)
        known = KnownRuns(previous.setup.table.runs_by_key if previous else {}, {})
        assign_runs(setup, known, previous, fresh=fresh)
        return await carry_out(session, setup, previous, code, on_progress=on_progress)


def _checked(row: TableRow, state: BatchState | None) -> CheckedFile:
    path = row.cells["name"]
    if row.problem or state is None:
        return CheckedFile(path=path, faults=[FileFault(rule="content", message=row.problem or "")])
    return checked(path, state.result_of(row), state.table.about.bar, state.halted)
