"""Runs in the sandbox: tests solution.py against the JSON file that is named, and prints a line for each fix."""

import io
import json
import resource
import signal
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

CPU_SECONDS = 5  # Not by the clock, since the model may have the cores.
MEMORY_BYTES = 2**30
LINE_CHARS = 200  # Only the end of a long output is reported.


def give_up(*_: object) -> None:
    raise TimeoutError("it takes too long")


def attempt(run: Any, source: str, names: dict[str, Any]) -> Any:
    """What `exec` or `eval` gives, or what it raises."""
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        with redirect_stdout(io.StringIO()):
            return run(source, names)
    except BaseException as error:  # Even an exit with status 0.
        return error
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def describe(error: BaseException) -> str:
    """A line number would mislead, since other code comes before the draft."""
    said = f"{error.msg}, in `{(error.text or '').strip()}`" if isinstance(error, SyntaxError) else error
    return f"{type(error).__name__}: {said}"


def fixes(before: str, after: str, examples: list[tuple[str, str]]) -> list[str]:
    names: dict[str, Any] = {"__name__": "solution"}
    draft = Path("solution.py").read_text(encoding="utf-8")
    broken = attempt(exec, "\n".join([before, draft, after]), names)
    found = []
    for call, wanted in examples:
        got = broken or attempt(eval, call, names)
        if isinstance(got, BaseException):
            culprit = "Loading the file" if broken else "It"
            found.append(f"Make {call} return {wanted}. {culprit} raises {describe(got)}")
        elif got != eval(wanted):
            found.append(f"Make {call} return {wanted}, not {got!r}.")
    return found


signal.signal(signal.SIGPROF, give_up)
resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
found = fixes(**json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))
for fix in found:
    print("FIX", " ".join(fix.splitlines())[:LINE_CHARS])
sys.exit(bool(found))
