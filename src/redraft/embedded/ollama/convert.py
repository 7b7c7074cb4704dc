"""Safetensors to a quantized GGUF file, for the architectures that Ollama runs but cannot import."""

import json
import math
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from redraft.embedded.ollama import chat_formats
from redraft.embedded.ollama.progress import Advance, showing_progress

# By the `model_type` of config.json.
ARCHITECTURES = {
    "granite": (gguf.MODEL_ARCH.GRANITE, chat_formats.GRANITE),
    "smollm3": (gguf.MODEL_ARCH.SMOLLM3, chat_formats.SMOLLM3),
}
QUANTIZATIONS = ("Q4_0", "Q8_0")
ROWS_AT_ONCE = 256


def convert(files: dict[str, Path], quantization: str, target: Path) -> chat_formats.ChatFormat:
    """Write `target`, with one quantized tensor in memory at a time. Returns the model's chat format."""
    config = json.loads(files["config.json"].read_bytes())
    architecture, chat = ARCHITECTURES[config["model_type"]]
    tensors = _tensors(files, gguf.get_tensor_name_map(architecture, config["num_hidden_layers"]))
    types = _types(tensors, Type[quantization])
    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}

    with closing(gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])) as out:
        out.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quantization}"])
        out.add_quantization_version(gguf.GGML_QUANT_VERSION)
        _add_settings(out, config)
        _add_tokenizer(out, config, json.loads(files["tokenizer.json"].read_bytes()))
        for name, tensor in tensors.items():
            shape = gguf.quant_shape_to_byte_shape(tensor.shape, types[name])
            out.add_tensor_info(name, shape, np.dtype(np.uint8), math.prod(shape), types[name])
        out.write_header_to_file()
        out.write_kv_data_to_file()
        out.write_ti_data_to_file()

        with showing_progress("Converting", sum(tensor.data_range.size for tensor in tensors.values())) as advance:
            for name, tensor in tensors.items():
                rows = _quantize(tensor, types[name], advance)
                if count := heads.get(name.split(".")[-2]):
                    rows = _interleave(rows, count)
                out.write_tensor_data(rows)
    return chat


def _tensors(files: dict[str, Path], names: gguf.TensorNameMap) -> dict[str, LocalTensor]:
    """By their names in GGUF."""
    shards = [SafetensorsLocal(path) for name, path in sorted(files.items()) if name.endswith(".safetensors")]
    tensors = {}
    for shard in shards:
        for key, tensor in shard.tensors.items():
            if not (name := names.get_name(key, try_suffixes=[".weight"])):
                raise ValueError(f"its tensor {key} is not supported")
            tensors[name] = tensor
    return tensors


def _types(tensors: dict[str, LocalTensor], usual: Type) -> dict[str, Type]:
    """As llama-quantize does, keep vectors exact, and give more bits to the matrix that picks the next token."""
    types = {name: usual if len(tensor.shape) > 1 else Type.F32 for name, tensor in tensors.items()}
    output = "output.weight" if "output.weight" in tensors else "token_embd.weight"
    return types | {output: Type.Q8_0}


def _quantize(tensor: LocalTensor, wanted: Type, advance: Advance) -> NDArray[np.uint8]:
    count, width = math.prod(tensor.shape[:-1]), tensor.shape[-1]
    rows = np.empty(gguf.quant_shape_to_byte_shape((count, width), wanted), np.uint8)
    row_bytes = tensor.data_range.size // count
    with tensor.data_range.filename.open("rb") as file:
        file.seek(tensor.data_range.offset)
        for start in range(0, count, ROWS_AT_ONCE):
            part = rows[start : start + ROWS_AT_ONCE]
            stored = np.frombuffer(file.read(len(part) * row_bytes), np.uint8).reshape(len(part), row_bytes)
            part[:] = gguf.quantize(gguf.dequantize(stored, Type[tensor.dtype]), wanted).view(np.uint8)
            advance(stored.nbytes)
    return rows


def _interleave(rows: NDArray[np.uint8], heads: int) -> NDArray[np.uint8]:
    """Transformers rotates each head's first half with its second, and llama.cpp rotates neighbours."""
    return rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)


def _add_settings(out: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    rope = config.get("rope_parameters") or config  # Transformers 5 moved these.
    if config.get("rope_scaling") or rope.get("rope_type", "default") != "default":
        raise ValueError("its scaled positions (rope_scaling) are not supported")
    out.add_rope_freq_base(rope["rope_theta"])
    out.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_vocab_size(config["vocab_size"])
    if config["model_type"] == "granite":
        out.add_attention_scale(config["attention_multiplier"])
        out.add_embedding_scale(config["embedding_multiplier"])
        out.add_residual_scale(config["residual_multiplier"])
        out.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(out: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    texts = [f"[PAD{id}]" for id in range(config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(texts)
    for text, id in tokenizer["model"]["vocab"].items():
        texts[id], kinds[id] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        texts[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    merges = [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    # llama.cpp knows each way of splitting text into words by a name: Llama 3's pattern, or else StarCoder's.
    has_own_pattern = any(step["type"] == "Split" for step in tokenizer["pre_tokenizer"].get("pretokenizers", []))
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smaug-bpe" if has_own_pattern else "refact")
    out.add_token_list(texts)
    out.add_token_types(kinds)
    out.add_token_merges(merges)
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
