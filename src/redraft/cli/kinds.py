"""How each kind of stored work shows in a terminal."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from redraft.cli import batch, calibrate, printing, race

if TYPE_CHECKING:
    from redraft.client.handle import Handle, Listener


class Display(NamedTuple):
    show: Callable[[Any, bool], None]
    """Prints the work as it stands, or as JSON."""
    listening: Callable[[], AbstractContextManager["Listener"]]
    """Prints its progress."""
    ended: Callable[[Any, bool], None]
    """Prints how it ended."""
    status: Callable[[Any], int]

    def finish(self, result: Any, as_json: bool) -> NoReturn:
        self.ended(result, as_json)
        raise SystemExit(self.status(result))


DISPLAYS = {
    "run": Display(
        printing.print_rounds, lambda: nullcontext(printing.print_round), printing.print_result, printing.status
    ),
    "batch": Display(batch.print_batch, batch.showing_progress, batch.print_ending, lambda result: result.status),
    "race": Display(race.print_race, lambda: nullcontext(race.print_run), race.print_race, race.status),
    "calibration": Display(calibrate.print_found, calibrate.showing_progress, calibrate.print_found, calibrate.status),
}


def open_stored(id: str) -> tuple["Handle[Any]", Display]:
    from redraft.stored.opening import open_handle
    from redraft.system.threads import blocking

    handle = blocking(open_handle)(id)
    return handle, DISPLAYS[handle.kind]
