"""Single calls over real HTTP, with no Temporal server."""

import asyncio
import threading
import time
import tomllib
from dataclasses import replace
from email.utils import formatdate
from socketserver import StreamRequestHandler, ThreadingTCPServer
from types import SimpleNamespace

import pytest
from temporalio.testing import ActivityEnvironment

from redraft.activities.durable import Meter, OutageError
from redraft.activities.providers.chat.request import build_request
from redraft.activities.providers.chat.waits import requested_wait
from redraft.activities.providers.model import Caller
from redraft.activities.providers.prompt import Prompt
from redraft.activities.providers.routes import Route, route_to
from redraft.activities.providers.wire import Feature
from redraft.core.errors import RedraftError
from redraft.system.settings import Endpoint, Settings
from redraft.testing import Reply, ScriptedEndpoint
from redraft.testing import endpoint as scripted
from tests.helpers import ROOT

PROVIDERS = tomllib.loads((ROOT / "tests" / "provider_replies.toml").read_text("utf-8"))
REPLIES = {f"{provider}.{name}": case for provider, cases in PROVIDERS.items() for name, case in cases.items()}
PROMPT = Prompt("Be brief.", "Pitch Lisbon.", params={"max_completion_tokens": 50, "temperature": 0.5})
FOR_JSON = replace(PROMPT, schema={"type": "object"})
STEPPED_DOWN = {
    "json_object": lambda request: request.body["response_format"] == {"type": "json_object"} and request.schema,
    "user_turn": lambda request: (
        [message["role"] for message in request.body["messages"]] == ["user"] and "Be brief." in request.text
    ),
    "max_completion_tokens": lambda request: (
        request.body.get("max_completion_tokens") == 50 and "max_tokens" not in request.body
    ),
}
LONG_TEXTS = {
    "english": ("The trams climb steep hills. ", 4.5),
    "chinese": ("电车爬上陡峭的山坡。", 1.4),
    "russian": ("Трамваи поднимаются по крутым холмам. ", 3),
    "numbers": ("1047,22.50,8831\n", 1),
}
"""A sentence, and its characters for each token."""


@pytest.fixture
async def model():
    """A scripted endpoint, a `call` to it, and the meter of those calls."""
    with ScriptedEndpoint() as server:
        settings = Settings(openai=Endpoint(url=server.url))
        caller, meter = Caller(settings), Meter()

        async def call(prompt=PROMPT, url=server.url):
            route = replace(route_to("m", settings), endpoint=Endpoint(url=url))
            return await ActivityEnvironment().run(caller.call, route, prompt, meter)

        yield SimpleNamespace(server=server, call=call, meter=meter)
        await caller.close()


def completion(content="Lisbon.", finish="stop", usage=None, **fields):
    return {"choices": [{"message": {"content": content}, "finish_reason": finish or None}], "usage": usage, **fields}


@pytest.mark.parametrize("case", REPLIES.values(), ids=REPLIES)
async def test_what_providers_send(model, case):
    ordinary = {key: case[key] for key in ("content", "finish", "usage") if key in case}
    body = completion(**ordinary) if ordinary else case.get("body")
    model.server.writer = [Reply(status=case.get("status", 200), headers=case.get("headers", {}), body=body)]
    prompt = FOR_JSON if case.get("json") else PROMPT
    if "steps_down" in case:
        await model.call(prompt)
        await model.call(prompt)
        _, *later = model.server.requests
        assert [bool(STEPPED_DOWN[case["steps_down"]](request)) for request in later] == [True, True]
        assert model.meter.usage.calls == 2
        return
    if "gives" in case:
        assert await model.call(prompt) == case["gives"]
    else:
        with pytest.raises((RedraftError, OutageError)) as raised:
            await model.call(prompt)
        assert raised.typename == case["raises"]
        assert case.get("says", "") in str(raised.value)
        assert getattr(raised.value, "wait", 0) == pytest.approx(case.get("wait", 0))
    usage = model.meter.usage
    assert (len(model.server.requests), model.meter.in_flight) == (1, None)
    assert usage.calls == case.get("calls", 1 if ordinary else 0)
    if "tokens" in case:
        assert [usage.input_tokens, usage.cached_tokens, usage.output_tokens] == case["tokens"]


def test_a_wait_can_be_a_date():
    headers = {"retry-after": formatdate(time.time() + 1000, usegmt=True)}
    assert requested_wait(headers, "") == pytest.approx(1000, abs=100)


