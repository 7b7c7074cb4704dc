"""A draft that is one file of a project: the copy that commands run on, and the files that count as their code."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from redraft.core.errors import InputError
from redraft.system.sandbox.installs import downloads_at_home
from redraft.system.sandbox.project import Project
from redraft.system.sandbox.readable import own_folders
from redraft.system.sandbox.request import HOME, ROOT_PATH, Request

_COPY = "copy"
_SOURCE = re.compile(
    r"""\.(?:pyi?|pyx|[cm]?[jt]sx?|vue|svelte|go|rs|c|cc|cpp|h|hpp|java|kt|scala|cs|swift|rb|php|exs?|lua|sh)$
    | ^(?:pyproject\.toml|setup\.cfg|(?:pytest|tox|mypy)\.ini|(?:pytest|ruff|Cargo)\.toml|(?:package|tsconfig)\.json)$
    | ^(?:go\.mod|Makefile)$""",
    re.VERBOSE,
)
_TEST_FOLDERS = {"test", "tests", "__tests__", "spec", "testdata"}
_USED_WITHOUT_IMPORT = re.compile(r"src|lib|conftest|tests?|test_.*|.*_tests?")
_IMPORT = re.compile(rb"\n[ \t]*+(?:from|import) (.*)")


def survey(folder: Path, words: Iterable[str], copy_files: Iterable[str]) -> Project:
    """The project in `folder`, with the files that a command's words and `copy_files` name."""
    project = Project(folder.resolve(), own_folders())
    for path in _paths(project, words):
        if str(path) not in project.folders:  # `pytest tests` does not ask for what git ignores there.
            project.add(path)
    for path in _paths(project, copy_files):
        project.add(path)
    return project


def draft_in(project: Project, draft_file: str) -> Path:
    """The file that the draft stands for, whichever links lead to it."""
    draft = (project.root / draft_file).resolve()
    if not draft.is_relative_to(project.root):
        raise InputError(f"checks.draft_file: {draft_file} is a link out of the project, to {draft}")
    if draft.is_dir():
        raise InputError(f"checks.draft_file: {draft_file} is a folder")
    return draft


def on_a_copy(request: Request, project: Project, in_place: Sequence[Path]) -> Request:
    """The request, run on a copy of the project. What it reads `in_place` is linked there, if the copy lacks it."""
    draft = draft_in(project, request.draft_file)
    copied = project.folders | project.files.keys()
    lent = project.lent | {str(path) for path in in_place if path.is_relative_to(project.root)}
    # The copy's top stands for the folder that holds all of these, so `../tests` leads to a copy too.
    top = os.path.commonpath([project.root.parent, *map(os.path.dirname, copied)])

    def name(path: str | Path) -> str:
        return _COPY + os.sep + str(path).removeprefix(top).lstrip(os.sep)

    def in_the_copy(word: str) -> str:
        """A script that ran from its own place would find the original beside it."""
        path = os.path.realpath(word) if PurePath(word).is_absolute() else ""
        return ROOT_PATH + os.sep + os.path.relpath(path, project.root) if path in copied else word

    downloads = {str(HOME / place): str(path) for place, path in downloads_at_home()}
    links = {name(link): name(to) for link, to in project.links.items()} | {name(path): path for path in lent}
    return replace(
        request,
        argv=list(map(in_the_copy, request.argv)),
        project=str(project.root),
        original=str(draft),
        folder=name(project.root),
        draft_file=name(draft),
        folders=[name(folder) for folder in project.folders | set(map(os.path.dirname, project.files))],
        copies={name(file): file for file in project.files},
        links=links | downloads,
        readable=[*set(map(os.path.dirname, project.lent)), *downloads.values()],
    )


def replaced_by(request: Request) -> list[Path]:
    """The file that the draft stands for, and its bytecode."""
    original = Path(request.original)
    return [original, original.with_name("__pycache__")] if request.original else []


def code_of(project: Project, draft_file: str, named: Iterable[str]) -> list[str]:
    """Its source, its tests and the `named` files. Not the draft's file, and not what runs have put there."""
    draft = str(draft_in(project, draft_file))
    asked_for = set(map(str, _paths(project, named)))
    # A redirect's file is empty while the command runs.
    places = {file: _place(file, project) for file, size in project.files.items() if size and file != draft}
    code = [file for file, place in places.items() if file in asked_for or _is_code(place)]

    in_use = _imported([draft, *code]) | {PurePath(draft_file).parts[0], *map(os.path.basename, asked_for)}
    return sorted(file for file in code if file in asked_for or not _is_stray(places[file], in_use))


def _paths(project: Project, names: Iterable[str]) -> list[Path]:
    return [Path(os.path.normpath(project.root / name)) for name in names if not PurePath(name).is_absolute()]


def _place(file: str, project: Project) -> list[str]:
    """Its folders within the project, and its name."""
    return file.removeprefix(f"{project.root}{os.sep}").split(os.sep)  # noqa: PTH206 (`Path` is slow for thousands)


def _is_code(place: list[str]) -> bool:
    return bool(_SOURCE.search(place[-1])) or not _TEST_FOLDERS.isdisjoint(place)


def _is_stray(place: list[str], in_use: set[str]) -> bool:
    """Whether it is Python that nothing runs, such as a draft that was saved as `fixed.py` or in `out/`."""
    *folders, name = place
    module = name.removesuffix(".py")
    is_imported = not in_use.isdisjoint(folders or [module])
    return name.endswith(".py") and not (is_imported or any(map(_USED_WITHOUT_IMPORT.fullmatch, [*folders, module])))


def _imported(files: Iterable[str]) -> set[str]:
    """Every name in their import statements."""
    modules = (Path(file) for file in files if file.endswith(".py"))
    texts = (b"\n" + module.read_bytes() for module in modules if module.exists())
    statements = b" ".join(statement for text in texts for statement in _IMPORT.findall(text))
    return set(re.findall(r"\w+", statements.decode(errors="replace")))
