"""Time and memory of the commands that take files, and of a service's calls, at a usual size and at ten times it."""

import random
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import click
import psutil

import redraft
from benchmarks.cluster import cluster
from benchmarks.endpoint import scripted
from benchmarks.report import prose
from benchmarks.review import timed
from benchmarks.systems.common import MODEL
from benchmarks.tables import print_table

# The script's first draft gets 2 of 5, which clears this bar.
STANDARD = 'qualities = ["is specific"]\nbar = 4\nmax_rounds = 0\ncontext = "glossary.md"\n'
FILE_SENTENCES = 240  # About 20 KB.
GLOSSARY_SENTENCES = 600


def command(folder: Path, *arguments: str) -> str:
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "redraft", *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode not in (0, 3):
        raise click.ClickException(f"`{' '.join(arguments)}` ended with status {process.returncode}")
    return f"{time.perf_counter() - started:.1f} s, {peak / 1e6:.0f} MB"


def write_files(folder: Path, files: int) -> None:
    rng = random.Random(files)
    (folder / "glossary.md").write_text(prose(rng, GLOSSARY_SENTENCES))
    (folder / "summary.toml").write_text('task = "Summarise {{ text }}"\n' + STANDARD)
    (folder / "digest.toml").write_text('task = "Give a digest of {{ text }}"\n' + STANDARD)
    (folder / "gate.toml").write_text(STANDARD + "[checks]\nmax_sentence_words = 30")
    for number in range(files):
        path = folder / "sources" / ("docs" if number % 5 == 0 else "other") / f"{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"Caf\u00e9 {number}. " + prose(rng, FILE_SENTENCES), encoding="utf-8")


def measure(files: int) -> dict[str, str]:
    with scripted() as endpoint, cluster(endpoint.url) as running:
        home = running.home
        write_files(home, files)
        batch = ("batch", "summary.toml", "sources", "--out", "summaries", "--id", "old")
        check = ("check", "gate.toml", "sources/docs", "--junit", "report.xml")
        found = {"`batch`, folder to folder": command(home, *batch), "The same again": command(home, *batch)}
        found["`export` to xlsx"] = command(home, "export", "old", "--out", "old.xlsx")
        found["`check` on a fifth of the files"] = command(home, *check)
        found["The same, unchanged"] = command(home, *check)
        command(home, "batch", "digest.toml", "sources", "--out", "digests", "--id", "new")
        found["`compare`, with its page"] = command(home, "compare", "old", "new", "--out", "change.html")
        found["`show` by a prefix"] = command(home, "show", "ol")
        return found | in_a_service(files // 10)


def in_a_service(runs: int) -> dict[str, str]:
    job = {"task": "Describe a mug.", "qualities": ["is specific"], "bar": 4}
    redraft.refine(job, model=MODEL)
    handles: list[redraft.Run] = []
    times = {"`start`": [timed(lambda: handles.append(redraft.start(job, model=MODEL))) for _ in range(runs)]}
    times["`result`"] = [timed(run.result) for run in handles]
    times["`open`"] = [timed(lambda run=run: redraft.open(run.id)) for run in handles]
    times["`watch`"] = [timed(lambda run=run: list(run.watch())) for run in handles]
    return {f"{call}, each of a tenth as many runs": f"{median(took) * 1000:.0f} ms" for call, took in times.items()}


@click.command()
@click.option("--files", type=click.IntRange(10), default=100, show_default=True, help="The usual size.")
def main(files: int) -> None:
    """Folders, checks, comparisons and handles."""
    usual, large = measure(files), measure(10 * files)
    print_table(
        "Files of 20 KB, with 50 KB of context (instant scripted endpoint)",
        ["Step", f"{files:,} files", f"{10 * files:,} files"],
        [[step, usual[step], large[step]] for step in usual],
    )
