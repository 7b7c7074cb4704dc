"""How long commands take, as multiples of importing the two libraries that any such tool needs."""

import json
import statistics
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import click

from benchmarks.endpoint import scripted
from benchmarks.environments import fresh_home, running, variables
from benchmarks.script import Script
from benchmarks.systems.common import MODEL, MUSTS, QUALITIES, TASK
from benchmarks.tables import print_table

REDRAFT = Path(sysconfig.get_path("scripts")) / "redraft"
IMPORT = "import openai, temporalio.client"
HUGE_WORDS = 60_000  # just under the limit of 400 KB
OUT_OF_ROUNDS = 3  # the exit status of every scripted run


def job(musts: list[str] = MUSTS) -> list[str]:
    criteria = [f"--must={must}" for must in musts] + [f"--quality={quality}" for quality in QUALITIES]
    return ["run", f"--task={TASK}", f"--model={MODEL}", "--json", *criteria]


class Stopwatch:
    def __init__(self, repeats: int):
        self.repeats = repeats
        self.seconds: dict[str, float] = {}

    def time(self, label: str, command: list[str | Path], url: str, status: int = 0) -> bytes:
        """Record the command's median time, and return what it last printed."""
        seconds = []
        for _ in range(self.repeats):
            began = time.perf_counter()
            done = subprocess.run(command, env=variables(url), stdin=subprocess.DEVNULL, capture_output=True)
            seconds.append(time.perf_counter() - began)
            if done.returncode != status:
                raise click.ClickException(f"{label} ended with status {done.returncode}: {done.stderr.decode()}")
        self.seconds[label] = statistics.median(seconds)
        return done.stdout

    def run_and_read(self, case: str, arguments: list[str], url: str, folder: Path) -> str:
        """Time a run and the commands that read it, and return its ID."""
        id = json.loads(self.time(f"`run`, {case}", [REDRAFT, *arguments], url, OUT_OF_ROUNDS))["id"]
        self.time(f"`show`, {case}", [REDRAFT, "show", id], url)
        self.time(f"`report`, {case}", [REDRAFT, "report", id, "--out", folder / "report.html"], url)
        return id


@click.command()
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
@click.option("--stored", type=click.IntRange(1), default=1000, show_default=True, help="Runs to store, then list.")
def main(repeats: int, stored: int) -> None:
    """Time commands on small and large inputs, with a warm engine."""
    watch, baseline = Stopwatch(repeats), f'`python -c "{IMPORT}"`'
    with fresh_home() as home, scripted() as short, scripted(HUGE_WORDS) as huge:
        url = short.url
        Stopwatch(1).time("The first run, which starts the server", [REDRAFT, *job()], url, OUT_OF_ROUNDS)
        watch.time(baseline, [sys.executable, "-c", IMPORT], url)
        watch.time("`--help`", [REDRAFT, "--help"], url)
        id = watch.run_and_read("short draft", job(), url, home)

        musts = [f"covers point {n} of the plan" for n in range(100 - len(QUALITIES))]
        watch.run_and_read("100 criteria", job(musts), url, home)

        draft = home / "draft.txt"
        size = draft.write_bytes(Script(HUGE_WORDS, 3).drafts[0].encode())
        watch.run_and_read(f"{size // 1024} KB draft", [*job(), f"--from={draft}"], huge.url, home)

        with running("with_redraft", variables(url)) as program:
            program.call("store", runs=stored)
        watch.time(f"`list`, {stored:,} stored runs", [REDRAFT, "list"], url)
        watch.time(f"`show`, {stored:,} stored runs", [REDRAFT, "show", id], url)
    print_table(
        f"Commands on a warm engine, median of {repeats}; a run is three edit rounds (instant scripted endpoint)",
        ["Command", "Time", "Multiple of the import"],
        [[label, f"{took:.2f} s", f"{took / watch.seconds[baseline]:.2f}"] for label, took in watch.seconds.items()],
    )
