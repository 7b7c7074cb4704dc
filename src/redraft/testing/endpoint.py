"""A real HTTP server on loopback that answers from a script."""

import json
import math
import re
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from redraft.core.tags import enclosed
from redraft.core.untagged import without_fence

_DRAFT = re.compile(r"<(draft-\w{8})>\n(.*?)\n</\1>", re.DOTALL)
_COMPARED = re.compile(r"^B:\n<b-\w{8}>$", re.MULTILINE)
_EMPTY_TAGS = re.compile(r"<(draft-\w{8})> and </\1>")
_FILE = re.compile(r"content of (\S+) between <draft-")
_REPLY_OPENINGS = ("<think>", "<thinking>", "<thought>", "<declined>")


@dataclass(frozen=True)
class Request:
    """A chat completion request, as received."""

    body: dict[str, Any]
    headers: Mapping[str, str]

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def text(self) -> str:
        """All the messages."""
        return "\n\n".join(str(message.get("content") or "") for message in self.body["messages"])

    @property
    def draft(self) -> str | None:
        """The draft shown to an editor or judge."""
        drafts = _DRAFT.findall(self.text)
        return drafts[-1][1] if drafts else None

    @property
    def drafts(self) -> dict[str, str]:
        """The text under each draft tag. An editor that is repairing a draft by part may be shown several."""
        return dict(_DRAFT.findall(self.text))

    @property
    def tag(self) -> str | None:
        """The tag between which a text is asked for, such as `draft-0123abcd`. None if the reply is not to be one."""
        tags = _EMPTY_TAGS.findall(self.text) or [tag for tag, _ in _DRAFT.findall(self.text)]
        return tags[-1] if tags and not self.schema and self.role != "judge" else None

    @property
    def schema(self) -> dict[str, Any]:
        """The JSON Schema of the reply that is asked for, if there is one."""
        if spelled_out := re.search(r"only JSON that fits this schema: (.*)", self.text):
            return dict(json.loads(spelled_out[1]))
        return dict(self.body.get("response_format", {}).get("json_schema", {}).get("schema", {}))

    @property
    def criteria(self) -> dict[str, str]:
        """For each criterion that a judge is asked about, its key and the field for its verdict."""
        entries = self.schema.get("properties", {}).items()
        return {key: name for key, entry in entries for name in ("met", "grade") if name in entry.get("properties", {})}

    @property
    def is_yes_or_no(self) -> bool:
        """Whether one token is asked for, as at a small judge's first look."""
        return self.body.get("max_tokens", self.body.get("max_completion_tokens")) == 1

    @property
    def is_second_look(self) -> bool:
        """Whether a small judge is asked for a sentence, and then Yes or No."""
        return 'end with "So: Yes"' in self.text

    @property
    def role(self) -> str:
        if _COMPARED.search(self.text):
            return "comparer"
        if self.criteria or self.is_yes_or_no or self.is_second_look:
            return "judge"
        return "writer" if self.draft is None else "editor"

    def verdict(self, marks: int | Sequence[int], feedback: str = "Improve it.") -> dict[str, Any]:
        """A judge's reply: a boolean for each must and a grade for each quality, or one boolean or grade for all."""
        if isinstance(marks, int):
            grade = (5 if marks else 1) if isinstance(marks, bool) else marks
            marks = [grade >= 4 if name == "met" else grade for name in self.criteria.values()]
        found = zip(self.criteria.items(), marks, strict=True)
        return {key: {"evidence": "As scripted.", name: mark} for (key, name), mark in found} | {"feedback": feedback}


@dataclass(frozen=True)
class Reply:
    """A reply with more to it than content."""

    content: Any = None
    """Anything that a script may hold. Default: the role's usual answer."""
    status: int = 200
    body: Any = None
    """The whole body, as JSON or bytes, in place of a chat completion."""
    headers: Mapping[str, str] = field(default_factory=dict)
    finish_reason: str = "stop"
    usage: Mapping[str, Any] | bool = True
    """True counts a token for every four characters, and False reports none."""
    delay: float = 0
    """Seconds before the answer, or until `release` is called."""
    hang_up: bool = False
    tagged: bool | None = None
    """Whether text goes between the request's tags. Default: yes, unless it is wrapped like a whole reply."""


Script = Sequence[Any] | Callable[[Request], Any]


