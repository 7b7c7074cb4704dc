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
from redraft.core.markup import new_markup, with_markup
from redraft.core.parts import Part, Replacement
from redraft.core.places import enclosing_paths, value_at
from redraft.core.replies import read_json, read_tagged, read_text, without_made_up_tags
from redraft.core.sifting import own_problem
from redraft.core.untagged import is_source

_STRAY_CLOSING = re.compile(r"\n</[\w-]+>\Z")


def read_replacement(reply: str, tag: str, part: Part, job: Job, *, is_alone: bool) -> Replacement:
    """`is_alone`: the reply is for this part only, so it may do without tags."""
    is_code = part.span is not None and is_source(job.checks.draft_file)
    try:
        text = _text_for(reply, tag, part, job, is_alone)
        new = _as_value(text, part) if part.is_json else _as_text(text, part, is_code)
    except UnusableReplyError as error:
        return Replacement(problem=str(error))
    is_prose = _has_meaning_to_keep(part, is_code)
    if problem := _problem(part, new, job) or (meaning.lost_meaning(part, new) if is_prose else ""):
        return Replacement(problem=problem)
    is_in_doubt = is_prose and not meaning.surely_holds(part, new)
    return Replacement(span=part.span, path=part.path, new=new, is_in_doubt=is_in_doubt)


def _text_for(reply: str, tag: str, part: Part, job: Job, is_alone: bool) -> str:
    is_tagged = f"<{tag}>" in reply
    if not is_alone and not is_tagged:
        raise UnusableReplyError("the reply left it out")
    shown = part.old if isinstance(part.old, str) else ""
    if re.search(rf"<{tag}>\s*</{tag}>", reply) and not read_tagged(reply, tag, shown):
        return ""
    reply = without_made_up_tags(reply, tag, " ".join([shown, *part.fixes]))
    is_short_field = part.path and not part.is_json and len(shown) <= SLACK
    if (part.kind == "wording" or is_short_field) and not is_tagged and "\n\n" not in shown:
        reply = reply.strip().partition("\n\n")[0]  # A second paragraph is a remark.
    return read_text(reply, tag, shown=shown, file=job.checks.draft_file if part.span else "")


def _as_value(text: str, part: Part) -> Draft:
    try:
        value = read_json(text)
    except UnusableReplyError:
        return text.strip()  # A string without its quotes. The checks will say whether one belongs there.
    path = part.path or ""
    if isinstance(value, dict) and enclosing_paths(path)[0] in value:
        with suppress(KeyError):  # It answered with the whole record.
            return value_at(value, path)
    return value


def _as_text(text: str, part: Part, is_code: bool) -> str:
    fitted = _indented(text, part.old) if is_code else _fitted(text, part)
    return text if fitted == part.old else fitted  # Then the white space was at fault.


def _indented(code: str, old: str) -> str:
    """A model often drops the indentation."""
    indent = old[: len(old) - len(old.lstrip(" \t"))]
    code = code.rstrip("\r\n")
    return code if code[:1].isspace() else textwrap.indent(code, indent)


def _fitted(text: str, part: Part) -> str:
    """Prose with the markup of its part, and the white space around it."""
    old, text = part.old, text.strip()
    if text.startswith('"') and not old.startswith('"'):
        with suppress(ValueError):
            text = str(parse_json(text))
    if part.kind == "wording" and "</" not in old:
        text = _STRAY_CLOSING.sub("", text)
    if part.kind == "wording" and (markup := new_markup(text, old)):
        raise UnusableReplyError(f"it added {markup}")
    if part.kind == "wording" and "\n" not in old:  # It may be a cell or an item.
        text = " ".join(line.strip() for line in text.splitlines() if line.strip())
    # Another order may have been about the markup, which shows once keeping it has failed.
    if text and (part.kind == "wording" or not (part.miss.tries or meaning.orders_less(part))):
        text = with_markup(text, part)
    before, after = old[: len(old) - len(old.lstrip())], old[len(old.rstrip()) :]
    return text and before + text + after


def _problem(part: Part, new: Draft, job: Job) -> str:
    if new == part.old and type(new) is type(part.old):
        return "nothing changed"
    if problem := meaning.damage(part, new):
        return problem
    return _by_wording_checks(part.old, new, job.checks) if part.kind == "wording" else ""


def _by_wording_checks(old: str, new: str, checks: Checks) -> str:
    """The merge would find this too, but only after a model had been paid to compare the two."""
    on_wording = Checks.load({name: getattr(checks, name) for name in (*WORDING_CHECKS, "seconds")})
    before, after = (list(run_checks(on_wording, text)) for text in (old, new))
    depends_on_neighbours = all(check.passed for check in before)
    return "" if depends_on_neighbours else own_problem(before, after)


def _has_meaning_to_keep(part: Part, is_code: bool) -> bool:
    """The checks hold code and short fields to their purpose, and the judge reads its own passages again."""
    if is_code or part.kind == "judge" or part.is_json:
        return False
    return part.span is not None or part.kind == "wording" or len(part.old) > SLACK
