"""Reading what a model said. Whatever is not clearly a draft raises `UnusableReplyError`."""

import json
import re
from typing import Any

from redraft.core.drafts import clip, parse_json
from redraft.core.errors import UnusableReplyError
from redraft.core.untagged import read_untagged, unfenced_source

SHARED_WORDS = 0.5
"""An edit has more than this share of its words from the draft, and an apology has not."""

_INVISIBLE = " \t\r\n\u200b\u200c\u200d\u2060\ufeff"
_DECLINED = re.compile(r"(?:\A<declined>|<declined>(?=[^<]+</declined>))([^<]*)")
_CUT = re.compile(r"<cut>([^<]*)</cut>")
_CUT_AT_END = re.compile(rf"\n{_CUT.pattern}\s*\Z")
# Small models miscopy a tag, or copy that of an example.
_MISCOPIED_OPENING = re.compile(r"\A\s*(?:<(?:draft|sample)-\w{4,12}>|<draft>(?=.*</draft>\s*\Z))", re.DOTALL)
_MISCOPIED_CLOSING = re.compile(r"</(?:draft|sample)-\w{4,12}>|</[0-9a-f]{8}>|(?m:^</(?:draft|sample)>)|</draft>\s*\Z")
_IN_TAGS = re.compile(r"\s*<(?P<name>[\w-]+)>(?P<text>.*)</(?P=name)>\s*", re.DOTALL)
_NAMES_A_REPLY = re.compile(r"response|answer|edited|revis|rewritten|corrected|output-|result-|sample")
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?', re.DOTALL)
_CONTROL = re.compile(r"[\x00-\x1f]")


def object_schema(**properties: Any) -> dict[str, Any]:
    """An object in the strict form that providers enforce."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def read_text(reply: str, tag: str, *, shown: str = "", file: str = "", keep_fence: bool = False) -> str:
    """What stands between the tags. `shown` is the text to be rewritten, and `file` the name that it is checked as."""
    text = read_tagged(reply, tag, shown)
    declined = _DECLINED.search(_beside(text or "", reply).strip())
    if declined and not _is_an_edit(text or "", shown):
        raise UnusableReplyError(f"the model refused: {clip(declined[1].strip(), 200)}")
    if text is None:
        text = read_untagged(_without_stray_tags(reply, tag), shown=shown, file=file, keep_fence=keep_fence)
    else:
        text = unfenced_source(text, file)
    if not text.strip(_INVISIBLE):
        raise UnusableReplyError("the reply was empty")
    return text


def _is_an_edit(text: str, shown: str) -> bool:
    """A weak editor often does the work, and then uses the refusal's tags for a comment."""
    words, old_words = (set(re.findall(r"\w+", side.lower())) for side in (text, shown))
    return text.strip() != shown.strip() and len(words & old_words) > SHARED_WORDS * len(words)


def read_tagged(reply: str, tag: str, shown: str = "") -> str | None:
    """The text for one tag, or None if the reply does not use it."""
    opening, closing = f"<{tag}>", f"</{tag}>"
    reply = _without_echo(reply, tag)
    reply = reply.rstrip().removesuffix(opening) if reply.rstrip().endswith(opening) else reply  # Meant to close.
    if opening not in reply and "<draft>" not in shown:
        reply = _MISCOPIED_OPENING.sub(opening, reply)
    if opening not in reply:
        return None
    parts = reply.split(opening)[1:]
    texts = {_without_tag_breaks(part.partition(closing)[0]) for part in parts if closing in part}
    if not texts:
        return _without_tag_breaks(_MISCOPIED_CLOSING.split("".join(parts))[0])
    new_texts = {text for text in texts if text.strip() not in ("", shown.strip())}
    if len(new_texts) > 1:
        raise UnusableReplyError("the reply held several texts in tags, not one")
    return max(new_texts or texts)


def without_made_up_tags(reply: str, tag: str, wishes: str) -> str:
    """A weak model may wrap its reply in a tag of its own. `wishes` is whatever could have asked for such a tag."""
    wrapped = _IN_TAGS.fullmatch(reply) if f"<{tag}>" not in reply else None
    if not wrapped:
        return reply
    name = wrapped["name"]
    could_be_meant = f"<{name}" in wishes or "xml" in wishes.lower()
    is_made_up = name.endswith(tag[-8:]) or (_NAMES_A_REPLY.match(name) and not could_be_meant)
    return _without_tag_breaks(wrapped["text"]) if is_made_up else reply


def read_cut(reply: str, text: str) -> str:
    """The editor's reason for a deliberate cut, which it gives beside the text."""
    cut = _CUT.search(_beside(text, reply))
    return cut[1] if cut else ""


def _without_stray_tags(reply: str, tag: str) -> str:
    """A small model may write one tag of the pair, or its bare name."""
    before_tag = re.split(f" ?</?{tag}>", _without_echo(reply, tag), maxsplit=1)[0]
    return _CUT_AT_END.sub("", re.sub(rf"(?i)\A\W*{tag}\W*\n", "", before_tag))


def _without_echo(reply: str, tag: str) -> str:
    """A model may repeat the prompt's words on where to write."""
    return reply.replace(f"<{tag}> and </{tag}>", "")


def _beside(text: str, reply: str) -> str:
    """The reply without any tags that are part of the text."""
    return reply.replace(text, "") if "<" in text and ">" in text else reply


def _without_tag_breaks(text: str) -> str:
    line_break = "\r\n" if text.startswith("\r\n") else "\n"
    return text.removeprefix(line_break).removesuffix(line_break)


def read_json(reply: str) -> Any:
    """The whole reply as JSON. JSON within prose is never picked out: it may be quoted from the draft."""
    text = re.sub(r"\A```\w*|```\Z", "", reply.strip(_INVISIBLE))
    try:
        return parse_json(_JSON_STRING.sub(_escape_controls, text))
    except ValueError as error:
        raise UnusableReplyError(f"the reply was not JSON ({error})") from None


def _escape_controls(string: re.Match[str]) -> str:
    """JSON forbids a raw line break or tab in a string, but it can mean only one thing."""
    return _CONTROL.sub(lambda control: json.dumps(control[0])[1:-1], string[0])
