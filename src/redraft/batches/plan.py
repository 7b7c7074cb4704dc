"""A job and its rows, checked and ready: all that can be known before anything starts."""

import inspect
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from redraft.activities.code import Code
from redraft.activities.functions import callable_of
from redraft.batches.ledger import row_prefix
from redraft.client.session import own_settings
from redraft.client.starting import code_for, fingerprint, new_id
from redraft.core.drafts import digest
from redraft.core.errors import InputError
from redraft.core.job import Job, Limits
from redraft.core.result import Result
from redraft.inputs.recipe import Recipe
from redraft.inputs.rows import Rows, Table, table_of
from redraft.inputs.rows.table import cell_text

log = logging.getLogger("redraft")

SHOWN_PROBLEMS = 10


@dataclass
class Plan:
    recipe: Recipe
    table: Table
    file: Path | None
    variables: dict[str, str]
    """The same for every row. They beat columns."""
    task_queue: str | None
    fingerprints: dict[int, str] = field(default_factory=dict)
    """Of each good row's job, by the row's index."""

    @classmethod
    def of(
        cls, recipe: Recipe, rows: Rows, variables: Mapping[str, object], limit: int | None, task_queue: str | None
    ) -> "Plan":
        """Bad rows are named here, and left out. What is wrong with all of them is an `InputError`."""
        file = Path(rows).resolve() if isinstance(rows, str | os.PathLike) else None
        table = table_of(rows, [name for name in recipe.variables if name not in variables], keep_bad=True)
        plan = cls(recipe, table, file, {name: str(value) for name, value in variables.items()}, task_queue)
        if not table.rows:
            raise InputError(f"{table.name} has no rows")
        if not plan.wanted and not plan._code_reads_variables:
            example = f"{{{{ {table.columns[0] if table.columns else 'name'} }}}}"
            raise InputError(f"the job uses no column, so all rows would be the same: put {example} or the like in it")
        for name in plan.wanted:
            table.column(name)
        del table.rows[limit or len(table.rows) :]
        plan._check_rows()
        return plan

    @cached_property
    def wanted(self) -> list[str]:
        return [name for name in self.recipe.variables if name not in self.variables]

    @cached_property
    def code(self) -> Code:
        return code_for(self.recipe, hosted=not self.task_queue)

    @cached_property
    def first(self) -> Job:
        return self.job(next(iter(self.fingerprints)))

    def values(self, index: int) -> dict[str, str]:
        row = self.table.rows[index]
        # Other columns stay out unless code asks for them, so that editing them changes no job.
        others = {name: cell_text(row.get(name)) for name in self.table.columns} if self._code_reads_variables else {}
        return others | self.table.variables(row, self.wanted) | self.variables

    def job(self, index: int) -> Job:
        return self.recipe.render(self.values(index), self._default_model)

    def strictest(self, budget: Limits) -> Job:
        """The first job under the batch's budget, which like any `usd` limit needs known prices."""
        return self.first.but(limits=budget) if budget.usd else self.first

    def is_finished(self, result: Result[Any] | None) -> bool:
        return result is not None and result.exit not in (None, "error") and not self.ran_out_of_allowance(result)

    def ran_out_of_allowance(self, result: Result[Any]) -> bool:
        """Whether the batch's budget ended the run, and not the job's own limits."""
        return result.exit == "budget" and not result.usage.exhausts(self.first.limits)

    def default_id(self, out: Path | None) -> str:
        """The same for the same files, so that repeating a command finds its batch."""
        anchor = self.file or out
        id = new_id(anchor.stem if anchor else "batch")
        if not anchor or self.recipe.given:  # An edit to a function that was passed as an object cannot be seen.
            return id
        return f"{id.rpartition('-')[0]}-{digest([str(self.recipe.file or self.recipe.fields), str(anchor)])[:10]}"

    def run_ids(self, batch_id: str, salt: str | None) -> dict[int, str]:
        """An ID comes from what the row asks for, and not from its place, which edits to the file would move."""
        code = digest([]) if self.task_queue else self.recipe.code_digest
        ids, copies = {}, Counter[str]()
        for index, job in self.fingerprints.items():
            copies[job] += 1
            ids[index] = row_prefix(batch_id) + digest([job, code, copies[job], salt])
        return ids

    def layout(self, ids: Mapping[int, str]) -> Iterator[tuple[int, dict[str, Any], str, str | None]]:
        for index, row in enumerate(self.table.rows):
            yield self.table.lines[index], row, ids.get(index, ""), None if index in ids else self._problem(index)

    def _check_rows(self) -> None:
        table, blanks = self.table, defaultdict[str, list[int]](list)
        for index, row in enumerate(table.rows):
            if index in table.problems:
                continue
            try:
                blank = [name for name, text in table.variables(row, self.wanted).items() if not text]
                if blank and blank == self.wanted:
                    raise InputError(f"it has nothing in {' or '.join(map(repr, self.wanted))}")
                self.fingerprints[index] = fingerprint(self.job(index))
                for name in blank:
                    blanks[name].append(index)
            except InputError as error:
                table.problems[index] = str(error)
        bad = [index for index in range(len(table.rows)) if index not in self.fingerprints]
        if not self.fingerprints:
            raise InputError(f"no row can be run. {self._problem(bad[0])}")
        if self.first.review:
            raise InputError("a batch cannot wait for a person at every row: take `review` out of the job")
        for index in bad[:SHOWN_PROBLEMS]:
            log.warning("Skipping %s", self._problem(index))
        if len(bad) > SHOWN_PROBLEMS:
            log.warning("Skipping %d more rows. The output names each one's error.", len(bad) - SHOWN_PROBLEMS)
        for name, (index, *others) in blanks.items():
            more = f", as in {len(others):,} more rows" * bool(others)
            log.warning("%s: '%s' is empty%s. It is filled in as nothing.", table.place(index), name, more)

    def _problem(self, index: int) -> str:
        return f"{self.table.place(index)}: {self.table.problems[index]}"

    @cached_property
    def _default_model(self) -> str | None:
        return own_settings().model if self.task_queue else own_settings().default_model

    @cached_property
    def _code_reads_variables(self) -> bool:
        if self.task_queue:  # The code is the worker's, so it may.
            return bool(self.recipe.fields["functions"] or self.recipe.fields["checks"].get("python"))
        for target in self.code.objects.values():
            with suppress(TypeError, ValueError):
                if "variables" in inspect.signature(callable_of(target)).parameters:
                    return True
        return False
