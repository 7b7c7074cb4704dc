"""A small and a large batch, each killed halfway: time per row, memory, and whether any row is lost or repeated."""

import csv
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import click
import psutil

import redraft
from benchmarks.cluster import cluster
from benchmarks.endpoint import scripted
from benchmarks.environments import fresh_home, variables
from benchmarks.systems.common import MODEL
from benchmarks.tables import print_table
from redraft.client.session import get_session
from redraft.core.batch import CONCURRENCY
from redraft.core.names import page_prefix
from redraft.embedded.temporal import ensure_temporal
from redraft.system.threads import blocking

CALLS = 2  # The script's first draft gets 2 of 5, which clears this bar.
JOB = f"""
task = "Describe the product {{{{ name }}}}."
qualities = ["is specific"]
bar = 4
models = {{ writer = "{MODEL}", editor = "{MODEL}", judge = "{MODEL}" }}
"""
COMMAND = [sys.executable, "-m", "redraft", "batch", "job.toml", "rows.csv", "--out", "out.csv"]
STARTED_ROWS = 2000


class Measures(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    repeated_calls: int
    rerun_seconds: float


def write_files(folder: Path, rows: int) -> list[str]:
    skus = [f"{number:06}" for number in range(rows)]
    (folder / "job.toml").write_text(JOB)
    (folder / "rows.csv").write_text("sku,name\n" + "".join(f"{sku},item {sku}\n" for sku in skus))
    return skus


def measure(rows: int, concurrency: int) -> Measures:
    with fresh_home() as home, scripted() as endpoint:
        skus = write_files(home, rows)
        ensure_temporal()
        calls, peak = 0, 0

        def run(kill_at: int | None = None) -> tuple[float, float]:
            """Seconds on the clock, and of CPU."""
            nonlocal calls, peak
            started, cpu = time.perf_counter(), 0.0
            process = psutil.Popen(
                [*COMMAND, f"--concurrency={concurrency}"],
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
    with file.open(newline="", encoding="utf-8-sig") as lines:
        rows = list(csv.DictReader(lines))
    passed = [row["sku"] for row in rows if row["exit"] == "cleared_bar" and row["draft"]]
    if passed != skus or len({row["run_id"] for row in rows}) != len(skus):
        raise click.ClickException("the output has lost, repeated or reordered rows")


def start_huge(rows: int) -> None:
    """Hand the rows to a standing worker, and stop the batch once it has continued as new a few times."""
    with scripted() as endpoint, cluster(endpoint.url) as running:
        write_files(running.home, rows)
        started, peak = time.perf_counter(), 0
        process = psutil.Popen([*COMMAND, "--task-queue=redraft", "--detach"], cwd=running.home, stdout=subprocess.PIPE)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        seconds, id = time.perf_counter() - started, process.stdout.read().decode().strip()
        running.add_worker()
        calls = 0
        while calls < CALLS * STARTED_ROWS:
            time.sleep(0.5)
            calls += endpoint.counts()["calls"]
        batch = redraft.stop(id)
        executions, events, history_bytes, payload_bytes = blocking(sizes)(id)
    print_table(
        f"{len(batch.rows):,} rows with --detach, stopped after {batch.exits['cleared_bar']:,}",
        ["Handing over", "Its peak memory", "Executions", "Most events", "Largest history", "Largest payload"],
        [
            [
                f"{seconds:.0f} s",
                f"{peak / 1e6:.0f} MB",
                executions,
                f"{events:,}",
                f"{history_bytes / 2**20:.1f} MiB",
                f"{payload_bytes / 2**10:.0f} KiB",
            ]
        ],
    )


async def sizes(id: str) -> tuple[int, int, int, int]:
    """The batch's executions, and of those and its pages the most events, largest history and largest event."""
    client = (await get_session()).client
    query = f"WorkflowId = '{id}' OR WorkflowId STARTS_WITH '{page_prefix(id)}'"
    histories = [history async for history in client.list_workflows(query).map_histories()]
    event_sizes = [[event.ByteSize() for event in history.events] for history in histories]
    executions = sum(history.workflow_id == id for history in histories)
    return executions, max(map(len, event_sizes)), max(map(sum, event_sizes)), max(map(max, event_sizes))


@click.command()
@click.option("--small", type=click.IntRange(100), default=1000, show_default=True, help="Rows.")
@click.option("--large", type=click.IntRange(100), default=10_000, show_default=True, help="Rows.")
@click.option("--huge", type=click.IntRange(2 * STARTED_ROWS), default=100_000, show_default=True, help="Rows.")
@click.option("--concurrency", type=click.IntRange(1), default=CONCURRENCY, show_default=True)
def main(small: int, large: int, huge: int, concurrency: int) -> None:
    """A small and a large batch, each killed halfway and run again, and the start of a huge one."""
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
    start_huge(huge)
