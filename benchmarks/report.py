"""How long reports take to write and to open, on synthetic results: python -m benchmarks.report"""

import random
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

import click
from playwright.sync_api import Browser, sync_playwright

from redraft.core.batch.result import BatchResult, BatchRow
from redraft.core.job import Job
from redraft.core.result import CheckResult, Result, Round, Verdict
from redraft.core.score import score
from redraft.core.usage import Usage
from redraft.reports.batch import batch_page
from redraft.reports.run import run_page

JOB = Job(
    task="Describe {{ product }} for a shop.",
    musts=["names the material", "makes no health claim"],
    qualities=["concrete", "easy to read"],
    checks={"max_words": 80},
)
SYLLABLES = ("ba", "co", "di", "fe", "lu", "ma", "no", "ri", "sa", "te")
WORDS = [a + b + c for a in SYLLABLES for b in SYLLABLES for c in ("", *SYLLABLES)]
SPEND = Usage(calls=2, input_tokens=600, output_tokens=200, usd=0.0002)


@contextmanager
def chromium() -> Iterator[Browser]:
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


def prose(rng: random.Random, sentences: int) -> str:
    return " ".join(" ".join(rng.choices(WORDS, k=12)).capitalize() + "." for _ in range(sentences))


def synthetic_run(
    rng: random.Random, id: str, *, rounds: int = 4, sentences: int = 5, is_stuck: bool = False
) -> Result:
    """Random marks, and drafts that each differ from the best by a few words. A stuck run never clears the bar."""
    result = Result(id=id, exit="max_rounds", bar=8, draft=prose(rng, sentences), best_round=0)
    for number in range(rounds):
        marks = {c.key: int(rng.random() < 0.75) if c.is_must else rng.randint(3, 5) for c in JOB.criteria}
        marks["must_1"] *= not is_stuck
        points, at = score(JOB, marks), rng.randrange(len(result.draft))
        round = Round(round=number, action="edit" if number else "write", score=points, usage=SPEND)
        round.draft = result.draft[:at] + prose(rng, 1)[:30] + result.draft[at + 30 :]
        round.checks, round.feedback = [CheckResult(name="max_words", closeness=1)], prose(rng, 2)
        for c in JOB.criteria:
            mark = {"met": bool(marks[c.key])} if c.is_must else {"grade": marks[c.key]}
            round.verdicts.append(Verdict(criterion=c.text, evidence=prose(rng, 1), **mark))
        result.rounds.append(round)
        result.usage += SPEND
        if points > (result.score or 0):
            round.kept, result.score, result.draft, result.best_round = True, points, round.draft, number
        if points >= 8:
            result.exit = "cleared_bar"
            break
    return result


def synthetic_batch(rows: int) -> BatchResult:
    rng = random.Random(0)
    return BatchResult(
        id="synthetic",
        title=JOB.task,
        started=datetime.now(UTC),
        job=JOB.model_dump(mode="json"),
        bar=8,
        scale=10,
        criteria=[criterion.text for criterion in JOB.criteria],
        columns=["sku", "product"],
        rows=[
            BatchRow(
                line=n + 2, values={"sku": f"{n:05}", "product": rng.choice(WORDS)}, result=synthetic_run(rng, f"r{n}")
            )
            for n in range(rows)
        ],
    )


@click.command()
def main() -> None:
    """Render reports of synthetic results, and open them in Chromium."""
    rng = random.Random(0)
    cases = {
        "A batch of 10 rows": lambda: (batch_page, synthetic_batch(10)),
        "A batch of 10,000 rows": lambda: (batch_page, synthetic_batch(10_000)),
        "4 rounds on 400 KB": lambda: (run_page, JOB, synthetic_run(rng, "long", sentences=4800, is_stuck=True)),
        "1,000 rounds on 100 KB": lambda: (
            run_page,
            JOB,
            synthetic_run(rng, "many", rounds=1000, sentences=1200, is_stuck=True),
        ),
    }
    print("| Page | Size | Rendered in | Opens in |\n|---|---|---|---|")
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        for name, case in cases.items():
            render, *facts = case()
            path, started = Path(folder, "page.html"), time.perf_counter()
            size = path.write_bytes(render(*facts).encode())
            rendered, opened = time.perf_counter() - started, []
            for _ in range(3):
                with browser.new_page() as page:
                    started = time.perf_counter()
                    page.goto(path.as_uri())
                    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
                    opened.append(time.perf_counter() - started)
            print(f"| {name} | {size / 1e6:.1f} MB | {rendered:.1f} s | {median(opened):.1f} s |")
