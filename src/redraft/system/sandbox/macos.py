"""macOS's sandbox, Seatbelt."""

from pathlib import Path

from redraft.system.sandbox.request import Request

SANDBOX_EXEC = "/usr/bin/sandbox-exec"

# The sysctls are named, because kern.procargs2 holds the environment of other processes.
_PROFILE = """
(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw." "machdep.cpu." "kern.os")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.maxfilesperproc" "kern.usrstack64" "kern.version"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow ipc-posix-sem)
(allow file-read-metadata)
(allow file-read* (literal "/" "/dev/random" "/dev/urandom" "/dev/zero"))
(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))
(allow file-read* file-write* file-map-executable (subpath (param "SCRATCH")))
"""


def seatbelt(request: Request, scratch: Path) -> list[str]:
    """The words to put before a command. Paths are passed as parameters, so that they need no quoting."""
    rules, words = [_PROFILE], [request.tool, "-D", f"SCRATCH={scratch}"]
    paths = [("subpath", path) for path in request.readable] + [("literal", path) for path in request.listable]
    for number, (extent, path) in enumerate(paths):
        rules.append(f'(allow file-read* file-map-executable ({extent} (param "PATH_{number}")))')
        words += ["-D", f"PATH_{number}={path}"]
    return [*words, "-p", "\n".join(rules), "--"]
