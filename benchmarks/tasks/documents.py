"""Documents edited to a style guide. They are GPT-4's answers in IFEval (Zhou et al., arXiv:2311.07911, CC BY 4.0)."""

import random
import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from statistics import fmean

from benchmarks.tasks.figures import Columns, print_comparisons, print_systems
from benchmarks.tasks.prose import split_sentences
from benchmarks.tasks.rewriting import TEMPERATURE, best_draft, rewrite_loop
from benchmarks.tasks.style import BANNED, CHECKS, MAX_SENTENCE_WORDS, content_kept, faults
from benchmarks.tasks.work import Attempt, Attempts, Task, Work, read_lines, tuning_first

LENGTH = range(280, 431)
PARAGRAPH_WORDS = 25
PROSE_SHARE = 0.85
FEWEST_FAULTS = 4
SAMPLE = 40


@dataclass(frozen=True)
class Edited:
    found: int
    left: int
    left_at_any_loss: int
    """In the draft with the fewest faults, however little content it kept."""
    kept: float
    """The mean share of content words in the drafts that the system gave, whether or not they counted."""
    tokens: float


def read_tasks(data: Path) -> list[Task]:
    """The first answers that suit. Every fourth is for tuning."""
    answers = [row["response"].strip() for row in read_lines(data / "ifeval" / "gpt4_responses.jsonl")]
    tasks = [Task(f"answer-{line}", text) for line, text in enumerate(answers, 1) if _suits(text)]
    return tuning_first(tasks[: WORK.tuning + WORK.held_out], every=4)


def _suits(text: str) -> bool:
    """Prose of the right length, with no table, and with several faults."""
    length = len(text.split())
    in_paragraphs = sum(words for line in text.splitlines() if (words := len(line.split())) >= PARAGRAPH_WORDS)
    is_prose = in_paragraphs >= PROSE_SHARE * length and "|" not in text
    long_sentences = sum(len(sentence.split()) > MAX_SENTENCE_WORDS for sentence in split_sentences(text))
    banned_words = sum(word in BANNED for word in re.findall(r"\w+", text.lower()))
    return length in LENGTH and is_prose and long_sentences + banned_words >= FEWEST_FAULTS


def score(task: Task, attempts: list[Attempt]) -> Edited:
    return Edited(
        found=len(faults(task.text)),
        left=len(faults(best_draft(task.text, attempts))),
        left_at_any_loss=len(faults(best_draft(task.text, attempts, least_kept=0))),
        kept=fmean(content_kept(task.text, attempt.draft) for attempt in attempts),
        tokens=sum(attempt.tokens for attempt in attempts),
    )


def fixed(rows: list[Edited]) -> float:
    return 1 - sum(row.left for row in rows) / sum(row.found for row in rows)


def fixed_at_any_loss(rows: list[Edited]) -> float:
    return 1 - sum(row.left_at_any_loss for row in rows) / sum(row.found for row in rows)


def spend(rows: list[Edited]) -> float:
    return fmean(row.tokens for row in rows)


COLUMNS: Columns[Edited] = {
    "Faults fixed": (fixed, ".0%"),
    "The same, whatever was lost": (fixed_at_any_loss, ".0%"),
    "Passed": (lambda rows: fmean(row.left == 0 for row in rows), ".0%"),
    "Weighted tokens a document": (spend, ",.0f"),
    "Content words kept": (lambda rows: fmean(row.kept for row in rows), ".0%"),
}
COMPARISONS = {
    "Lead in faults fixed, in points": (lambda ours, theirs: 100 * (fixed(ours) - fixed(theirs)), "+.0f"),
    "Tokens, as a share of the peer's": (lambda ours, theirs: spend(ours) / spend(theirs), ".2f"),
}


def report(tasks: list[Task], results: dict[str, Attempts], title: str) -> None:
    rows = {name: list(map(score, tasks, attempts)) for name, attempts in results.items()}
    print_systems(f"{title}, with {sum(len(faults(task.text)) for task in tasks)} faults", rows, COLUMNS)
    print_comparisons(rows, list(WORK.peers), COMPARISONS)


def print_replacements(system: str, tasks: list[Task], attempts: Attempts) -> None:
    """A seeded sample to read, since a passed check is not yet a good text. Changed neighbours are one passage."""
    found = []
    for task, made in zip(tasks, attempts, strict=True):
        old, new = split_sentences(task.text), split_sentences(made[-1].draft)
        for kind, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            if kind != "equal":
                found.append(f"{task.name}\nOld: {' '.join(old[i:j])}\nNew: {' '.join(new[k:m])}")
    sample = random.Random(0).sample(found, min(SAMPLE, len(found)))
    print(f"\n### {len(sample)} of the {len(found)} replacements that {system} kept")
    for number, replacement in enumerate(sample, 1):
        print(f"\n{number}. {replacement}")


WORK = Work(
    tasks=read_tasks,
    tuning=4,
    held_out=12,
    cap=1000,
    job={"start": "{{ text }}", "checks": CHECKS, "params": {"editor": {"temperature": TEMPERATURE}}},
    faults=faults,
    peers={"rewrite": rewrite_loop},
    report=report,
)
