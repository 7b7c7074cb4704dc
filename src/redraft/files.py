"""Reading the text files that people save."""

import re
from pathlib import Path

from redraft.core.errors import InputError

# What editors and spreadsheets write by default. With every encoding allowed, short files are often misread.
ENCODINGS = (
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "cp1252",
    "cp1251",
    "cp932",
    "gb18030",
    "cp949",
)


def read_text(path: Path, max_bytes: int) -> str:
    """A file's text, with its line ends as they are."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {(error.strerror or str(error)).lower()}") from None
    if len(data) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes // 1024:,} KB")
    import chardet

    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    try:
        return data.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text in a known encoding: save it as UTF-8") from None


def unfenced(text: str) -> str:
    """Without the Markdown fence that comes along from a chat or a manual. Lines keep their numbers."""
    opening, body = re.match(r"(\s*)```\w*(?=[\r\n])", text), text.rstrip()
    return opening[1] + body[opening.end() : -3] if opening and body.endswith("```") else text
