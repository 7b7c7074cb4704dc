"""What every command shares: progress on standard error, one-line errors, and a clean stop."""

import logging
import signal
import sys
import threading
from typing import Any, TextIO

import click

from redraft.core.errors import InputError, RedraftError

_CONTROL_CHARACTERS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)], "\ufffd")


def printable(text: str) -> str:
    """Models' and users' text with nothing that a terminal would obey."""
    return text.replace("\r\n", "\n").translate(_CONTROL_CHARACTERS)


def say(text: str = "", **style: Any) -> None:
    """A line of progress."""
    click.secho(printable(text), file=sys.stderr, **style)  # `err=True` would write past a progress bar's proxy.


class TerminatedError(KeyboardInterrupt):
    """SIGTERM."""


class DraftsOnly:
    """Stands in for standard output. Users' code runs on other threads, and what it prints goes to standard error."""

    def __init__(self, stdout: TextIO) -> None:
        self._stdout = stdout

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stdout if threading.current_thread() is threading.main_thread() else sys.stderr, name)


class Progress(logging.Handler):
    """Prints redraft's log, and remembers which run the command is working on."""

    run_id: str | None = None

    def emit(self, record: logging.LogRecord) -> None:
        self.run_id = getattr(record, "run_id", self.run_id)
        message = record.getMessage().removeprefix(f"{self.run_id}: ")
        say(message, fg="yellow" if record.levelno >= logging.WARNING else None, dim=record.levelno < logging.WARNING)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        progress, log = Progress(), logging.getLogger("redraft")
        log.handlers, log.propagate = [progress], False
        log.setLevel(logging.INFO)
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt as stop:
            is_terminated = isinstance(stop, TerminatedError)
            if progress.run_id:
                say(f"\nInterrupted. To carry on, repeat the command, or: redraft resume {progress.run_id}")
            if is_terminated:
                from redraft.client.session import close_sessions
                from redraft.system.threads import blocking

                blocking(close_sessions)(finish_calls=True)
            sys.exit(128 + (signal.SIGTERM if is_terminated else signal.SIGINT))
        except Exception as error:
            if not (isinstance(error, RedraftError) or type(error).__name__ == "RPCError"):
                raise
            say(
                f"Error: {error}" if isinstance(error, RedraftError) else f"Error: Temporal answered: {error}", fg="red"
            )
            sys.exit(2 if isinstance(error, InputError) else 1)


def terminate(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # A second one does not wait for the calls in flight.
    raise TerminatedError
