"""Calls to a real model, capped, counted and kept on disk, and a proxy that makes them for other programs."""

import json
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from typing import Any

import click
import httpx2
from pydantic import BaseModel

from benchmarks.systems.common import CALL_SECONDS
from benchmarks.tables import weighted
from redraft.core.drafts import digest
from redraft.system.files import replacing

Body = dict[str, Any]


class Call(BaseModel):
    request: Body
    response: Body

    @property
    def prompt(self) -> str:
        return prompt_of(self.request)

    @property
    def reply(self) -> str:
        return self.response["choices"][0]["message"]["content"] or ""

    @property
    def tokens(self) -> float:
        """Weighted, from the server's own counts."""
        usage = self.response["usage"]
        return weighted(usage["prompt_tokens"], usage["completion_tokens"])

    def answering(self, request: Body) -> "Call":
        """The same reply and usage for another request, between the tags that it asks for."""
        response, old, new = json.dumps(self.response), tag_of(self.request), tag_of(request)
        return Call(request=request, response=json.loads(response.replace(old, new) if old and new else response))


class Meter:
    """The nth time that a request is made, it gets the nth reply that was kept for it, if there is one.

    So a program that is started again pays only from where it stopped. The first request that holds a key of
    `first_drafts` is answered from there.
    """

    def __init__(self, url: str, folder: Path, cap: int, first_drafts: Mapping[str, Call]) -> None:
        self.calls: list[Call] = []
        self._url, self._folder, self._cap = url.rstrip("/"), folder, cap
        self._first_drafts = dict(first_drafts)
        self._client = httpx2.Client(timeout=CALL_SECONDS, limits=httpx2.Limits(max_keepalive_connections=0))
        self._taken: set[Path] = set()
        self._lock = threading.Lock()
        self._transcript = folder / "transcript.txt"
        save(self._transcript, "")

    def ask(self, request: Body) -> Call:
        request = request | {"max_tokens": min(self._cap, request.get("max_tokens") or self._cap)}
        call = self._first_draft(request) or self._kept_or_new(request)
        with self._lock, self._transcript.open("a", encoding="utf-8") as transcript:
            self.calls.append(call)
            heading = f"call {len(self.calls)}, {call.tokens:,.0f} weighted tokens"
            transcript.write(f"======== {heading}\n{call.prompt}\n-------- reply\n{call.reply}\n\n")
        return call

    def calls_about(self, text: str) -> list[Call]:
        return [call for call in self.calls if text in call.prompt]

    def _first_draft(self, request: Body) -> Call | None:
        prompt = prompt_of(request)
        with self._lock:
            task = next((task for task in self._first_drafts if task in prompt), None)
            return self._first_drafts.pop(task).answering(request) if task else None

    def _kept_or_new(self, request: Body) -> Call:
        with self._lock:
            files = (self._folder / "calls" / f"{digest(request)}-{n}.json" for n in count(1))
            file = next(file for file in files if file not in self._taken)
            self._taken.add(file)
        if file.exists():
            return Call.model_validate_json(file.read_bytes())
        try:
            response = self._client.post(f"{self._url}/chat/completions", json=request).raise_for_status()
        except httpx2.HTTPError:
            self._taken.remove(file)  # A retry takes its place.
            raise
        call = Call(request=request, response=response.json())
        save(file, call.model_dump_json(indent=1))
        seconds = response.elapsed.total_seconds()
        click.echo(f"{self._folder.name}: call {len(self.calls) + 1} took {seconds:.0f} s", err=True)
        return call


@contextmanager
def proxy(meter: Meter) -> Iterator[str]:
    """Give a base URL whose calls go through `meter`."""

    def answer(request: Body) -> tuple[int, bytes]:
        try:
            return 200, json.dumps(meter.ask(request).response).encode()
        except httpx2.HTTPStatusError as error:
            return error.response.status_code, error.response.content
        except httpx2.HTTPError as error:
            click.echo(f"The model did not answer: {error!r}", err=True)
            return 502, json.dumps({"error": {"message": repr(error)}}).encode()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            status, body = answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            with suppress(ConnectionError):  # The program was stopped. Its reply is kept.
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 1024  # A batch sends many repairs at once.

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def prompt_of(request: Body) -> str:
    return "\n".join(f"[{message['role']}] {message.get('content')}" for message in request["messages"])


def tag_of(request: Body) -> str:
    """The tag between which a text is asked for, or nothing."""
    tags = re.findall(r"draft-[0-9a-f]{8}", prompt_of(request))
    return tags[-1] if tags else ""


def save(file: Path, text: str) -> None:
    """Whole or not at all, since another command may be reading."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as written:
        written.write(text)
