"""What a worker asks of a supervisor, and what it hears back. Both travel as JSON."""

from dataclasses import dataclass, field
from typing import Literal

Mechanism = Literal["bubblewrap", "landlock", "seatbelt"]

HOME = "home"
"""Within the scratch folder, for a command that runs on a project."""
DRAFT_PATH = "{draft}"
ROOT_PATH = "\0root"
"""Stands for the folder that the command runs in. No word of the user's can hold it."""


@dataclass(frozen=True)
class Request:
    argv: list[str]
    env: dict[str, str]
    seconds: float
    draft: str = ""
    draft_file: str = "draft.txt"
    """Within the scratch folder, as are `folder`, `folders` and the keys of `copies` and `links`."""
    folder: str = "."
    """Where the command runs."""
    folders: list[str] = field(default_factory=list)
    copies: dict[str, str] = field(default_factory=dict)
    """The source of each."""
    links: dict[str, str] = field(default_factory=dict)
    """Where each leads: within the scratch folder, or to a full path."""
    project: str = ""
    """The project that `folder` is a copy of, if any."""
    original: str = ""
    """The project's file that the draft stands for."""
    never_copied: list[str] = field(default_factory=list)
    mechanism: Mechanism | None = None
    tool: str = ""
    """The mechanism's program, if it has one."""
    readable: list[str] = field(default_factory=list)
    listable: list[str] = field(default_factory=list)
    """Folders of which only some entries are readable."""


@dataclass(frozen=True)
class Ending:
    status: int | None
    """None if time ran out."""
    output: str
    """The last of it."""
    started: bool = True
    whole_output: str = ""
    """Of several megabytes or more, the beginning and the end."""
