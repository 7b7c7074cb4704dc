"""A scripted chat endpoint that counts what crosses the wire. It is not a model.

It runs in its own process and speaks just enough HTTP, so that it takes little from the system being timed.
"""

import asyncio
import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import Any

from benchmarks.environments import ROOT
from benchmarks.script import Script, version_in
from benchmarks.systems.common import MODEL, ROUNDS
from redraft.core.tags import enclosed

SHORT_WORDS = 85
TAGS = re.compile(r"<(draft-[0-9a-f]{8})> and </")
SHOWN = re.compile(r"<(draft-[0-9a-f]{8})>\n(.*?)\n</\1>", re.DOTALL)


@dataclass(frozen=True)
class Endpoint:
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"

    def counts(self) -> Counter[str]:
        """Since last asked: `calls`; characters `sent` (of which `schema`) and `received`; `most_open` runs."""
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("GET", "/counts")
        counts = Counter[str](json.load(connection.getresponse()))
        connection.close()
        return counts


@contextmanager
def scripted(words: int = SHORT_WORDS, changes: int = 3, delay: float = 0) -> Iterator[Endpoint]:
    command = [sys.executable, "-m", __name__, str(words), str(changes), str(delay)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout
            yield Endpoint(int(child.stdout.readline()))
        finally:
            child.terminate()


class Server:
    def __init__(self, script: Script, delay: float):
        self.script, self.delay, self.counts = script, delay, Counter[str]()

    async def serve(self) -> None:
        server = await asyncio.start_server(self.converse, "127.0.0.1", 0, backlog=4096)
        print(server.sockets[0].getsockname()[1], flush=True)
        await server.serve_forever()

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                while head := (await reader.readuntil(b"\r\n\r\n")).lower():
                    if head.startswith(b"get /counts"):
                        reply, self.counts = dict(self.counts), Counter()
                    else:
                        length = int(head.partition(b"content-length:")[2].split()[0])
                        reply = self.complete(json.loads(await reader.readexactly(length)))
                        await asyncio.sleep(self.delay)
                    body = json.dumps(reply).encode()
                    writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n")
                    writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        finally:
            writer.close()

    def complete(self, request: dict[str, Any]) -> dict[str, Any]:
        prompt = "".join(_text(message["content"]) for message in request["messages"])
        form, version = request.get("response_format"), version_in(prompt)
        text = self.script.answer(version, form)
        if form is None and (tags := TAGS.findall(prompt)):  # Only redraft asks for tags, and pays for them.
            shown = dict(SHOWN.findall(prompt))
            text = "\n".join(enclosed(self.script.replacement(version, shown.get(tag, "")), tag) for tag in tags)
        schema = len(json.dumps(form["json_schema"], separators=(",", ":"))) if form and "json_schema" in form else 0
        sent = len(prompt) + schema
        self.counts.update(calls=1, sent=sent, schema=schema, received=len(text))
        # A run is open from its first draft to the verdict on its last.
        self.counts["open"] += (version < 0) - (version == ROUNDS)
        self.counts["most_open"] = max(self.counts["most_open"], self.counts["open"])
        tokens = {"prompt_tokens": sent // 4, "completion_tokens": len(text) // 4}
        return {
            "id": "scripted",
            "object": "chat.completion",
            "created": 1,
            "model": MODEL,
            "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}],
            "usage": tokens | {"total_tokens": sum(tokens.values())},
        }


def _text(content: str | list[dict[str, str]]) -> str:
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


if __name__ == "__main__":
    asyncio.run(Server(Script(int(sys.argv[1]), int(sys.argv[2])), float(sys.argv[3])).serve())
