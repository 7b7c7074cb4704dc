"""Where redraft keeps things on this computer."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    """The folder for runs and records. It holds drafts, so only its owner may read it."""
    folder = Path(os.environ.get("REDRAFT_HOME") or platformdirs.user_data_dir("redraft")).expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def cache() -> Path:
    """The folder for downloads, which can be deleted at any time."""
    return platformdirs.user_cache_path("redraft", ensure_exists=True)
