"""A model's first use: from a repository on Hugging Face to a model in Ollama's store."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path

import gguf

from redraft.core.errors import InputError, RedraftError
from redraft.embedded.ollama import chat_formats, convert, hub, server
from redraft.embedded.ollama.choosing import choose_files
from redraft.embedded.ollama.names import Model
from redraft.embedded.ollama.progress import in_units
from redraft.system import folders

log = logging.getLogger("redraft")

OLLAMA_QUANTIZATIONS = ("Q8_0", "Q4_K_M", "Q4_K_S")  # The first is the default.
BYTES_PER_WEIGHT = {"Q4_0": 0.6, "Q4_K_S": 0.6, "Q4_K_M": 0.62, "Q8_0": 1.06}


def prepare(model: Model, scratch: Path) -> Model:
    """Returns the model as Ollama now has it. Whatever it writes under `scratch` is then needless."""
    repository = hub.look_up(model.repo, model.revision or None)
    download = hub.Download(repository, choose_files(repository, model.quantization), scratch)
    if download.files[0].name.endswith(".gguf"):
        _from_gguf(model, download)
    elif repository.model_type in convert.ARCHITECTURES:
        model = model.converted
        _by_converting(model, download)
    else:
        _by_importing(model, download)
    if not server.has_template(model.served):
        log.warning("Neither redraft nor Ollama knows the chat format of %s, so it may answer badly", model.repo)
    return model


def _from_gguf(model: Model, download: hub.Download) -> None:
    (file,) = download.files
    path = _fetch(download, f"{model.repo}/{file.name}", stays=file.size, room=0)[file.name]
    with _explaining(download):
        jinja = gguf.GGUFReader(path).get_field(gguf.Keys.Tokenizer.CHAT_TEMPLATE)
        chat = chat_formats.recognize(jinja.contents()) if jinja else None
        server.create(model.served, {"model.gguf": path}, chat=chat)


def _by_converting(model: Model, download: hub.Download) -> None:
    size = _quantized_size(download, model.quantization, convert.QUANTIZATIONS)
    target = download.folder / "converted.gguf"
    target.unlink(missing_ok=True)  # It may be half written, or linked to Ollama's store.
    files = _fetch(download, f"{model.repo} ({model.quantization})", stays=size, room=size)
    with _explaining(download):
        download.folder.mkdir(parents=True, exist_ok=True)
        chat = convert.convert(files, model.quantization, target)
        server.create(model.served, {"model.gguf": target}, chat=chat)


def _by_importing(model: Model, download: hub.Download) -> None:
    quantization = model.quantization or OLLAMA_QUANTIZATIONS[0]
    size = _quantized_size(download, quantization, OLLAMA_QUANTIZATIONS)
    wide_copy = sum(file.size for file in download.files)
    files = _fetch(download, f"{model.repo} ({quantization})", stays=size, room=size + wide_copy)
    log.info("Ollama is importing it (a minute or so)")
    with _explaining(download):
        server.create(model.served, files, quantize=quantization)


def _quantized_size(download: hub.Download, quantization: str, possible: Sequence[str]) -> float:
    repository = download.repository
    if quantization not in possible:
        raise InputError(f"{repository.name} cannot be made {quantization}. Choose from {', '.join(possible)}.")
    count = repository.weight_count or sum(file.size for file in download.files) / 2  # Most are published in 16 bits.
    return count * BYTES_PER_WEIGHT[quantization]


def _fetch(download: hub.Download, title: str, *, stays: float, room: float) -> dict[str, Path]:
    """Say the sizes, and download. `room` is the disk space that is needed besides the download's."""
    left = download.bytes_left()
    if shutil.disk_usage(folders.cache()).free < left + room:
        raise RedraftError(f"Preparing {title} needs {in_units(left + room)} free in {folders.cache()}. Make room.")
    to_download = in_units(left) if left else "nothing"
    log.info("Preparing %s, once: %s to download, and about %s stays on disk", title, to_download, in_units(stays))
    return download.finish()


@contextmanager
def _explaining(download: hub.Download) -> Iterator[None]:
    try:
        yield
    except (OSError, HTTPException, ValueError, LookupError, TypeError, gguf.QuantError) as error:
        cause = f"{error} is missing or not supported" if isinstance(error, KeyError) else error
        raise RedraftError(
            f"Could not prepare {download.repository.name}: {cause}\n"
            "Check the free disk space, and that Ollama supports this model. "
            f"Any download is kept for the next try in {download.folder}, which you may delete."
        ) from error
