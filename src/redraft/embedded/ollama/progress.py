"""Progress in bytes: a bar on a terminal, and elsewhere a line in the log now and then."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("redraft")

QUIET_SECONDS = 10

Advance = Callable[[int], None]


def in_units(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


@contextmanager
def showing_progress(title: str, total: int, done: int = 0) -> Iterator[Advance]:
    """Yields a function to call with each further number of bytes. It ends the work if Python is exiting."""
    has_a_bar = hasattr(sys.stderr, "rich_proxied_file")  # A batch's, which would draw over ours.
    show = _bar if sys.stderr.isatty() and not has_a_bar else _lines
    with show(title, total, done) as tell:

        def advance(size: int) -> None:
            # Ctrl-C reaches only the main thread, which would then wait minutes for this one.
            if getattr(threading, "_SHUTTING_DOWN", False):
                raise InterruptedError("the program is exiting")
            tell(size)

        yield advance


@contextmanager
def _bar(title: str, total: int, done: int) -> Iterator[Advance]:
    from rich import progress as rich
    from rich.console import Console

    columns = title, rich.BarColumn(), rich.DownloadColumn(), rich.TimeRemainingColumn()
    with rich.Progress(*columns, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=4) as bar:
        task = bar.add_task(title, total=total, completed=done)
        yield lambda size: bar.advance(task, size)


@contextmanager
def _lines(title: str, total: int, done: int) -> Iterator[Advance]:
    due = time.monotonic() + QUIET_SECONDS

    def advance(size: int) -> None:
        nonlocal done, due
        done += size
        if time.monotonic() >= due or done == total:
            due = time.monotonic() + QUIET_SECONDS
            log.info("%s: %s of %s", title, in_units(done), in_units(total))

    yield advance
