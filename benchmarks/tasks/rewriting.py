"""The peer for documents: a loop that rewrites the whole text, given redraft's fixes in redraft's words."""

from benchmarks.systems.common import ROUNDS, side_by_side
from benchmarks.tasks.prose import sentence_around
from benchmarks.tasks.sampling import read
from benchmarks.tasks.style import LEAST_KEPT, content_kept, faults
from benchmarks.tasks.work import Attempt, Attempts, Task, Trial
from redraft.core.tags import tag_for, tagged

TEMPERATURE = 0.3  # Most of its reply is to be a copy.
ORDER = "Make only these fixes. Copy every other sentence word for word, and leave nothing out."
AFTER_LOSS = "Your last try lost content. Do not shorten or summarize."


def rewrite_loop(trial: Trial) -> Attempts:
    def rewrite(task: Task) -> list[Attempt]:
        attempts: list[Attempt] = []
        while len(attempts) < ROUNDS and faults(best := best_draft(task.text, attempts)):
            has_lost = bool(attempts) and content_kept(task.text, attempts[-1].draft) < LEAST_KEPT
            messages = [{"role": "user", "content": _prompt(best, has_lost)}]
            call = trial.meter.ask({"model": trial.model, "messages": messages, "temperature": TEMPERATURE})
            attempts.append(read(trial.work, call))
        return attempts

    return side_by_side(rewrite, trial.tasks)


def best_draft(original: str, attempts: list[Attempt], least_kept: float = LEAST_KEPT) -> str:
    """The earliest with the fewest faults, of those that keep enough of the original."""
    drafts = [a.draft for a in attempts if a.draft and content_kept(original, a.draft) >= least_kept]
    return min([original, *drafts], key=lambda draft: len(faults(draft)))


def _prompt(draft: str, has_lost: bool) -> str:
    tag = tag_for(draft)
    ending = f"Put the whole text, with the fixes made, between <{tag}> and </{tag}>."
    return "\n\n".join([tagged(draft), f"{ORDER}\n{_orders(draft)}", f"{AFTER_LOSS} {ending}" if has_lost else ending])


def _orders(draft: str) -> str:
    """Each sentence at fault is quoted once, with all its fixes."""
    fixes: dict[str, list[str]] = {}
    for fault in sorted(faults(draft), key=lambda fault: fault.span):
        fixes.setdefault(sentence_around(draft, *fault.span), []).append(fault.fix)
    return "\n".join(f'- "{sentence}": {" ".join(orders)}' for sentence, orders in fixes.items())