async def test_a_bad_request_that_was_not_the_schema_is_shown_and_not_remembered(model):
    model.server.writer = [Reply(status=400, body={"error": "Model unloaded"})] * 3
    with pytest.raises(RedraftError, match="Model unloaded"):
        await model.call(FOR_JSON)
    await model.call(FOR_JSON)
    forms = [request.body.get("response_format", {}).get("type") for request in model.server.requests]
    assert forms == ["json_schema", "json_object", None, "json_schema"]


@pytest.mark.parametrize("name", ["max_tokens", "max_completion_tokens"])
@pytest.mark.parametrize(("endpoint", "sent"), [({}, "max_completion_tokens"), ({"url": "http://desk"}, "max_tokens")])
def test_either_token_limit_goes_by_the_name_that_the_server_knows(name, endpoint, sent):
    body = build_request(Route("m", "m", Endpoint(**endpoint)), replace(PROMPT, params={name: 9}), set()).body
    assert {key: value for key, value in body.items() if key.startswith("max_")} == {sent: 9}


def test_instructions_without_a_system_role_come_before_the_examples():
    prompt = replace(PROMPT, examples=[("Porto?", "Wine.")])
    body = build_request(Route("m", "m", Endpoint()), prompt, {Feature.SYSTEM_ROLE}).body
    assert [message["content"] for message in body["messages"]] == ["Be brief.\n\nPorto?", "Wine.", "Pitch Lisbon."]


def test_openai_is_told_to_cache_only_the_stable_part():
    body = build_request(Route("", "gpt-6-luna", Endpoint()), Prompt("system", "rubric", "draft"), set()).body
    assert body["prompt_cache_options"] == {"mode": "explicit"}
    assert ["prompt_cache_breakpoint" in part for part in body["messages"][-1]["content"]] == [True, False]


def test_openrouter_is_told_not_to_shorten_the_prompt():
    body = build_request(Route("m", "m", Endpoint(url="https://openrouter.ai/api/v1")), PROMPT, set()).body
    assert body["plugins"] == [{"id": "context-compression", "enabled": False}]


def prompt_of(language, tokens):
    """A prompt of so many tokens, and the tokenizer that says so."""
    sentence, density = LONG_TEXTS[language]
    text = (sentence * tokens)[: round(tokens * density)]
    return Prompt("", text), lambda request: round(len(request.text) / density)


@pytest.mark.parametrize("language", LONG_TEXTS)
@pytest.mark.parametrize(("context", "left"), [(4096, 4096), (4096, 2050), (8192, 4099), (10_000, 10_000)])
@pytest.mark.parametrize("excess", [1.02, 3])
async def test_a_prompt_that_ollama_cut_gets_no_answer(model, language, context, left, excess):
    prompt, _ = prompt_of(language, round(context * excess))
    cut = completion(usage={"prompt_tokens": left, "completion_tokens": 2}, system_fingerprint="fp_ollama")
    model.server.writer = lambda _: Reply(body=cut)
    with pytest.raises(RedraftError, match="cut the prompt"):
        await model.call(prompt)
    assert model.meter.usage.calls == len(model.server.requests)


@pytest.mark.parametrize("language", LONG_TEXTS)
@pytest.mark.parametrize("tokens", [2050, 3000, 4096])
async def test_a_true_count_is_not_taken_for_a_cut(model, language, tokens):
    prompt, count = prompt_of(language, tokens)
    model.server.writer = lambda request: Reply(body=completion(usage={"prompt_tokens": count(request)}))
    assert await model.call(prompt) == "Lisbon."


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 700, "cache_read_input_tokens": 5300},
        {"prompt_tokens": 2048, "prompt_tokens_details": {"cached_tokens": 3952}},
        {"prompt_tokens": 700, "completion_tokens": 2, "total_tokens": 6002},
        {"input_tokens": 6000, "output_tokens": 2},
        {"prompt_tokens": 1, "completion_tokens": 1},
    ],
)
async def test_another_way_to_report_usage_is_not_taken_for_a_cut(model, usage):
    model.server.writer = lambda _: Reply(body=completion(usage=usage))
    assert await model.call(prompt_of("english", 6000)[0]) == "Lisbon."
    assert len(model.server.requests) == 1


