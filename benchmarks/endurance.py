"""The slow proofs: a busy worker, a take-over, a very long run, a very long call and an outage."""

import asyncio
import logging
import statistics
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise

import click
import psutil

import redraft
from benchmarks.cluster import cluster
from redraft.core.names import STANDING_QUEUE
from redraft.testing import Reply, Request, ScriptedEndpoint

JOB = {"task": "Pitch Lisbon.", "qualities": ["vivid"]}


def peak_memory(pid: int) -> Callable[[], float]:
    """Samples a process from now on. The function returned gives its highest resident size in MB."""
    process, samples = psutil.Process(pid), [0]

    def sample() -> None:
        with suppress(psutil.Error):
            while True:
                samples.append(process.memory_info().rss)
                time.sleep(0.2)

    threading.Thread(target=sample, daemon=True).start()
    return lambda: max(samples) / 1e6


def busy() -> str:
    """1,000 open runs on one worker, with 200 slow calls in flight."""

    def slowly(_: Request) -> Reply:
        return Reply(delay=8)

    async def play() -> list[redraft.Result]:
        return await asyncio.gather(
            *(redraft.aio.refine(JOB, task=f"Run {n}.", task_queue=STANDING_QUEUE) for n in range(1000))
        )

    with ScriptedEndpoint(writer=slowly, judge=slowly) as endpoint, cluster(endpoint.url) as running:
        memory = peak_memory(running.add_worker().pid)
        passed = sum(result.passed for result in asyncio.run(play()))
    repeats = len(endpoint.requests) - len(Counter(request.text for request in endpoint.requests))
    calls = f"{len(endpoint.requests):,} calls, {endpoint.most_at_once} at once, {repeats} repeated"
    return f"{passed:,} passed; {calls}; worker {memory():.0f} MB"


def takeover() -> str:
    """kill -9 of a worker during a call, with another standing by. Five times."""
    repeated, ended = [], []
    for _ in range(5):
        with (
            ScriptedEndpoint(writer=[Reply(delay=600)]) as endpoint,
            cluster(endpoint.url) as running,
            ThreadPoolExecutor() as pool,
        ):
            running.add_worker()
            run = pool.submit(redraft.refine, JOB, task_queue=STANDING_QUEUE)
            endpoint.wait_for(1)
            running.add_worker()
            time.sleep(3)
            running.kill_worker(0)
            killed = time.monotonic()
            endpoint.wait_for(2)
            repeated.append(time.monotonic() - killed)
            assert run.result().passed
            ended.append(time.monotonic() - killed)
    return (
        f"the call is repeated after at most {max(repeated):.1f} s, and the run ends after at most {max(ended):.1f} s"
    )


def rounds() -> str:
    """1,000 rounds on a 100 KB draft."""
    start = "".join(f"Sentence {n} of the long guide says very little. " for n in range(2100))
    times: list[float] = []

    def edit(_: Request) -> dict:
        times.append(time.monotonic())
        endpoint.requests.clear()
        return {"edits": [{"find": f"Sentence {len(times)} of", "replace": "A line of"}]}

    with ScriptedEndpoint(editor=edit, judge=[2]) as endpoint, cluster(endpoint.url) as running:
        memory = peak_memory(running.add_worker().pid)
        result = redraft.refine(JOB, start=start, max_rounds=1000, task_queue=STANDING_QUEUE)
        reading = time.monotonic() - times[-1]
    first, last = (statistics.fmean(b - a for a, b in pairwise(part)) * 1000 for part in (times[:200], times[-200:]))
    drafts = len({round.draft for round in result.rounds})
    return (
        f"{result.exit}; {first:.0f} ms a round in the first 200 and {last:.0f} ms in the last; "
        f"worker {memory():.0f} MB; {drafts:,} drafts read back in {reading:.0f} s"
    )


def patience() -> str:
    """A call that takes five minutes, beside a provider that answers 503 for ten."""
    back_at = time.monotonic() + 600

    def write(request: Request) -> Reply:
        return Reply(delay=300) if "Slow" in request.text else Reply(status=503 if time.monotonic() < back_at else 200)

    with ScriptedEndpoint(writer=write) as endpoint, cluster(endpoint.url) as running, ThreadPoolExecutor() as pool:
        running.add_worker()
        slow, down = pool.map(
            lambda task: redraft.refine(JOB, task=task, task_queue=STANDING_QUEUE), ("Slow.", "Down.")
        )
    tries = Counter("Slow" in request.text for request in endpoint.calls("writer"))
    return f"the slow call: {slow.exit} with {tries[True]} request; the outage: {down.exit} after {tries[False]} tries"


TRIALS = {trial.__name__: trial for trial in (busy, takeover, rounds, patience)}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(TRIALS)))
def main(names: tuple[str, ...]) -> None:
    """Run the named trials, or all. `patience` takes ten minutes."""
    logging.getLogger("redraft").setLevel(logging.ERROR)  # Every run would say why it is waiting.
    print("| Trial | Result |\n|---|---|")
    for name in names or TRIALS:
        print(f"| {TRIALS[name].__doc__} | {TRIALS[name]()} |", flush=True)
