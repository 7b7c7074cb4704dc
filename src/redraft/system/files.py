"""Reading the text files that people save, and writing ours."""

import logging
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from redraft.core.errors import InputError

log = logging.getLogger("redraft")

_NON_ASCII_WORD = re.compile(r"\w{0,20}[^\x00-\x7f]\w{0,20}")


def read_text(path: Path, max_bytes: int) -> str:
    """A file's text, with its line ends as they are. The path `-` is standard input."""
    try:
        with nullcontext(sys.stdin.buffer) if path == Path("-") else path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {reason(error)}") from None
    if len(data) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes // 1024:,} KB")
    if data.isascii() and b"\0" not in data:  # The same in every encoding, and chardet is slow to load.
        return data.decode()
    encoding = _likeliest_encoding(data)
    if encoding is None:
        raise InputError(f"{path} is not a text file")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text in a known encoding: save it as UTF-8") from None
    if not encoding.lower().startswith("utf"):
        # Such a file does not say what it is in, and only its reader can tell whether the words came out right.
        words = " ".join(word[0] for word in islice(_NON_ASCII_WORD.finditer(text), 5))
        log.warning("%s is not UTF-8, so it is read as %s. If '%s' is wrong, save it as UTF-8.", path, encoding, words)
    return text


def _likeliest_encoding(data: bytes) -> str | None:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    guesses = chardet.detect_all(
        data, ignore_threshold=True, encoding_era=era, max_bytes=len(data), prefer_superset=True
    )
    # A few accents fit many encodings about equally well, and this one is by far the most common.
    best = max(guesses, key=lambda guess: guess["confidence"] * (2 if guess["encoding"] == "Windows-1252" else 1))
    return best["encoding"]


def unfenced(text: str) -> str:
    """Without the Markdown fence that comes along from a chat or a manual. Lines keep their numbers."""
    opening, body = re.match(r"(\s*)```\w*(?=[\r\n])", text), text.rstrip()
    return opening[1] + body[opening.end() : -3] if opening and body.endswith("```") else text


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, with its permissions, only once it has been written whole."""
    target = path.resolve()
    partial = target.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        with suppress(OSError):
            partial.unlink()


def reason(error: OSError) -> str:
    """Such as "permission denied"."""
    return (error.strerror or str(error)).lower()
