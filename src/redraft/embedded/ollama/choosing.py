"""Which files of a repository make the model."""

import re
from fnmatch import fnmatchcase

from redraft.core.errors import InputError
from redraft.embedded.ollama.hub import File, Repository

# Weights and settings only: no code, no pickles, no copies in other formats.
SAFETENSORS_FILES = [
    "model*.safetensors",
    "model.safetensors.index.json",
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
]
# Four bits are fast on a CPU, and fewer lose much.
PREFERRED = ("Q4_K_M", "Q4_0", "Q4_K_S", "Q5_K_M", "Q5_K_S", "Q5_0", "Q6_K", "Q8_0", "F16", "BF16")
NOT_A_MODEL = re.compile(r"mmproj|imatrix\.gguf$", re.IGNORECASE)
SPLIT = re.compile(r"-\d{5}-of-\d{5}\.gguf$")


def choose_files(repository: Repository, quantization: str) -> list[File]:
    """A GGUF file of the quantization that was asked for, or else safetensors, or else the best GGUF file."""
    ggufs = [file for file in repository.files if file.name.endswith(".gguf") and not NOT_A_MODEL.search(file.name)]
    if quantization and (named := _having(quantization, ggufs)):
        return [_best(repository.name, named)]
    files = [file for file in repository.files if any(fnmatchcase(file.name, glob) for glob in SAFETENSORS_FILES)]
    if any(file.name.endswith(".safetensors") for file in files):
        return files
    if not ggufs:
        raise InputError(f"{repository.name} has no safetensors or GGUF weights. Choose a repository that has.")
    if quantization:
        raise InputError(f"{repository.name} has no {quantization} file. It has {_listed(ggufs)}.")
    return [_best(repository.name, ggufs)]


def _best(repo: str, ggufs: list[File]) -> File:
    whole = [file for file in ggufs if not SPLIT.search(file.name)]
    if not whole:
        raise InputError(f"{repo} has that model only in parts, which Ollama cannot join. Choose a single GGUF file.")
    if len(whole) == 1:
        return whole[0]
    for quantization in PREFERRED:
        if found := _having(quantization, whole):
            return min(found, key=lambda file: len(file.name))  # A longer name is a variant.
    raise InputError(f"Name one of these files' quantizations, as in local:{repo}:QUANTIZATION: {_listed(whole)}.")


def _having(quantization: str, ggufs: list[File]) -> list[File]:
    word = re.compile(rf"(?<![a-z0-9]){re.escape(quantization)}(?!\w)", re.IGNORECASE)
    return [file for file in ggufs if word.search(file.name)]


def _listed(files: list[File]) -> str:
    return ", ".join(file.name for file in files)
