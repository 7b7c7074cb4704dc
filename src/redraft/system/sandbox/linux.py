"""Linux's two sandboxes: namespaces through bubblewrap, and Landlock for where namespaces are refused."""

import ctypes
import errno
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

from redraft.system.sandbox.request import Request

# Before this version, which came with Linux 6.2, Landlock let a process truncate any file.
_LEAST_LANDLOCK = 3
_PR_SET_CHILD_SUBREAPER = 36
_CAPABILITY_VERSION_3 = 0x20080522

# The kernel's key rings hold credentials, and io_uring opens sockets where a filter cannot see it.
_ALWAYS_REFUSED = ("add_key", "keyctl", "request_key", "io_uring_setup")
# Without namespaces, these reach the network and other programs.
_SHARING = (
    "socket",
    "shmget",
    "shmat",
    "shmctl",
    "msgget",
    "msgsnd",
    "msgrcv",
    "msgctl",
    "semget",
    "semctl",
    "mq_open",
)
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_OWN_PROC = ("/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat")


def adopt_orphans() -> None:
    """Keep every descendant in this process's tree, even one that detaches itself."""
    _call_libc("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def bubblewrap(request: Request, scratch: Path, folder: Path, report: int) -> list[str]:
    """The words to put before a command. It gets an empty file system, and only the readable paths are added."""
    words = [request.tool, "--json-status-fd", str(report), "--die-with-parent", "--cap-drop", "ALL"]
    words += ["--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts"]
    words += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for path in request.readable:
        words += ["--ro-bind-try", path, path]
    if request.original:  # For a program that finds its way to the project itself.
        words += ["--ro-bind", str(scratch / request.draft_file), request.original]
    words += ["--bind", str(scratch), str(scratch), "--chdir", str(folder)]
    return [*words, "--remount-ro", "/proc", "--remount-ro", "/", "--"]


def beside_bubblewrap() -> Any:
    """A filter for the system calls that namespaces do not cover."""
    import pyseccomp  # type: ignore[import-untyped]

    calls = _refusing(*_ALWAYS_REFUSED)
    calls.add_rule(pyseccomp.ERRNO(errno.EPERM), "socket", pyseccomp.Arg(0, pyseccomp.EQ, socket.AF_VSOCK))
    return calls


def landlock(request: Request, scratch: Path) -> Callable[[], None]:
    """A function that confines the process that calls it, and all its children."""
    import pyseccomp
    from py_landlock import AccessFs, Landlock, get_abi_version

    if get_abi_version() < _LEAST_LANDLOCK:
        raise OSError("Landlock needs Linux 6.2 or later")
    calls = _refusing(*_ALWAYS_REFUSED, *_SHARING)
    for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):  # One of such a pair can send to any named socket.
        calls.add_rule(pyseccomp.ERRNO(errno.EPERM), "socketpair", pyseccomp.Arg(1, pyseccomp.MASKED_EQ, 0xF, kind))

    def confine() -> None:
        read = AccessFs.READ_FILE | AccessFs.EXECUTE
        rules = Landlock(strict=False)  # Also confines signals, from Linux 6.12.
        for path in filter(Path.exists, map(Path, [*request.readable, *_OWN_PROC])):
            rules.add_path_rule(path, access=(read | AccessFs.READ_DIR) if path.is_dir() else read)
        rules.add_path_rule(*request.listable, access=AccessFs.READ_DIR)
        rules.add_path_rule(*_DEVICES, access=AccessFs.READ_FILE | AccessFs.WRITE_FILE)
        rules.add_path_rule(scratch, access=~(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK))
        rules.apply()
        _drop_capabilities()
        calls.load()

    return confine


def _refusing(*names: str) -> Any:
    import pyseccomp

    calls = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    for name in names:
        calls.add_rule(pyseccomp.ERRNO(errno.EPERM), name)
    return calls


def _drop_capabilities() -> None:
    """For a worker that runs as root. Landlock has set `no_new_privs`, so no program gets them back."""
    header, empty_sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    _call_libc("capset", header, empty_sets)


def _call_libc(name: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{name} failed")
