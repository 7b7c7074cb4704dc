"""Finds the programs that redraft needs, installing them from conda-forge on first use."""

import logging
import os
import re
import shutil
from contextlib import AbstractContextManager
from pathlib import Path

from redraft.core.errors import RedraftError
from redraft.system import folders

log = logging.getLogger("redraft")


def exclusive(path: Path) -> AbstractContextManager[object]:
    """A lock on `path` across threads and processes, released even if its holder is killed."""
    from filelock import FileLock

    return FileLock(f"{path}.lock")


def program(name: str, conda_spec: str) -> Path:
    """The program on PATH, or else redraft's own copy of it."""
    if found := shutil.which(name):
        return Path(found).absolute()
    prefix = folders.cache() / "programs" / re.sub(r"[^\w.]+", "-", conda_spec).strip("-.")
    with exclusive(prefix):
        if not prefix.exists():
            _install(name, conda_spec, prefix)
    places = os.pathsep.join(str(prefix / place) for place in ("bin", "Library/bin", "Scripts"))
    if found := shutil.which(name, path=places):
        return Path(found)
    raise RedraftError(f"{prefix} holds no `{name}` that can be run. Delete that folder, or put `{name}` on PATH.")


def _install(name: str, conda_spec: str, prefix: Path) -> None:
    import asyncio

    import rattler

    # The prefix appears only by a rename, so an interrupted install is never taken for a whole one.
    partial = prefix.with_name(f"{prefix.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)

    async def install() -> None:
        packages = await rattler.solve(["conda-forge"], [conda_spec], virtual_packages=rattler.VirtualPackage.detect())
        log.info("Installing %s from conda-forge, once (%.0f MB)", name, sum(p.size or 0 for p in packages) / 1e6)
        await rattler.install(packages, partial, alternative_target_prefix=prefix, show_progress=False)

    try:
        asyncio.run(install())
    except Exception as error:  # Rattler's exceptions share no narrower base.
        raise RedraftError(
            f"Could not install `{name}` from conda-forge: {str(error).strip()}\n"
            f"Check the network and try again, or install `{name}` yourself and put it on PATH."
        ) from error
    partial.rename(prefix)
