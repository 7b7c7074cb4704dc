"""A local model's first use, with tiny models, a hub on loopback and the real Ollama."""

import json
import os
import signal
import subprocess
import sys
import threading
from urllib.request import urlopen

import gguf
import numpy as np
import pytest

from redraft.core.errors import InputError
from redraft.embedded import stop_all
from redraft.embedded.ollama import OLLAMA, chat_formats, names, progress
from redraft.embedded.ollama.choosing import choose_files
from redraft.embedded.ollama.convert import convert
from redraft.embedded.ollama.hub import File, Repository
from redraft.embedded.ollama.names import Model
from redraft.system import folders
from tests.helpers import eventually
from tests.tiny_models import COMMIT, WEIGHTS, Hub, gguf_model, safetensors_model, save

# The hub's client reads its address when it is imported, so each use takes a new process.
# It calls as the product does: on a thread that Ctrl-C does not reach.
USE = """
import asyncio, logging, sys
from redraft.embedded.ollama import OLLAMA, ensure_model
from redraft.system.threads import blocking
logging.basicConfig(format="%(message)s")
logging.getLogger("redraft").setLevel("INFO")
OLLAMA.usual_ports = (0,)
print(*blocking(asyncio.to_thread)(ensure_model, sys.argv[1]))
"""
SMALL_CHUNKS = "from huggingface_hub import constants; constants.DOWNLOAD_CHUNK_SIZE = 1"
KILLED_WHILE_CONVERTING = "import gguf, os; gguf.GGUFWriter.write_tensor_data = lambda *_: os.kill(os.getpid(), 9)"
CONVERSATION = [("system", "S"), ("user", "U"), ("assistant", "A"), ("user", "V")]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub, and empty caches."""
    monkeypatch.setenv("PATH", f"{OLLAMA.executable().parent}{os.pathsep}{os.environ['PATH']}")
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_TOKEN", "dummy")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hf"))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "home"))
        assert folders.cache().is_relative_to(tmp_path)
        yield hub
        hub.shutdown()
    stop_all()


def command(name, prelude=""):
    return [sys.executable, "-c", prelude + USE, name]


def use(name="local:a/b"):
    """The model's URL and name, and what was said meanwhile."""
    result = subprocess.run(command(name), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    url, served = result.stdout.split()
    return url, served, result.stderr


def failure(name="local:a/b"):
    result = subprocess.run(command(name), capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    return result.stderr.rpartition("\nredraft.core.errors.")[2]


def post(url, served, turns, **request):
    messages = [{"role": role, "content": content} for role, content in turns]
    with urlopen(url, json.dumps({"model": served, "messages": messages, "stream": False} | request).encode()) as reply:
        return json.load(reply)


def prompt_of(url, served, turns):
    reply = post(url.replace("/v1", "/api/chat"), served, turns, _debug_render_only=True)
    return reply["_debug_info"]["rendered_template"]


def large_files():
    return [path for path in folders.cache().rglob("*") if path.is_file() and path.stat().st_size > 10_000]


def test_a_converted_model_answers_leaves_one_copy_and_then_needs_no_hub(hub):
    hub.files = safetensors_model() | {"pytorch_model.bin": b"a pickle"}
    url, served, said = use("local")
    assert "/api/models/" + names.DEFAULT_MODEL.replace("@", "/revision/") in hub.paths
    assert {name for name, _ in hub.downloads} == set(safetensors_model())
    assert all(words in said for words in ("to download", "stays on disk", "Downloading: ", "Converting: "))
    assert [path.parent.name for path in large_files()] == ["blobs"]
    # Random weights often give half of a character, which Ollama drops together with its probabilities.
    asked = {"max_tokens": 1, "logprobs": True, "top_logprobs": 2}
    replies = (post(f"{url}/chat/completions", served, [("user", "Hi")], seed=seed, **asked) for seed in range(1, 40))
    choice = next(reply["choices"][0] for reply in replies if reply["choices"][0]["message"]["content"])
    assert len(choice["logprobs"]["content"][0]["top_logprobs"]) == 2
    assert prompt_of(url, served, [("user", "Hi")]) == (
        "<|start_of_role|>user<|end_of_role|>Hi<|end_of_text|>\n<|start_of_role|>assistant<|end_of_role|>"
    )
    hub.paths.clear()
    assert (use("local"), hub.paths) == ((url, served, ""), [])


def test_smollm3_is_told_not_to_think_aloud(hub):
    hub.files = safetensors_model("smollm3")
    url, served, _ = use()
    assert prompt_of(url, served, CONVERSATION) == (
        "<|im_start|>system\nReasoning Mode: /no_think\n\nS<|im_end|>\n<|im_start|>user\nU<|im_end|>\n"
        "<|im_start|>assistant\n<think>\n\n</think>\nA<|im_end|>\n<|im_start|>user\nV<|im_end|>\n"
        "<|im_start|>assistant\n<think>\n\n</think>\n"
    )


def test_ollama_imports_other_safetensors_and_a_missing_chat_format_is_pointed_out(hub):
    hub.files = safetensors_model("llama")
    _, served, said = use()
    assert served == Model.named("local:a/b").served
    assert "knows the chat format of a/b" in said
    assert [path.parent.name for path in large_files()] == ["blobs"]


def test_a_gguf_file_is_served_as_it_is_with_its_chat_format(hub, tmp_path):
    model = gguf_model(tmp_path / "made", "{{ '<start_of_turn>' + role }}")
    hub.files = {"mmproj-Q4_K_M.gguf": b"eyes", "b-Q2_K.gguf": b"poor", "more/b-Q8_0.gguf": model}
    url, served, _ = use()
    assert hub.downloads == [("more/b-Q8_0.gguf", 0)]
    assert [path.read_bytes() for path in large_files()] == [model]
    assert prompt_of(url, served, CONVERSATION[1:]) == (
        "<start_of_turn>user\nU<end_of_turn>\n<start_of_turn>model\nA<end_of_turn>\n"
        "<start_of_turn>user\nV<end_of_turn>\n<start_of_turn>model\n"
    )


def test_files_in_the_users_own_cache_are_used_and_kept(hub, tmp_path):
    hub.files = safetensors_model()
    theirs = {"model.safetensors": hub.files["model.safetensors"]}
    paths = save(theirs, tmp_path / "hf" / "models--a--b" / "snapshots" / COMMIT)
    use()
    assert {name for name, _ in hub.downloads} == {"config.json", "tokenizer.json"}
    assert {name: path.read_bytes() for name, path in paths.items()} == theirs


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_download_carries_on(hub, stop):
    hub.files, hub.crawl_after = safetensors_model(), 20_000
    with subprocess.Popen(command("local:a/b", SMALL_CHUNKS), stderr=subprocess.DEVNULL) as process:
        try:
            eventually(large_files)
            process.send_signal(stop)
            process.wait(30)
        finally:
            process.kill()
    (partial,) = large_files()
    had = partial.stat().st_size
    hub.crawl_after, hub.downloads = None, []
    use()
    assert hub.downloads == [("model.safetensors", had)]
    assert [path.parent.name for path in large_files()] == ["blobs"]


def test_an_interrupted_conversion_is_done_again_without_a_download(hub):
    hub.files = safetensors_model()
    assert subprocess.run(command("local:a/b", KILLED_WHILE_CONVERTING), capture_output=True).returncode == -9
    hub.downloads.clear()
    url, served, _ = use()
    assert hub.downloads == []
    assert post(f"{url}/chat/completions", served, [("user", "Hi")], max_tokens=1)["usage"]["prompt_tokens"] > 0


def test_a_damaged_download_is_not_kept(hub):
    hub.files, hub.is_damaging = {"b.gguf": bytes(range(256)) * 100}, True
    assert "b.gguf arrived damaged" in failure()
    assert large_files() == []


@pytest.mark.parametrize(
    ("name", "files", "message"),
    [
        ("local:a/b", {"b.gguf": b"not a model"}, "Could not prepare a/b: GGUF magic invalid"),
        ("local:a/b", safetensors_model(rope_scaling={"factor": 2}), "(rope_scaling) are not supported"),
        ("local:a/b:Q3_K", safetensors_model(), "cannot be made Q3_K. Choose from Q4_0, Q8_0"),
    ],
)
def test_a_model_that_cannot_be_prepared_is_explained(hub, name, files, message):
    hub.files = files
    assert message in failure(name)


@pytest.mark.parametrize(("code", "message"), [("GatedRepo", "a/b is gated"), ("RepoNotFound", "has no model a/b")])
def test_a_repository_out_of_reach_is_explained(hub, code, message):
    hub.error_code = code
    assert message in failure()


@pytest.mark.parametrize("repo", ["", "gpt2", "/etc/models", "../up", "a/b/c", "a/b\nSYSTEM x", "a/b\n", "a/b:"])
def test_only_a_repository_name_is_accepted(repo):
    with pytest.raises(InputError, match="local:OWNER/REPO"):
        Model.named(f"local:{repo}")


def test_another_pin_or_quantization_is_another_model(monkeypatch):
    served = {Model.named("local").converted.served}
    monkeypatch.setattr(names, "DEFAULT_MODEL", names.DEFAULT_MODEL + "0")
    served.add(Model.named("local").converted.served)
    monkeypatch.setattr(names, "DEFAULT_QUANTIZATION", "Q5_0")
    served.add(Model.named("local").converted.served)
    assert len(served) == 3


def test_a_model_from_an_earlier_release_keeps_its_name():
    assert Model.named("local:HuggingFaceTB/SmolLM2-1.7B-Instruct").served == "smollm2-1.7b-instruct-158eeeb2"


def chosen(files, quantization=""):
    repository = Repository("a/b", COMMIT, [File(name, 1, None) for name in files.split()], None, None)
    return " ".join(file.name for file in choose_files(repository, quantization))


@pytest.mark.parametrize(
    ("files", "quantization", "expected"),
    [
        ("b-f16.gguf b-Q8_0.gguf b-q4_k_m.gguf", "", "b-q4_k_m.gguf"),
        ("b-Q4_0_4_4.gguf b-IQ4_0.gguf b.Q8_0.gguf", "", "b.Q8_0.gguf"),
        ("b-Q4_K_M-00001-of-00002.gguf b-Q4_K_M-00002-of-00002.gguf b-Q6_K.gguf", "", "b-Q6_K.gguf"),
        ("b.gguf mmproj-f16.gguf b-imatrix.gguf", "", "b.gguf"),
        ("b-imatrix.Q4_0.gguf", "", "b-imatrix.Q4_0.gguf"),
        ("b-bf16.gguf b-f16.gguf b-Q4_K_M.gguf", "F16", "b-f16.gguf"),
        ("config.json model.safetensors b-Q4_0.gguf", "", "config.json model.safetensors"),
        ("config.json model.safetensors b-Q4_0.gguf", "Q4_0", "b-Q4_0.gguf"),
    ],
)
def test_the_files_that_are_chosen(files, quantization, expected):
    assert chosen(files, quantization) == expected


@pytest.mark.parametrize(
    ("files", "quantization", "message"),
    [
        ("pytorch_model.bin mmproj.gguf", "", "no safetensors or GGUF"),
        ("b-Q4_0.gguf", "Q8_0", "no Q8_0 file. It has b-Q4_0.gguf"),
        ("b-Q4_0.gguf b-Q8_0-00001-of-00002.gguf", "Q8_0", "only in parts"),
        ("b-Q2_K.gguf b-IQ1_S.gguf", "", "local:a/b:QUANTIZATION"),
    ],
)
def test_a_choice_that_cannot_be_made_is_explained(files, quantization, message):
    with pytest.raises(InputError, match=message):
        chosen(files, quantization)


@pytest.mark.parametrize(("quantization", "error"), [("Q4_0", 0.05), ("Q8_0", 0.005)])
def test_conversion_keeps_the_weights(tmp_path, quantization, error):
    convert(save(safetensors_model(), tmp_path), quantization, tmp_path / "out.gguf")
    tensors = {tensor.name: tensor for tensor in gguf.GGUFReader(tmp_path / "out.gguf").tensors}
    paired_rows = [head + half + row for head in (0, 16) for row in range(8) for half in (0, 8)]
    expected = {
        "token_embd.weight": ("Q8_0", WEIGHTS["model.embed_tokens.weight"]),
        "output_norm.weight": ("F32", WEIGHTS["model.norm.weight"]),
        "blk.0.attn_v.weight": (quantization, WEIGHTS["model.layers.0.self_attn.v_proj.weight"]),
        "blk.0.attn_k.weight": (quantization, WEIGHTS["model.layers.0.self_attn.k_proj.weight"][paired_rows]),
    }
    for name, (kind, weights) in expected.items():
        assert tensors[name].tensor_type.name == kind
        np.testing.assert_allclose(gguf.dequantize(tensors[name].data, tensors[name].tensor_type), weights, atol=error)


@pytest.mark.parametrize(
    ("jinja", "chat"),
    [
        (r"{{ '<|im_start|>system\n' }} Reasoning Mode: {{ '<|im_start|>assistant\n' }}", chat_formats.SMOLLM3),
        (r"{{ '<|im_start|>assistant\n' }}", chat_formats.CHATML),
        ("{{ '<|im_start|>assistant<|im_sep|>' }}", None),
    ],
)
def test_formats_that_look_alike_are_told_apart(jinja, chat):
    assert chat_formats.recognize(jinja) == chat


def test_a_terminal_gets_a_bar_in_bytes(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress.showing_progress("Downloading", 5_000_000_000, done=1_000_000_000) as advance:
        advance(500_000_000)
    out, err = capsys.readouterr()
    assert (out, "1.5/5.0 GB" in err) == ("", True)


def test_a_prepared_model_imports_nothing_heavy():
    probe = "import sys, redraft.embedded; print({'gguf', 'numpy', 'huggingface_hub'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"