async def test_a_server_that_leaves_cached_tokens_out_is_tested_once(model):
    prompt, count = prompt_of("english", 6000)
    model.server.writer = lambda request: Reply(
        body=completion(usage={"prompt_tokens": 700 if request.text == prompt.stable else count(request)})
    )
    assert [await model.call(prompt), await model.call(prompt)] == ["Lisbon.", "Lisbon."]
    assert len(model.server.requests) == 3


@pytest.mark.parametrize("end", ["?api-version=2024-10-21", "/?api-version=2024-10-21"])
async def test_a_query_in_the_base_url_stays_a_query(model, monkeypatch, end):
    paths = []
    monkeypatch.setattr(scripted._Handler, "log_request", lambda handler, _: paths.append(handler.path))
    await model.call(url=model.server.url + end)
    assert paths == ["/v1/chat/completions?api-version=2024-10-21"]


async def test_more_calls_than_one_client_takes_run_at_once(model):
    model.server.writer = lambda _: Reply("Lisbon.", delay=60)
    calls = asyncio.gather(*(model.call() for _ in range(40)))
    await asyncio.to_thread(model.server.wait_for, 40)
    model.server.release()
    assert await calls == ["Lisbon."] * 40


@pytest.fixture
def set_proxy(monkeypatch):
    for scheme in ("http", "https", "all", "no"):
        monkeypatch.delenv(f"{scheme}_proxy", raising=False)
        monkeypatch.delenv(f"{scheme.upper()}_PROXY", raising=False)
    return monkeypatch.setenv


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize(("variable", "scheme"), [("HTTP_PROXY", "http"), ("ALL_PROXY", "socks5")])
async def test_a_model_on_loopback_is_reached_without_the_proxy(model, set_proxy, host, variable, scheme):
    with ScriptedEndpoint() as proxy:
        set_proxy(variable, proxy.url.removesuffix("/v1").replace("http", scheme))
        await model.call(url=model.server.url.replace("127.0.0.1", host))
    assert (len(model.server.requests), proxy.requests) == (1, [])


class SocksProxy(StreamRequestHandler):
    """Accepts a SOCKS 5 connection to any name, and answers it as the scripted endpoint."""

    def handle(self):
        self.request.recv(512)
        self.request.sendall(b"\x05\x00")
        self.server.asked_for = self.request.recv(512)
        self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
        scripted._Handler(self.request, self.client_address, self.server)


async def test_another_host_is_reached_through_a_socks_proxy(model, set_proxy, monkeypatch):
    # The URL stays on loopback, so that nothing could leave this computer if the proxy were skipped.
    monkeypatch.setattr("redraft.activities.providers.chat.connections._is_loopback", lambda _: False)
    with ThreadingTCPServer(("127.0.0.1", 0), SocksProxy) as proxy:
        proxy.endpoint, proxy.daemon_threads = model.server, True
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        set_proxy("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_address[1]}")
        await model.call(url=model.server.url.replace("127.0.0.1", "localhost"))
    assert (b"localhost" in proxy.asked_for, len(model.server.requests)) == (True, 1)


async def test_an_unusable_proxy_is_named(model, set_proxy, monkeypatch):
    monkeypatch.setattr("redraft.activities.providers.chat.connections._is_loopback", lambda _: False)
    set_proxy("ALL_PROXY", "socks4://127.0.0.1:9")
    with pytest.raises(RedraftError, match="ALL_PROXY"):
        await model.call()
    assert model.meter.in_flight is None


@pytest.mark.parametrize(
    ("name", "url", "is_priced"),
    [
        ("deepseek-r1:8b", "http://localhost:11434/v1", False),
        ("deepseek-r1", "http://192.168.1.9:11434/v1", False),
        ("deepseek-r1:8b", "https://ollama.example.com/v1", False),
        ("mistral-nemo", "http://localhost:1234/v1", False),
        ("gpt-oss-120b", "http://localhost:8000/v1", False),
        ("gemma-3-27b-it", "http://localhost:8000/v1", False),
        ("deepseek-chat", "https://api.deepseek.com", True),
        ("deepseek-chat", "https://gateway.example.com/v1", True),
        ("gpt-6-luna", "http://localhost:4000/v1", True),
        ("claude-sonnet-4-5", "http://localhost:4000/v1", True),
    ],
)
def test_a_model_on_the_users_own_server_does_not_have_its_makers_price(name, url, is_priced):
    route = Route(name, name, Endpoint(url=url))
    assert (route.cost(1000, 1000) is not None) == is_priced
    assert route.rough_input_cost(500) == pytest.approx(route.cost(500, 0) or 0)
