"""Reading a reply that ignored the tags. It is the text, less only what is plainly wrapping."""

import re
from collections.abc import Iterator
from typing import Any

from redraft.core.errors import UnusableReplyError

_BLANK_LINES = re.compile(r"\A\ufeff?(?:[ \t]*\r?\n)*")
_FENCE = re.compile(r"^(`{3,})([\w+#.-]*)[ \t]*\r?$", re.MULTILINE)
_OPENER = re.compile(
    r"""\A(?: (?:Sure|Certainly|Of\ course|Okay|OK)[,!.]\ [Hh]ere(?:['\u2019]s|\ is|\ are)
        \ (?:the|an?|your\ (?:\w+\ )?translation)\b
    | Here(?:['\u2019]s|\ is)\ (?:the|an?|your)\ (?:corrected|revised|rewritten|(?:\w+\ )?translation)\b
    )[^\n.]{0,80}:[ \t]*(?:\r?\n)+(?=.*\S)""",
    re.VERBOSE,
)
_REFUSAL = re.compile(
    r"""((I['\u2019]m\ |I\ am\ )?sorry|I\ apologi[sz]e)?[,.]?\ ?(but\ )?
    I(\ can['\u2019]?t|\ cannot|\ won['\u2019]t|(\ am|['\u2019]m)\ (unable|not\ able)\ to)
    \ ((help|assist|comply)(\ you)?\ with|fulfill?|create|generate|provide|write|do)
    \ (that|this|your)(\ request|\ content)?[.!]
    (\ (Let\ me\ know|Is\ there\ anything|If\ you\ have|Feel\ free)\b[^\n]{1,200})?""",
    re.IGNORECASE | re.VERBOSE,
)
_PAGE_LANGUAGES = {"text", "markdown", "restructuredtext", "org", "tex", "html", "typst", "email", "diff"}
_INDENTED = re.compile(r"^(?: {2}|\t)\s*[^\s*+\d-]", re.MULTILINE)  # But not an item of a list.


def read_untagged(reply: str, *, shown: str = "", file: str = "", keep_fence: bool = False) -> str:
    """`shown` is the text that was to be rewritten, and `file` the name under which the draft is checked."""
    text = _BLANK_LINES.sub("", reply).rstrip("\r\n")
    if _REFUSAL.fullmatch(text.strip()):
        raise UnusableReplyError(f"the model refused: {text.strip()}")
    if (opener := _OPENER.match(text)) and opener[0].strip() not in shown:
        text = text[opener.end() :]
    return without_fence(text, shown=shown, file=file, keep_fence=keep_fence)


def without_fence(text: str, *, shown: str = "", file: str = "", keep_fence: bool = False) -> str:
    """For a source file, the first code block that is new. For any other, the text less a fence around all of it."""
    fences = list(_FENCE.finditer(text))
    if len(fences) < 2:
        return text
    if lexer := _lexer_for_source(file):
        blocks = list(_code_blocks(text, fences, lexer))
        if blocks and _INDENTED.search(text, 0, fences[0].start()):
            raise UnusableReplyError("the reply held code both outside a code block and within one")
        return min(blocks, key=lambda block: block.strip() in shown, default=text)  # It may quote the old code first.
    first, *inner, last = fences
    spans_all = first.start() == 0 and not text[last.end() :].strip()
    is_one_block = spans_all and all(len(fence[1]) < len(first[1]) for fence in inner)
    return _between(text, first, last) if is_one_block and not keep_fence else text


def unfenced_source(text: str, file: str) -> str:
    """No source file is one Markdown code block, so there a fence around all of it is wrapping even within tags."""
    fences = list(_FENCE.finditer(text)) if text.startswith("```") else []
    spans_all = len(fences) > 1 and fences[0].start() == 0 and not text[fences[-1].end() :].strip()
    if not spans_all or not (lexer := _lexer_for_source(file)):
        return text
    is_one_block = all(_is_in_string(text, fences[0].end(), fence, lexer) for fence in fences[1:-1])
    return _between(text, fences[0], fences[-1]) if is_one_block else text


def is_source(file: str) -> bool:
    return _lexer_for_source(file) is not None


def _lexer_for_source(file: str) -> Any:
    """None unless the file is known to hold a program or data, in which prose has no place."""
    from pygments.lexers import find_lexer_class_for_filename

    kind = find_lexer_class_for_filename(file.lower()) or find_lexer_class_for_filename(file)
    return kind() if kind and _PAGE_LANGUAGES.isdisjoint(kind.aliases) else None


def _code_blocks(text: str, fences: list[re.Match[str]], lexer: Any) -> Iterator[str]:
    """The blocks in the file's language, then the others. A fence in a string or a comment belongs to the file."""
    if _is_in_string(text, 0, fences[0], lexer):
        return
    others, remaining = [], iter(fences)
    for opening in remaining:
        closing = next((fence for fence in remaining if not _is_in_string(text, opening.end(), fence, lexer)), None)
        if closing and opening[2].lower() in ("", *lexer.aliases):
            yield _between(text, opening, closing)
        elif closing:
            others.append(_between(text, opening, closing))
    yield from others


def _is_in_string(text: str, start: int, fence: re.Match[str], lexer: Any) -> bool:
    """Whether code that begins at `start` is in a string or a comment when it reaches the fence."""
    from pygments.token import Comment, String

    line_break = fence.start() - 1 - start
    for position, kind, token in lexer.get_tokens_unprocessed(text[start:] + "\n"):
        if position + len(token) > line_break:
            is_quoted = kind in String or kind in Comment.Multiline
            return line_break >= 0 and is_quoted
    return False


def _between(text: str, opening: re.Match[str], closing: re.Match[str]) -> str:
    return text[opening.end() : closing.start()].strip("\r\n")
