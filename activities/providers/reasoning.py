"""Reasoning that a server left in the content. It is removed only where it is provably wrapping."""

import re

_BLOCKS = {
    "<think>": "</think>",
    "<thought>": "</thought>",
    "<thinking>": "</thinking>",
    "<reasoning>": "</reasoning>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "<|channel>thought": "<channel|>",
}
_OPENED_BY_TEMPLATE = "<think>"
"""Some chat templates end the prompt with this, so the reply holds only the closing tag."""
_NAMED_IN_PROSE = {"<thinking>", "<reasoning>"}
"""Users choose these for their own formats, and may ask for them by the bare name in any language."""

# A draft runs from its tag to the matching one, or from a tag that starts a line to the end if none matches.
_DRAFT = re.compile(
    r"<(draft-[0-9a-f]{8})>(?:(?!<\1>).)*?</\1>|^<(draft-[0-9a-f]{8})>(?:(?!</?\2>).)*+\Z", re.DOTALL | re.MULTILINE
)
_JSON_START = re.compile(r"\s*(?:[{\[]|```)")
_GAP = re.compile(r"(?:\s*\n| (?=\S))?")
_QUOTES = ("`", '"', "'")
_SENTENCE_ENDS = ("\n", ".", "!", "?", "\u3002", "\uff01", "\uff1f")


def without_reasoning(content: str, prompt: str, *, wants_json: bool, was_parsed: bool = False) -> str:
    """What follows the reasoning. `was_parsed` means that the server sent reasoning in a field of its own."""
    start = content.lstrip()
    opened = next((tag for tag in _BLOCKS if start.startswith(tag)), None)
    opening = opened or _OPENED_BY_TEMPLATE
    closing = _BLOCKS[opening]
    if not opened and closing not in content:
        return content
    drafts = list(_DRAFT.finditer(content))
    ends = [end for end in re.finditer(re.escape(closing), content) if _may_end_reasoning(end, drafts)]

    if wants_json:
        if not opened and _JSON_START.match(content):
            return content
        if before_json := [end for end in ends if _JSON_START.match(content, end.end())]:
            return _after(before_json[0])
    elif before_a_draft := [end for end in ends if drafts and end.end() <= drafts[-1].start()]:
        harmless = [end for end in before_a_draft if _keeps_every_draft(end, drafts, prompt)]
        return _after(harmless[-1]) if harmless else content
    elif _is_mentioned(opening, prompt):
        return content

    if opened:
        return _after(ends[0]) if ends else ""
    is_wrapping = bool(ends) and not was_parsed and _closes_unopened_reasoning(ends[0])
    return _after(ends[0]) if is_wrapping else content


def _may_end_reasoning(tag: re.Match[str], drafts: list[re.Match[str]]) -> bool:
    is_in_a_draft = any(draft.start() <= tag.start() < draft.end() for draft in drafts)
    is_quoted = tag.string.endswith(_QUOTES, 0, tag.start()) and tag.string.startswith(_QUOTES, tag.end())
    return not (is_in_a_draft or is_quoted)


def _keeps_every_draft(tag: re.Match[str], drafts: list[re.Match[str]], prompt: str) -> bool:
    """Whether each text that was asked for comes after the tag, so that any before it was only a rehearsal."""
    asked = {name for draft in drafts if (name := draft[1] or draft[2]) in prompt}
    return all(f"<{name}>" in tag.string[tag.end() :] for name in asked)


def _closes_unopened_reasoning(tag: re.Match[str]) -> bool:
    """Whether a lone closing tag stands between two texts, and not within a sentence or a code block."""
    before, after = tag.string[: tag.start()], tag.string[tag.end() :]
    is_in_code = before.count("```") % 2 == 1
    follows_a_sentence = not before or before.endswith(_SENTENCE_ENDS)
    precedes_a_text = bool(after.strip()) and not after.startswith((" ", ",", "."))
    return follows_a_sentence and precedes_a_text and not is_in_code and _OPENED_BY_TEMPLATE not in before


def _is_mentioned(opening: str, prompt: str) -> bool:
    """Whether the task or the draft speaks of this tag, so that the answer may well hold it."""
    if opening in prompt or _BLOCKS[opening] in prompt:
        return True
    name = re.escape(opening.strip("<>[]"))
    wording = name if opening in _NAMED_IN_PROSE else rf"\b{name}\W{{1,3}}(?:xml )?(?:tag|element|block)"
    return re.search(wording, prompt, re.IGNORECASE) is not None


def _after(tag: re.Match[str]) -> str:
    """The rest, less the gap that follows the tag. The indent of its first line stays."""
    return _GAP.sub("", tag.string[tag.end() :], count=1)
