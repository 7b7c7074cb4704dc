"""We replace only a file that we wrote and that nobody has changed since."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from redraft.core.errors import InputError, RedraftError
from redraft.system.files import reason, replacing
from redraft.system.folders import home

Content = Iterable[str | bytes]
Recognise = Callable[[Path], bool]
"""Tells from its content alone that a file is ours and unchanged, since our records are only a cache."""

_SEAL = "<!-- redraft sha256:{} -->\n"

_forced: dict[Path, str | None] = {}
"""What each file held when replacing it was forced. The permission does not cover later changes."""


class ChangedFileError(RedraftError):
    """The file to be replaced holds somebody else's work."""


def check_replaceable(path: Path, force: bool = False, recognise: Recognise | None = None) -> None:
    """Raise an `InputError` if `write_file` would refuse. Call it before the work that the file is to hold."""
    if force:
        _forced[path.resolve()] = _digest(path)
    elif not is_ours(path, recognise):
        raise InputError(
            f"{path} was not written by redraft, or has been changed since: choose another name, "
            "or replace it with --force"
        )


def write_file(path: Path, parts: Content, force: bool = False, recognise: Recognise | None = None) -> None:
    """Write all of the file or none of it. Raises `ChangedFileError` or `OSError`."""
    content = hashlib.sha256()
    with replacing(path) as file:
        for data in map(encoded, parts):
            file.write(data)
            content.update(data)
        # Looked at last, since writing can take a while.
        old, new = _digest(path), content.hexdigest()
        is_forced = force and _forced.pop(path.resolve(), old) == old
        if not (is_forced or old == new or is_ours(path, recognise)):
            raise ChangedFileError(f"{path} was changed in the meantime, so it is left as it is")
        _remember(new)  # Before the file is in place, so that a crash leaves neither version unknown.


def holds(path: Path, parts: Content) -> bool:
    """Whether the file is exactly these parts."""
    with path.open("rb") as file:
        return all(file.read(len(data)) == data for data in map(encoded, parts)) and not file.read(1)


def sealed(page: str) -> list[str]:
    """An HTML or XML page, and a comment with its digest for `is_sealed`."""
    return [page, _SEAL.format(hashlib.sha256(encoded(page)).hexdigest())]


def write_sealed(path: Path, page: str, force: bool) -> None:
    try:
        write_file(path, sealed(page), force, is_sealed)
    except OSError as error:
        raise InputError(f"cannot write {path}: {reason(error)}") from None


def is_sealed(path: Path) -> bool:
    page = path.read_bytes().rpartition(_SEAL.partition("{}")[0].encode())[0]
    return holds(path, sealed(page.decode(errors="replace")))


def is_ours(path: Path, recognise: Recognise | None = None) -> bool:
    digest = _digest(path)
    if digest is None:
        return not path.exists()
    if path.stat().st_size == 0:  # As `mktemp` leaves it: there is nothing to lose.
        return True
    with suppress(OSError):
        if _record(digest).exists():
            return True
    if recognise and recognise(path):
        _remember(digest)
        return True
    return False


def _digest(path: Path) -> str | None:
    """None where there is no ordinary file."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}, to see whether it may be replaced: {reason(error)}") from None


def _record(digest: str) -> Path:
    """An empty file, whose name says that we wrote this content. It names no path, since folders get renamed."""
    return home() / "written" / digest


def _remember(digest: str) -> None:
    with suppress(OSError):  # A full cache must not cost the user the file.
        record = _record(digest)
        record.parent.mkdir(exist_ok=True)
        record.touch()


def encoded(part: str | bytes) -> bytes:
    return part.encode(errors="replace") if isinstance(part, str) else part