class ScriptedEndpoint:
    """Use it in a `with` block, and set `OPENAI_BASE_URL` to its `url`.

    Each role's script is a list of answers, taken in turn, or a function of the `Request`. An answer is text, a dict
    that is sent as JSON, a `Reply`, or for the judge what `Request.verdict` takes. With no answer left, the writer
    and editor send numbered drafts and the judge repeats its last, or passes everything. A draft is sent between the
    tags that the prompt shows; `Reply(text, tagged=False)` sends it bare. An editor that is shown several parts at
    once answers with a list. The comparer says whether a repaired part means what it did: by default, yes.
    """

    def __init__(self, *, writer: Script = (), editor: Script = (), judge: Script = (), comparer: Script = ()) -> None:
        self.writer, self.editor, self.judge, self.comparer = writer, editor, judge, comparer
        self.requests: list[Request] = []
        self.most_at_once = 0
        self._at_once = 0
        self._turns = Counter[str]()
        self._changed = threading.Condition()
        self._released = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
        self._server.shutdown()
        self._server.server_close()

    def calls(self, role: str) -> list[Request]:
        return [request for request in self.requests if request.role == role]

    def wait_for(self, count: int, timeout: float = 30) -> None:
        """Block until this many requests have arrived."""
        with self._changed:
            if not self._changed.wait_for(lambda: len(self.requests) >= count, timeout):
                raise TimeoutError(f"only {len(self.requests)} of {count} requests arrived")

    def release(self) -> None:
        """End every delay, now and from now on."""
        self._released.set()

    def answer(self, request: Request) -> tuple[Reply, Any]:
        """The script's next reply, and its body."""
        role = request.role
        with self._changed:
            turn, script = self._turns[role], getattr(self, role)
            self._turns[role] += 1
            self.requests.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
            self._changed.notify_all()
        try:
            if callable(script):
                answer = script(request)
            else:
                answer = script[turn] if turn < len(script) else script[-1] if script and role == "judge" else None
            reply = answer if isinstance(answer, Reply) else Reply(answer)
            self._released.wait(reply.delay)
            return reply, _body(request, reply, f"Draft {turn + 1} by the {role}.")
        finally:
            with self._changed:
                self._at_once -= 1


def _body(request: Request, reply: Reply, usual: str) -> Any:
    if reply.body is not None or reply.status != 200:
        return {"error": {"message": f"Scripted status {reply.status}"}} if reply.body is None else reply.body
    content = reply.content
    extras: dict[str, Any] = {}
    if request.is_yes_or_no and not isinstance(content, str | dict):
        content, extras = _yes_or_no(request, True if content is None else content)
    elif request.is_second_look and not isinstance(content, str | dict):
        content = f"As scripted. So: {_yes_or_no(request, True if content is None else content)[0]}"
    elif request.role == "comparer" and not isinstance(content, str | dict):
        content = {"same_meaning": content is not False}
    elif len(request.drafts) > 1 and isinstance(content, list):
        content = "\n".join(enclosed(text, tag) for tag, text in zip(request.drafts, content, strict=True))
    elif request.role == "judge" and not isinstance(content, str | dict):
        content = request.verdict(True if content is None else content)
    text = usual if content is None else content if isinstance(content, str) else json.dumps(content)
    if (tag := request.tag) and _wants_tags(request, reply, text):
        text = enclosed(text, tag)
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": reply.finish_reason}
    counted = {"prompt_tokens": len(request.text) // 4 + 1, "completion_tokens": len(text) // 4 + 1}
    usage = counted | {"total_tokens": sum(counted.values())} if reply.usage is True else reply.usage or None
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": request.model,
        "choices": [choice | extras],
        "usage": usage,
    }


def _yes_or_no(request: Request, answer: Any) -> tuple[str, dict[str, Any]]:
    """The word, and its log probabilities. A float is the probability of Yes, and a grade the one that earns it."""
    (answer,) = answer if isinstance(answer, Sequence) else [answer]
    if isinstance(answer, bool | float):
        yes = float(answer)
    else:
        yes = (answer - 1) ** 2 / ((answer - 1) ** 2 + (5 - answer) ** 2)
    likeliest = [{"token": word, "logprob": math.log(p)} for word, p in (("Yes", yes), ("No", 1 - yes)) if p]
    logprobs = {"content": [{"top_logprobs": likeliest}]} if request.body.get("logprobs") else None
    return "Yes" if yes > 0.5 else "No", {"logprobs": logprobs}


def _wants_tags(request: Request, reply: Reply, text: str) -> bool:
    """An answer that imitates a model's whole reply, and not only its draft, goes as it is."""
    if reply.tagged is not None:
        return reply.tagged
    file = _FILE.search(request.text)
    is_fenced = without_fence(text, file=file[1] if file else "") != text
    return not (
        is_fenced
        or any(f"<{tag}>" in text for tag in (request.tag, *request.drafts))
        or text.startswith(_REPLY_OPENINGS)
    )


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024
    endpoint: ScriptedEndpoint


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # Tests kill their clients.
            super().handle()

    def do_POST(self) -> None:
        sent = self.rfile.read(length := int(self.headers["Content-Length"]))
        if len(sent) < length:
            raise ConnectionError
        reply, body = self.server.endpoint.answer(
            Request(json.loads(sent), {k.lower(): v for k, v in self.headers.items()})
        )
        if reply.hang_up:
            raise ConnectionError
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": str(len(data)),
            **reply.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet."""
