"""Runs a second, time a run and memory, beside pydantic-ai on Temporal. Every run makes eight scripted calls."""

import json
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait

import click
import psutil

from benchmarks.endpoint import Endpoint, scripted
from benchmarks.environments import System, fresh_home, running, variables
from benchmarks.systems.common import MODEL, MUSTS, QUALITIES, ROUNDS, TASK
from benchmarks.tables import print_table
from redraft.embedded.daemon import HOST
from redraft.embedded.temporal import DATABASE, Temporal, ensure_temporal

CALLS = 8
SINGLE_RUNS = 9
SLOW_SECONDS = 2


class StockTemporal(Temporal):
    """The server of pydantic-ai's guide, `temporal server start-dev`, on a file so that it too is durable."""

    def arguments(self, ports: list[int]) -> list[str]:
        places = [f"--ip={HOST}", f"--port={ports[0]}", f"--ui-port={ports[1]}", f"--db-filename={DATABASE}"]
        return ["server", "start-dev", *places, "--dynamic-config-value=frontend.enableServerVersionCheck=false"]

    def settings(self, ports: list[int]) -> dict[str, str]:
        return {}


def time_waves(program: System, endpoint: Endpoint, at_once: int, repeats: int) -> tuple[float, int]:
    """The median seconds that `at_once` runs take, and the most that were open together."""
    seconds = program.call("waves", at_once=at_once, repeats=repeats)
    counts, expected = endpoint.counts(), CALLS * (1 + at_once * repeats)
    if counts["calls"] != expected:
        raise click.ClickException(f"{program.name} made {counts['calls']} calls, not {expected}")
    return statistics.median(seconds), counts["most_open"]


def speed(system: str, address: str, runs: int) -> tuple[float, float]:
    """Runs a second, and the seconds of a run on its own."""
    with scripted() as endpoint:
        env = variables(endpoint.url, TEMPORAL_ADDRESS=address)
        with running(system, env) as program:
            alone, _ = time_waves(program, endpoint, 1, SINGLE_RUNS)
        with running(system, env) as program:
            together, _ = time_waves(program, endpoint, runs, 1)
    return runs / together, alone


def batch_speed(rows: int, at_once: int) -> float:
    """Rows a second through `redraft batch`, from the start of its process to its end."""
    with fresh_home() as home, scripted() as endpoint:
        ensure_temporal()
        job = {"task": f"{TASK} Number {{{{ number }}}}.", "musts": MUSTS, "qualities": QUALITIES, "max_rounds": ROUNDS}
        job["fresh_after"] = 0  # Like the peer, it edits in every round.
        (home / "job.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in job.items()))
        (home / "rows.csv").write_text("\n".join(["number", *map(str, range(rows))]))
        command = ["redraft", "batch", "job.toml", "rows.csv", "--out=out.csv", f"--concurrency={at_once}"]
        env, started = variables(endpoint.url, REDRAFT_MODEL=MODEL), time.perf_counter()
        subprocess.run([sys.executable, "-m", *command], cwd=home, env=env, capture_output=True)
        seconds = time.perf_counter() - started
        if (calls := endpoint.counts()["calls"]) != CALLS * rows:
            raise click.ClickException(f"the batch made {calls} calls, not {CALLS * rows}")
    return rows / seconds


def compare_speed(runs: int) -> None:
    with fresh_home():
        address = ensure_temporal().address
        ours = speed("with_redraft", address, runs)
        same = speed("with_pydantic_ai", address, runs)
    with fresh_home():
        shipped = speed("with_pydantic_ai", f"{HOST}:{StockTemporal().ensure()[0]}", runs)
    results = {"redraft": ours, "pydantic-ai, stock server": shipped, "pydantic-ai, redraft's server": same}
    print_table(
        "Eight calls a run (instant scripted endpoint)",
        ["System", f"Runs a second, {runs} at once", "redraft's multiple", "One warm run", "redraft's share"],
        [
            [name, f"{rate:.1f}", f"{ours[0] / rate:.1f}x", f"{alone:.2f} s", f"{ours[1] / alone:.0%}"]
            for name, (rate, alone) in results.items()
        ],
    )
    batches = {rows: batch_speed(rows, runs) for rows in (runs, 10 * runs)}
    print_table(
        f"The same through `redraft batch`, {runs} rows at once, start-up included",
        ["Rows", "Rows a second", "Multiple of pydantic-ai's, stock server", "On redraft's server"],
        [
            [f"{rows:,}", f"{rate:.1f}", f"{rate / shipped[0]:.1f}x", f"{rate / same[0]:.1f}x"]
            for rows, rate in batches.items()
        ],
    )


def hold_open(runs: int) -> None:
    with (
        fresh_home(),
        scripted(delay=SLOW_SECONDS) as endpoint,
        running("with_redraft", variables(endpoint.url)) as program,
        ThreadPoolExecutor(1) as pool,
    ):
        worker, peak = psutil.Process(program.process.pid), 0
        wave = pool.submit(time_waves, program, endpoint, runs, 1)
        while wait([wave], timeout=0.2).not_done:
            peak = max(peak, worker.memory_info().rss)
        seconds, most_open = wave.result()
    print_table(
        f"One redraft worker and its callers in one process (scripted endpoint, {SLOW_SECONDS} s a call)",
        ["Runs", "Most between first and last call", "Peak memory", "Time"],
        [[f"{runs:,}", f"{most_open:,}", f"{peak / 1e6:,.0f} MB", f"{seconds:.0f} s"]],
    )


@click.command()
@click.option("--runs", type=click.IntRange(1), default=100, show_default=True, help="Concurrent runs, for speed.")
@click.option("--open-runs", type=click.IntRange(0), default=1000, show_default=True, help="For memory; 0 skips it.")
def main(runs: int, open_runs: int) -> None:
    """Runs a second, time a run and memory, beside pydantic-ai on Temporal."""
    compare_speed(runs)
    if open_runs:
        hold_open(open_runs)
