"""Where redraft keeps things on this computer."""

import os
import shutil
from pathlib import Path

import platformdirs

from redraft.core.errors import RedraftError

LEAST_FREE_BYTES = 8 * 1024 * 1024
"""With less than this, the embedded server's writes begin to fail."""


def home() -> Path:
    """The folder for the embedded server and for records. It holds drafts, so only its owner may read it."""
    folder = _home_path()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise RedraftError(f"cannot create {folder} (REDRAFT_HOME): {error.strerror}") from None
    return folder


def check_space() -> None:
    folder = _home_path()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if shutil.disk_usage(nearest).free < LEAST_FREE_BYTES:
        raise RedraftError(
            f"the disk that holds {folder} (REDRAFT_HOME) is full: free some space and try again"
        ) from None


def _home_path() -> Path:
    return Path(os.environ.get("REDRAFT_HOME") or platformdirs.user_data_dir("redraft")).expanduser().resolve()


def cache() -> Path:
    """The folder for downloads, which can be deleted at any time."""
    return platformdirs.user_cache_path("redraft", ensure_exists=True)
