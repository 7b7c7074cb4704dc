"""Models with random weights that are small enough to make in a test, and a Hugging Face on loopback to serve them."""

import hashlib
import json
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import gguf
import numpy as np

from redraft.embedded.ollama.convert import convert

COMMIT = "c" * 40
WIDTH, HEADS, KEY_HEADS, VOCABULARY = 64, 4, 2, 300
SHAPES = {
    "model.embed_tokens": (VOCABULARY, WIDTH),
    "model.norm": (WIDTH,),
    "model.layers.0.input_layernorm": (WIDTH,),
    "model.layers.0.post_attention_layernorm": (WIDTH,),
    "model.layers.0.self_attn.q_proj": (WIDTH, WIDTH),
    "model.layers.0.self_attn.k_proj": (WIDTH // HEADS * KEY_HEADS, WIDTH),
    "model.layers.0.self_attn.v_proj": (WIDTH // HEADS * KEY_HEADS, WIDTH),
    "model.layers.0.self_attn.o_proj": (WIDTH, WIDTH),
    "model.layers.0.mlp.gate_proj": (2 * WIDTH, WIDTH),
    "model.layers.0.mlp.up_proj": (2 * WIDTH, WIDTH),
    "model.layers.0.mlp.down_proj": (WIDTH, 2 * WIDTH),
}
RANDOM = np.random.default_rng(0)
WEIGHTS = {f"{name}.weight": RANDOM.standard_normal(shape, np.float32) / 10 for name, shape in SHAPES.items()}


def safetensors_model(model_type="granite", **settings):
    """A repository's files."""
    header, data = {}, b""
    for name, weights in WEIGHTS.items():
        start, data = len(data), data + gguf.quantize(weights, gguf.GGMLQuantizationType.BF16).tobytes()
        header[name] = {"dtype": "BF16", "shape": weights.shape, "data_offsets": [start, len(data)]}
    head = json.dumps(header).encode()
    config = {
        "model_type": model_type,
        "architectures": [f"{model_type.title()}ForCausalLM"],
        "num_hidden_layers": 1,
        "hidden_size": WIDTH,
        "intermediate_size": 2 * WIDTH,
        "num_attention_heads": HEADS,
        "num_key_value_heads": KEY_HEADS,
        "vocab_size": VOCABULARY,
        "max_position_embeddings": 512,
        "rms_norm_eps": 1e-5,
        "rope_theta": 10_000.0,
        "bos_token_id": 257,
        "eos_token_id": 257,
        "attention_multiplier": 0.25,
        "embedding_multiplier": 12.0,
        "residual_multiplier": 0.22,
        "logits_scaling": 8.0,
    }
    # Byte-level tokenizers keep the 188 printable bytes, and move the others to just past 255.
    letters = map(chr, [*range(33, 127), *range(161, 173), *range(174, 256 + 68)])
    tokenizer = {
        "model": {"vocab": {text: id for id, text in enumerate([*letters, "th"])}, "merges": [["t", "h"]]},
        "added_tokens": [{"id": 257, "content": "<|end_of_text|>", "special": True}],
        "pre_tokenizer": {"type": "ByteLevel"},
    }
    return {
        "config.json": json.dumps(config | settings).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "model.safetensors": len(head).to_bytes(8, "little") + head + data,
    }


def save(files, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return {name: folder / name for name in files}


def gguf_model(folder, jinja):
    """A GGUF file as others publish them, with a chat template inside."""
    convert(save(safetensors_model(), folder), "Q8_0", folder / "plain.gguf")
    plain, out = gguf.GGUFReader(folder / "plain.gguf"), gguf.GGUFWriter(folder / "chat.gguf", "granite")
    for key, field in plain.fields.items():
        if not key.startswith(("GGUF.", "general.architecture")):
            out.add_key_value(key, field.contents(), *field.types)
    out.add_chat_template(jinja)
    for tensor in plain.tensors:
        out.add_tensor(tensor.name, tensor.data, raw_dtype=tensor.tensor_type)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
    return (folder / "chat.gguf").read_bytes()


class Hub(ThreadingHTTPServer):
    """Serves `files` under any repository's name."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.error_code = None
        self.is_damaging = False
        self.crawl_after = None  # From this byte of a file on, it would take an hour.
        self.paths = []
        self.downloads = []  # Each file's name, with the first byte that was asked for.


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.paths.append(path)
        if hub.error_code:
            self.reply(401, b"", {"X-Error-Code": hub.error_code})
        elif "/resolve/" in path:
            self.send_file(path.split("/", 5)[5])
        elif "/tree/" in path:
            self.reply(200, json.dumps([describe(name, content) for name, content in hub.files.items()]).encode())
        else:
            config = json.loads(hub.files.get("config.json", "{}"))
            self.reply(200, json.dumps({"id": "a/b", "sha": COMMIT, "config": config}).encode())

    def send_file(self, name):
        hub, start = self.server, int(self.headers.get("Range", "0").removeprefix("bytes=").rstrip("-"))
        hub.downloads.append((name, start))
        body = hub.files[name][start:]
        if hub.is_damaging:
            body = body[::-1]
        if hub.crawl_after and len(body) > hub.crawl_after:
            self.reply(200, body[: hub.crawl_after], {"Content-Length": len(body)})
            with suppress(ConnectionError):
                for byte in body[hub.crawl_after :]:
                    time.sleep(0.05)
                    self.wfile.write(bytes([byte]))
        else:
            self.reply(206 if start else 200, body)

    def reply(self, status, body, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def describe(name, content):
    large = {"oid": hashlib.sha256(content).hexdigest(), "size": len(content), "pointerSize": 130}
    return {"type": "file", "path": name, "size": len(content), "oid": "0" * 40, "lfs": large}
