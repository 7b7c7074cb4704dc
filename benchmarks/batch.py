"""A small and a large batch, each killed halfway: time per row, memory, and whether any row is lost or repeated."""

import csv
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import click
import psutil

from benchmarks.endpoint import scripted
from benchmarks.environments import fresh_home, variables
from benchmarks.systems.common import MODEL
from benchmarks.tables import print_table
from redraft.core.batch import CONCURRENCY
from redraft.embedded.temporal import ensure_temporal

CALLS = 2  # The script's first draft gets 2 of 5, which clears this bar.
JOB = f"""
task = "Describe the product {{{{ name }}}}."
qualities = ["is specific"]
bar = 4
models = {{ writer = "{MODEL}", editor = "{MODEL}", judge = "{MODEL}" }}
"""


class Measures(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    repeated_calls: int
    rerun_seconds: float


def measure(rows: int, concurrency: int) -> Measures:
    with fresh_home() as home, scripted() as endpoint:
        skus = [f"{number:06}" for number in range(rows)]
        (home / "job.toml").write_text(JOB)
        (home / "rows.csv").write_text("sku,name\n" + "".join(f"{sku},item {sku}\n" for sku in skus))
        ensure_temporal()
        command = [sys.executable, "-m", "redraft", "batch", "job.toml", "rows.csv", "--out", "out.csv"]
        calls, peak = 0, 0

        def run(kill_at: int | None = None) -> tuple[float, float]:
            """Seconds on the clock, and of CPU."""
            nonlocal calls, peak
            started, cpu = time.perf_counter(), 0.0
            process = psutil.Popen(
                [*command, f"--concurrency={concurrency}"],
                cwd=home,
                env=variables(endpoint.url),
                stdout=subprocess.DEVNULL,
            )
            while process.poll() is None:
                try:
                    peak, cpu = max(peak, process.memory_info().rss), max(cpu, sum(process.cpu_times()[:2]))
                except psutil.NoSuchProcess:
                    continue
                calls += endpoint.counts()["calls"]
                if kill_at and calls >= kill_at:
                    process.kill()
                time.sleep(0.05)
            if bool(process.returncode) != bool(kill_at):
                raise click.ClickException(f"the batch ended with status {process.returncode}")
            calls += endpoint.counts()["calls"]
            return time.perf_counter() - started, cpu

        first, second = run(kill_at=rows * CALLS // 2), run()
        check_output(home / "out.csv", skus)
        paid, rerun = calls, run()
        if calls != paid or not 0 <= paid - rows * CALLS <= concurrency:
            raise click.ClickException(f"{rows:,} rows took {paid:,} calls, and {calls - paid:,} more when run again")
        return Measures(first[0] + second[0], first[1] + second[1], peak, paid - rows * CALLS, rerun[0])


def check_output(file: Path, skus: list[str]) -> None:
    with file.open(newline="", encoding="utf-8") as lines:
        rows = list(csv.DictReader(lines))
    passed = [row["sku"] for row in rows if row["exit"] == "cleared_bar" and row["draft"]]
    if passed != skus or len({row["run_id"] for row in rows}) != len(skus):
        raise click.ClickException("the output has lost, repeated or reordered rows")


@click.command()
@click.option("--small", type=click.IntRange(100), default=1000, show_default=True, help="Rows.")
@click.option("--large", type=click.IntRange(100), default=10_000, show_default=True, help="Rows.")
@click.option("--concurrency", type=click.IntRange(1), default=CONCURRENCY, show_default=True)
def main(small: int, large: int, concurrency: int) -> None:
    """A small and a large batch, each killed halfway and run again."""
    results = [(rows, measure(rows, concurrency)) for rows in (small, large)]
    usual = results[0][1].seconds / small
    print_table(
        f"Two calls a row, {concurrency} rows at once, kill -9 halfway (instant scripted endpoint)",
        ["Rows", "Time per row", "Multiple", "Command's CPU per row", "Peak memory", "Calls repeated", "Run again"],
        [
            [
                f"{rows:,}",
                f"{found.seconds / rows * 1000:.0f} ms",
                f"{found.seconds / rows / usual:.2f}x",
                f"{found.cpu_seconds / rows * 1000:.0f} ms",
                f"{found.peak_bytes / 1e6:.0f} MB",
                found.repeated_calls,
                f"{found.rerun_seconds:.1f} s",
            ]
            for rows, found in results
        ],
    )
