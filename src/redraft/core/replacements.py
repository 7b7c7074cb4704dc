"""Reading an editor's replacement for a part, and refusing at once what can be told from the part alone."""

import re
import textwrap
from contextlib import suppress

from redraft.core import meaning
from redraft.core.checks.built_in import WORDING_CHECKS
from redraft.core.checks.running import run_checks
from redraft.core.drafts import Draft, parse_json
from redraft.core.errors import UnusableReplyError
from redraft.core.job import Checks, Job
from redraft.core.loss import SLACK
from redraft.core.markup import with_markup
from redraft.core.parts import Part, Replacement
from redraft.core.places import value_at
from redraft.core.replies import read_json, read_tagged, read_text, without_made_up_tags
from redraft.core.sifting import own_problem
from redraft.core.untagged import is_source

_LIST_ITEM = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s", re.MULTILINE)
_TAG = re.compile(r"</?([A-Za-z][\w-]*)>")


def read_replacement(reply: str, tag: str, part: Part, job: Job, *, is_json: bool, is_alone: bool) -> Replacement:
    """`is_alone`: the reply is for this part only, so it may do without tags."""
    is_code = part.span is not None and is_source(job.checks.draft_file)
    try:
        text = _text_for(reply, tag, part, job, is_alone)
        new = _as_value(text, part) if is_json else _as_code(text, part.old) if is_code else _as_prose(text, part.old)
        if part.kind == "wording" and not is_code and not is_json:
            new = with_markup(new, part)
        if problem := _problem(part, new, job, is_code):
            raise UnusableReplyError(problem)
    except UnusableReplyError as error:
        return Replacement(problem=str(error))
    is_in_doubt = _has_meaning_to_keep(part, new, is_code) and not meaning.surely_holds(part, new)
    return Replacement(span=part.span, path=part.path, new=new, is_in_doubt=is_in_doubt)


def _text_for(reply: str, tag: str, part: Part, job: Job, is_alone: bool) -> str:
    if not is_alone and f"<{tag}>" not in reply:
        raise UnusableReplyError("the reply left it out")
    shown = part.old if isinstance(part.old, str) else ""
    if re.search(rf"<{tag}>\s*</{tag}>", reply) and not read_tagged(reply, tag, shown):
        return ""
    reply = without_made_up_tags(reply, tag, " ".join([shown, *part.fixes]))
    is_one_paragraph = part.kind == "wording" or (part.path and shown and part.kind == "check" and "\n" not in shown)
    if is_one_paragraph and f"<{tag}>" not in reply:  # A second is then a remark.
        reply = reply.strip().partition("\n\n")[0]
    return read_text(reply, tag, shown=shown, file=job.checks.draft_file if part.span else "")


def _as_value(text: str, part: Part) -> Draft:
    try:
        value = read_json(text)
    except UnusableReplyError:
        return text.strip()  # A string without its quotes. The checks will say whether one belongs there.
    if isinstance(value, dict) and not isinstance(part.old, dict):
        with suppress(KeyError):  # It may answer with the whole record.
            return field if (field := value_at(value, part.path or "")) is not None else value
    return value


def _as_code(text: str, old: str) -> str:
    """A model often drops the indentation."""
    indent = old[: len(old) - len(old.lstrip(" \t"))]
    text = text.rstrip("\r\n")
    return text if text[:1].isspace() else textwrap.indent(text, indent)


def _as_prose(text: str, old: str) -> str:
    """A passage that was on one line stays so, since it may be a cell or an item."""
    if len(_LIST_ITEM.findall(text)) > len(_LIST_ITEM.findall(old)):
        raise UnusableReplyError("it made a list")
    text = text.strip()
    if text.startswith('"') and not old.startswith('"'):
        with suppress(ValueError):
            text = str(parse_json(text))
    if "\n" not in old:
        text = " ".join(line.strip() for line in text.splitlines() if line.strip())
    before, after = old[: len(old) - len(old.lstrip())], old[len(old.rstrip()) :]
    return text and before + text + after


def _problem(part: Part, new: Draft, job: Job, is_code: bool) -> str:
    if new == part.old and type(new) is type(part.old):
        return "nothing changed"
    if not (isinstance(new, str) and isinstance(part.old, str)):
        return ""
    if problem := meaning.damage(part, new):
        return problem
    if part.kind == "wording" and (tags := set(_TAG.findall(new)) - set(_TAG.findall(part.old))):
        return f"it added the tag <{min(tags)}>"
    if part.kind == "wording" and (problem := _by_wording_checks(part.old, new, job.checks)):
        return problem
    return meaning.lost_meaning(part, new) if _has_meaning_to_keep(part, new, is_code) else ""


def _by_wording_checks(old: str, new: str, checks: Checks) -> str:
    """The merge would find this too, but only after a model had been paid to compare the two."""
    on_wording = Checks.load({name: getattr(checks, name) for name in (*WORDING_CHECKS, "seconds")})
    before, after = (list(run_checks(on_wording, text)) for text in (old, new))
    depends_on_neighbours = all(check.passed for check in before)
    return "" if depends_on_neighbours else own_problem(before, after)


def _has_meaning_to_keep(part: Part, new: Draft, is_code: bool) -> bool:
    """The checks hold code and short fields to their purpose, and the judge reads its own passages again."""
    if is_code or part.kind in ("judge", "schema") or not (isinstance(part.old, str) and isinstance(new, str)):
        return False
    return part.span is not None or part.kind == "wording" or len(part.old) > SLACK
