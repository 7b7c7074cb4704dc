"""Which of a table's columns fill which of a job's variables. Batches, calibrations and races all ask here."""

from collections.abc import Iterable, Mapping

from redraft.inputs.rows import Table


class Columns:
    """A value that is `shared` by all rows beats a column, and a column beats one of the job's `defaults`."""

    def __init__(
        self, table: Table, names: Iterable[str], shared: Mapping[str, object], defaults: Mapping[str, str]
    ) -> None:
        self._table = table
        self._defaults = defaults
        self.shared = {name: str(value) for name, value in shared.items()}
        self.used = [name for name in names if name not in shared and (name not in defaults or table.find(name))]
        """The variables that come from columns."""
        for name in self.used:
            table.column(name)

    def cells(self, index: int) -> dict[str, str]:
        """The row's own values. An empty cell gives way to a default."""
        texts = self._table.variables(self._table.rows[index], self.used)
        return {name: text or self._defaults.get(name, "") for name, text in texts.items()}

    def values(self, index: int) -> dict[str, str]:
        return self.cells(index) | self.shared
