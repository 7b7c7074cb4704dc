"""From a job and a file of rows to a batch's table: all that can be known before anything starts."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from redraft.activities.functions import takes
from redraft.batches.ledgers import Format1Code
from redraft.client.starting import new_id, slug
from redraft.core.batch.rows import content_of
from redraft.core.batch.table import TableRow
from redraft.core.drafts import digest
from redraft.core.errors import InputError
from redraft.core.job import Job
from redraft.inputs.columns import Columns
from redraft.inputs.recipe import Recipe
from redraft.inputs.rows import Rows, table_of
from redraft.inputs.rows.table import cell_text, fold
from redraft.runs.refining import default_model

log = logging.getLogger("redraft")

SHOWN_PROBLEMS = 10


class BatchInput:
    """A bad row is named, and the others run. What is wrong with all of them is an `InputError`."""

    def __init__(self, recipe: Recipe, rows: Rows, variables: Mapping[str, object], task_queue: str | None) -> None:
        self.recipe = recipe
        self.template = recipe.template(default_model(task_queue)).for_rows()
        # No row's run waits, which would hold up the others. Each finishes, and a person sees it afterwards.
        self.review = self.template.fields.get("review") is True
        if self.review:
            del self.template.fields["review"]
        self.file = Path(rows).resolve() if isinstance(rows, str | os.PathLike) else None
        self.table = table_of(rows, [name for name in self.template.names if name not in variables], keep_bad=True)
        self._task_queue = task_queue
        self._copies = Counter[str]()
        if not self.table.rows:
            raise InputError(f"{self.table.name} has no rows")
        if self.table.is_folder and self._edits_the_files:
            self.template.fields["start"] = "{{ text }}"
        self.columns = Columns(self.table, self.template.names, variables, self.template.defaults)
        if not self.columns.used and not self._code_reads_variables:
            example = "{{ " + next(iter(self.table.columns), "name") + " }}"
            raise InputError(f"the job uses no column, so all rows would be the same: put {example} or the like in it")

    def first_rows(self, limit: int | None) -> list[TableRow]:
        rows = [self._row(index) for index in range(len(self.table.rows))[:limit]]
        problems = [row.problem for row in rows if row.problem]
        if len(problems) == len(rows):
            raise InputError(f"no row can be run. {problems[0]}")
        for problem in problems[:SHOWN_PROBLEMS]:
            log.warning("Skipping %s", problem)
        if len(problems) > SHOWN_PROBLEMS:
            log.warning("Skipping %d more rows. The output names each one's error.", len(problems) - SHOWN_PROBLEMS)
        self._warn_of_blanks(rows)
        return rows

    def rows_after(self, limit: int) -> list[TableRow]:
        """Call this once, after `first_rows`."""
        return [self._row(index) for index in range(limit, len(self.table.rows))]

    def default_id(self, out: Path | None) -> str | None:
        """The same for the same files, so that repeating a command finds its batch. None if it could not."""
        anchor = self.file or out
        if not anchor or self.recipe.given:  # An edit to a function that was passed as an object cannot be seen.
            return None
        return f"{slug(anchor.stem)}-{digest([str(self.recipe.file or self.recipe.fields), str(anchor)])[:10]}"

    def new_id(self, out: Path | None) -> str:
        anchor = self.file or out
        return new_id(anchor.stem if anchor else "batch")

    @property
    def format_1_code(self) -> Format1Code:
        if self._task_queue:
            return Format1Code(digest([]))
        edited = max((helper.stat().st_mtime for helper in self.recipe.helpers), default=0)
        return Format1Code(self.recipe.format_1_code_digest, edited)

    def _row(self, index: int) -> TableRow:
        row = TableRow(line=self.table.lines[index])
        row.cells = self.table.rows[index]
        try:
            row.variables = self._variables(index)
            job = self.template.job(row.variables)
            row.key, row.task_digest = self._key(job), digest([job.task, job.start])[:8]
        except InputError as error:
            row.variables = {}
            row.problem = f"{self.table.place(index)}: {error}"
        return row

    def _variables(self, index: int) -> dict[str, str]:
        if problem := self.table.problems.get(index):
            raise InputError(problem)
        cells = self.columns.cells(index)
        if cells and not any(text.strip() for text in cells.values()):
            raise InputError(f"it has nothing in {' or '.join(map(repr, cells))}")
        others = {}
        if self._code_reads_variables:  # Else they stay out, so that editing them changes no job.
            others = {name: cell_text(self.table.rows[index].get(name)) for name in self.table.columns}
        return others | cells | self.columns.shared

    def _key(self, job: Job) -> str:
        """Duplicate rows are separate runs, so each counts its copies."""
        content = content_of(job)
        self._copies[content] += 1
        code = digest([]) if self._task_queue else self.recipe.code_digest
        return digest([content, code, self._copies[content]])

    def _warn_of_blanks(self, rows: list[TableRow]) -> None:
        blanks = defaultdict[str, list[int]](list)
        for index, row in enumerate(rows):
            for name in self.columns.used:
                if row.variables.get(name) == "":
                    blanks[name].append(index)
        for name, (index, *others) in blanks.items():
            more = f", as in {len(others):,} more rows" if others else ""
            log.warning("%s: '%s' is empty%s. It is filled in as nothing.", self.table.place(index), name, more)

    @property
    def _edits_the_files(self) -> bool:
        """A job that does nothing else with a file's text takes it as the draft to start from."""
        uses_text = "text" in map(fold, self.template.names)
        has_other_source = {"start", "output"} & self.template.fields.keys() or self.template.fields["functions"].get(
            "writer"
        )
        return not (uses_text or has_other_source or self.template.start is not None)

    @cached_property
    def _code_reads_variables(self) -> bool:
        return code_reads_variables(self.recipe, self._task_queue)


def code_reads_variables(recipe: Recipe, task_queue: str | None) -> bool:
    if task_queue:  # The code is the worker's, so it may.
        return bool(recipe.fields["functions"] or recipe.fields["checks"].get("python"))
    return any(takes(recipe.code, name, "variables") for name in recipe.code.objects)
