"""Runs that are played twice: in peace, and while workers and the server are killed and the endpoint misbehaves."""

import asyncio
import logging
import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count

import click

import redraft
from benchmarks.cluster import Cluster, cluster
from redraft.core.drafts import digest
from redraft.core.names import STANDING_QUEUE
from redraft.embedded.temporal import ensure_temporal
from redraft.testing import Reply, Request, ScriptedEndpoint

FAULT_RATE = 0.15
CALL_SECONDS = 3
FAULTS = [
    Reply(status=429, headers={"Retry-After": "1"}),
    Reply(status=500),
    Reply(status=503),
    Reply(hang_up=True),
    Reply(delay=CALL_SECONDS + 1, hang_up=True),
    Reply(body=b"<html>Bad gateway</html>"),
]


@dataclass
class Report:
    runs: int
    rows_of_a_batch: int
    kills: int
    server_kills: int
    faults: int
    answers: int
    wrong_results: int
    repeats_of_recorded_calls: int
    repeats_of_calls_in_flight: int
    seconds: float


class Provider:
    """Its answer depends on the prompt alone, so a run that survives must end as it would have in peace."""

    def __init__(self, seed: int, fault_rate: float, delay: float) -> None:
        self.seed, self.fault_rate, self.delay = seed, fault_rate, delay
        self.asked, self.answered, self.faults = Counter[str](), Counter[str](), 0
        self.last_request: dict[str, int] = {}
        self.prompts_of: dict[int, set[str]] = {}
        self._serial = count(1)

    def __call__(self, request: Request) -> Reply:
        key = digest(request.text)
        self.asked[key] += 1
        self.last_request[key] = serial = next(self._serial)
        luck = random.Random(f"{self.seed} {key} {self.asked[key]}")
        if luck.random() < self.fault_rate:
            self.faults += 1
            return luck.choice(FAULTS)
        self.answered[key] += 1
        # Each reply is signed in its usage, so a run's total tells which of the replies reached its history.
        usage = {"prompt_tokens": 1, "completion_tokens": serial}
        run = re.search(r"Run (\d+)", request.text)[1]
        content = [random.Random(key).choice([1, 2, 2, 3, 3, 4])] if request.criteria else f"Draft {key}."
        self.prompts_of.setdefault(int(run), set()).add(key)
        return Reply(content, usage=usage, delay=self.delay * luck.uniform(0.5, 1.5))


async def play(runs: int) -> list[redraft.Result]:
    """So many runs of their own, and as many again as the rows of a batch."""
    # What a batch learns about writing afresh depends on which rows end first, and the kills change that.
    job, options = {"task": "Run {{ n }}.", "qualities": ["good"], "fresh_after": 0}, {"task_queue": STANDING_QUEUE}
    alone = (redraft.aio.refine(job, variables={"n": n}, **options) for n in range(runs))
    rows = [{"n": n} for n in range(runs, 2 * runs)]
    batch, *results = await asyncio.gather(redraft.aio.batch(job, rows, concurrency=runs // 4 + 1, **options), *alone)
    for row in batch.rows:  # A batch's result has no drafts in its rounds.
        results.append(await redraft.aio.show(row.result.id))
        if (results[-1].exit, results[-1].draft) != (row.result.exit, row.result.draft):
            raise click.ClickException(f"the batch is wrong about its row {row.line}")
    return results


def disturb(running: Cluster, kills: int, chance: random.Random, is_over) -> tuple[int, int]:
    """Kill until the count is reached or the runs have ended. Every third victim is the server."""
    done = 0
    while done < kills and not is_over():
        time.sleep(chance.uniform(1, 3))
        done += 1
        if done % 3:
            running.kill_worker(0)
            running.add_worker()
        else:
            running.kill_server()
            time.sleep(chance.uniform(0, 1))
            ensure_temporal()
    return done, done // 3


def chaos(runs: int, kills: int, seed: int) -> Report:
    outcomes = []
    for provider in (Provider(seed, 0, 0), Provider(seed, FAULT_RATE, delay=min(2, kills / 10))):
        endpoint = ScriptedEndpoint(writer=provider, editor=provider, judge=provider)
        with (
            endpoint,
            cluster(endpoint.url, REDRAFT_CALL_SECONDS=str(CALL_SECONDS + 0.5)) as running,
            ThreadPoolExecutor() as pool,
        ):
            for _ in range(3 if provider.fault_rate else 1):
                running.add_worker()
            started, results = time.monotonic(), pool.submit(asyncio.run, play(runs))
            endpoint.wait_for(1, timeout=60)
            killed = disturb(running, kills if provider.fault_rate else 0, random.Random(seed), results.done)
            outcomes.append(results.result())
    calm, stormy = (
        [(r.exit, r.draft, [(x.draft, x.score) for x in r.rounds]) for r in results] for results in outcomes
    )
    # If no recorded call was made again, what a run recorded of each call is the last request for it.
    repeats = sum(
        result.usage.output_tokens != sum(provider.last_request[key] for key in provider.prompts_of[n])
        for n, result in enumerate(outcomes[1])
    )
    return Report(
        runs=runs,
        rows_of_a_batch=runs,
        kills=killed[0],
        server_kills=killed[1],
        faults=provider.faults,
        answers=provider.answered.total(),
        wrong_results=sum(a != b for a, b in zip(calm, stormy, strict=True)),
        repeats_of_recorded_calls=repeats,
        repeats_of_calls_in_flight=provider.answered.total() - len(provider.answered),
        seconds=round(time.monotonic() - started),
    )


@click.command()
@click.option("--runs", default=200)
@click.option("--kills", default=30)
@click.option("--seed", default=1)
def main(runs: int, kills: int, seed: int) -> None:
    """Kill workers and the server under concurrent runs and a batch, and count the calls."""
    logging.getLogger("redraft").setLevel(logging.ERROR)  # Every run would say why it is waiting.
    print("| Measure | Count |\n|---|---|")
    for name, value in vars(chaos(runs, kills, seed)).items():
        print(f"| {name.replace('_', ' ').capitalize()} | {value:,} |")
