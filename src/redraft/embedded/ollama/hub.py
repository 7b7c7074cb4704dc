"""Files from Hugging Face. Its own client starts an interrupted file again, so downloads are kept and resumed here."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import Any

import huggingface_hub
from huggingface_hub import errors
from huggingface_hub.file_download import http_get
from huggingface_hub.utils._headers import build_hf_headers

from redraft.core.errors import InputError, RedraftError
from redraft.embedded.ollama.progress import Advance, showing_progress


@dataclass(frozen=True)
class File:
    name: str
    size: int
    sha256: str | None  # Known for large files.


@dataclass(frozen=True)
class Repository:
    name: str
    commit: str
    files: list[File]
    model_type: str | None
    weight_count: int | None


def look_up(repo: str, revision: str | None) -> Repository:
    with _explaining(repo):
        info = huggingface_hub.model_info(repo, revision=revision)
        tree = huggingface_hub.list_repo_tree(repo, revision=info.sha, recursive=True)
        files = [entry for entry in tree if isinstance(entry, huggingface_hub.RepoFile)]
    return Repository(
        name=repo,
        commit=info.sha or "main",
        files=[File(file.path, file.size, file.lfs.sha256 if file.lfs else None) for file in files],
        model_type=(info.config or {}).get("model_type"),
        weight_count=info.safetensors.total if info.safetensors else None,
    )


@dataclass(frozen=True)
class Download:
    """Files to have on this computer: in the user's Hugging Face cache if they are there, or else under `folder`."""

    repository: Repository
    files: list[File]
    folder: Path

    def bytes_left(self) -> int:
        return sum(file.size - _size(self._partial(file)) for file in self._missing())

    def finish(self) -> dict[str, Path]:
        """Each file's path, by its name."""
        if missing := self._missing():
            total = sum(file.size for file in missing)
            done = total - self.bytes_left()
            with _explaining(self.repository.name), showing_progress("Downloading", total, done) as advance:
                for file in missing:
                    self._fetch(file, advance)
        return {file.name: self._path(file) for file in self.files}

    def _missing(self) -> list[File]:
        return [file for file in self.files if not self._path(file).exists()]

    def _path(self, file: File) -> Path:
        repository = self.repository
        cached = huggingface_hub.try_to_load_from_cache(repository.name, file.name, revision=repository.commit)
        if isinstance(cached, str) and _size(Path(cached)) == file.size:
            return Path(cached)
        return self.folder / repository.commit / PurePosixPath(file.name).name

    def _partial(self, file: File) -> Path:
        return Path(f"{self._path(file)}.part")

    def _fetch(self, file: File, advance: Advance) -> None:
        url = huggingface_hub.hf_hub_url(self.repository.name, file.name, revision=self.repository.commit)
        partial = self._partial(file)
        partial.parent.mkdir(parents=True, exist_ok=True)
        bar: Any = lambda **_: nullcontext(SimpleNamespace(update=advance))  # noqa: E731 (as much of tqdm as is used)
        with partial.open("ab") as out:
            headers = build_hf_headers()
            http_get(url, out, resume_size=out.tell(), expected_size=file.size, headers=headers, tqdm_class=bar)
        if file.sha256 and file.sha256 != _sha256(partial):
            partial.unlink()
            raise OSError(f"{file.name} arrived damaged")
        partial.rename(self._path(file))


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _explaining(repo: str) -> Iterator[None]:
    try:
        yield
    except errors.GatedRepoError as error:
        raise InputError(f"{repo} is gated. Accept its terms on Hugging Face, then set HF_TOKEN.") from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        message = f"Hugging Face has no model {repo}. Check the name; if it is private, set HF_TOKEN."
        raise InputError(message) from error
    except Exception as error:  # The hub passes on the errors of its transports, which share no base.
        raise RedraftError(
            f"Could not download {repo} from Hugging Face: {error}\n"
            "Check the network and disk space. The next try carries on from here."
        ) from error
