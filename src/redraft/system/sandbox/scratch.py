"""Filling the scratch folder that a command runs in."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from redraft.system.sandbox.request import DRAFT_PATH, HOME, ROOT_PATH, Request


class Scratch:
    def __init__(self, request: Request, top: Path) -> None:
        self.request = request
        self.top = top
        self.draft = top / request.draft_file
        self.folder = top / request.folder
        """Where the command runs."""
        # Tools would take their own caches and temporary files for a part of the project.
        self.home = top / HOME if request.project else self.folder

    def fill(self) -> None:
        for folder in (self.home, self.draft.parent, *(self.top / name for name in self.request.folders)):
            folder.mkdir(parents=True, exist_ok=True)
        for name, source in self.request.copies.items():
            self._copy(source, self.top / name)
        self.draft.unlink(missing_ok=True)  # A copy of the user's own file may be read-only.
        self.draft.write_bytes(self.request.draft.encode())
        # Links come last, so that nothing is written through one.
        for name, target in self.request.links.items():
            (self.top / name).parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                (self.top / name).symlink_to(self.top / target)
        if self.request.project:
            shutil.copy(Path(__file__).with_name("import_hook.py"), self.top / "sitecustomize.py")

    def arguments(self) -> list[str]:
        words = (word.replace(DRAFT_PATH, str(self.draft)) for word in self.request.argv)
        return [word.replace(ROOT_PATH, str(self.folder)) for word in words]

    def environment(self) -> dict[str, str]:
        env = self.request.env | dict.fromkeys(("HOME", "TMPDIR", "TEMP", "TMP", "USERPROFILE"), str(self.home))
        env["REDRAFT_DRAFT"] = str(self.draft)
        if self.request.project:
            env["PYTHONPATH"] = os.pathsep.join(map(str, [self.top, *self._import_roots()]))
            env |= {"REDRAFT_PROJECT": self.request.project, "REDRAFT_COPY": str(self.folder)}
        return env

    def _import_roots(self) -> list[Path]:
        """Where the project's packages may begin. They come before any installed version."""
        around = [folder for folder in self.draft.parents if folder.is_relative_to(self.folder)]
        packages = [folder for folder in around[:-1] if (folder / "__init__.py").exists()]
        above_packages = [package.parent for package in packages[-1:]]
        sources = [folder for folder in (*around, self.folder / "src") if folder.name == "src"]
        plain_sources = [folder for folder in sources if folder not in packages]
        return list(dict.fromkeys([*plain_sources, *above_packages, self.folder]))

    def _copy(self, source: str, copy: Path) -> None:
        if Path(source).is_dir():
            shutil.copytree(source, copy, dirs_exist_ok=True, ignore=self._left_out)
        else:
            with suppress(FileNotFoundError):  # It was another program's temporary file.
                shutil.copy(source, copy)

    def _left_out(self, folder: str, names: list[str]) -> set[str]:
        closed = {self.top, *map(Path, self.request.never_copied)}
        hidden = shutil.ignore_patterns(".*", "__pycache__")(folder, names)
        return hidden | {name for name in names if Path(folder, name).resolve() in closed}
