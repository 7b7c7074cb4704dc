"""Where programs keep the files that they need to run. Settings, which may hold tokens, lie elsewhere."""

import glob
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

# The parts of a prefix: /usr, a virtual environment, conda, Homebrew, a JDK, or a framework of macOS.
_PARTS = (
    *("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share", "pyvenv.cfg", "*-conda-*"),
    *("Cellar", "opt", "conf/security", "Python", "Python3", "Resources"),
)
_GO_PARTS = ("go.env", "VERSION", "pkg", "src")
_MANAGER_PARTS = ("bin", "shims", "libexec", "plugins", "pyenv.d", "version", "versions", "installs")
_PROJECT_PARTS = ("*.py", "*.so", "*.egg-info", "*/__init__.py", "*/*/__init__.py")
_MAX_LINKS = 40
# By the variable that moves it: a tool's folder in the user's home, and its parts that hold only downloads.
_DOWNLOADS = {
    "RUSTUP_HOME": (".rustup", ("toolchains", "settings.toml")),
    "CARGO_HOME": (".cargo", ("registry", "git/db", "git/checkouts")),
    "GOPATH": ("go", ("pkg/mod",)),
}


def parts_of(prefix: Path) -> list[Path]:
    if prefix in (Path("/"), Path.home(), Path.home() / ".local"):  # Their `share` and `opt` hold the user's data.
        return matching(prefix, ("bin", "sbin", "lib"))
    is_go = bool(matching(prefix, ("go.env",)))  # Go compiles its own library, from source.
    return matching(prefix, (*_PARTS, *_GO_PARTS) if is_go else _PARTS)


def beside(folder: Path) -> list[Path]:
    """What the programs in this folder need."""
    match folder.name:
        case "bin" | "sbin":
            return parts_of(folder.parent) + _base_of(folder.parent)
        case "shims":  # pyenv and its like
            return matching(folder.parent, _MANAGER_PARTS)
    return [parent for parent in folder.parents if parent.name == "node_modules"]


def launch_chain(program: Path, search_path: str) -> list[Path]:
    """The program, where its links lead, and the same for the interpreter that its first line names."""
    chain = links_from(program)
    if (name := interpreter_of(program)) and (interpreter := shutil.which(name, path=search_path)):
        chain += links_from(Path(interpreter))
    return chain


def links_from(path: Path) -> list[Path]:
    chain = [path]
    while chain[-1].is_symlink() and len(chain) < _MAX_LINKS:
        chain.append(Path(os.path.normpath(chain[-1].parent.resolve() / chain[-1].readlink())))
    return chain


def interpreter_of(program: Path) -> str | None:
    """The program that a script's `#!` line names."""
    first_line = _start_of(program, 512).partition("\n")[0]
    if not first_line.startswith("#!"):
        return None
    words = (word for word in first_line[2:].split() if not word.startswith("-") and "=" not in word)
    return next((word for word in words if Path(word).name != "env"), None)


def editable_code(lib: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder elsewhere that the Python packages under `lib` import from, and the code in it."""
    for folder in {folder for packages in lib.glob("python*/*-packages") for folder in _linked_folders(packages)}:
        if folder.name == "src":
            yield folder, [folder]
        else:  # It may be a whole project, with its data and its keys.
            found = matching(folder, _PROJECT_PARTS)
            code = [path.parent if path.name == "__init__.py" else path for path in found]
            yield folder, [path for path in code if not any(map(is_hidden, path.relative_to(folder).parts))]


def downloads_at_home() -> Iterator[tuple[Path, Path]]:
    """Rust's and Go's compilers and packages: where each is expected within a home folder, and where it is."""
    for variable, (usual, parts) in _DOWNLOADS.items():
        folder = Path(os.environ.get(variable) or Path.home() / usual).absolute()
        yield from ((usual / part.relative_to(folder), part) for part in matching(folder, parts))


def is_hidden(name: str) -> bool:
    return name.startswith(".")


def _linked_folders(packages: Path) -> Iterator[Path]:
    for file in packages.glob("*.pth"):
        lines = [line.strip() for line in _start_of(file).splitlines()]
        folders = [packages / line for line in lines if line and not line.startswith(("#", "import"))]
        yield from (Path(os.path.normpath(folder)) for folder in folders if os.path.isdir(folder))  # noqa: PTH112
    for file in packages.glob("*.dist-info/direct_url.json"):  # For installs that import through a hook.
        origin = json.loads(_start_of(file) or "{}")
        if origin.get("dir_info", {}).get("editable"):
            project = Path(url2pathname(urlsplit(origin["url"]).path))
            yield from filter(os.path.isdir, (project, project / "src"))


def _base_of(environment: Path) -> list[Path]:
    """The parts of the Python that a virtual environment was made from."""
    for line in _start_of(environment / "pyvenv.cfg").splitlines():
        key, _, value = line.partition("=")
        if key.strip() == "home":
            return parts_of(Path(value.strip()).parent)
    return []


def matching(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    names = [name for pattern in patterns for name in glob.glob(pattern, root_dir=folder)]  # noqa: PTH207 (never raises)
    return [folder / name for name in names]


def _start_of(file: Path, size: int = 1 << 20) -> str:
    try:
        with file.open("rb") as opened:
            return os.fsdecode(opened.read(size))
    except OSError:
        return ""
