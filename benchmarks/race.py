"""A race of 5 models by 100 inputs by 3 runs, against Temporal's limits on a history and a payload."""

import os
import time
from collections.abc import Iterator
from unittest.mock import patch

import click
from google.protobuf.message import Message
from temporalio.api.common.v1 import Payloads
from temporalio.api.history.v1 import HistoryEvent

import redraft
from benchmarks.environments import fresh_home, variables
from benchmarks.tables import print_table
from redraft.client.session import close_sessions, get_session
from redraft.history.events import events_of
from redraft.system.threads import blocking
from redraft.testing import ScriptedEndpoint

MODELS, INPUTS, RUNS, OUTPUT_BYTES = 5, 100, 3, 4096
MIB = 1024 * 1024
THINKERS = {
    "task": {"task": "Describe item {{ n }}."},
    "job": {"job": {"task": "Describe item {{ n }}.", "checks": {"min_words": 1}}},
}


@blocking
async def histories(id: str) -> list[list[HistoryEvent]]:
    found: list[list[HistoryEvent]] = []
    async for event in events_of((await get_session()).client, id):
        found += [[]] * (event.event_id == 1)
        found[-1].append(event)
    return found


def payload_sizes(message: Message) -> Iterator[int]:
    if isinstance(message, Payloads):
        yield message.ByteSize()
    for _, value in message.ListFields():
        if isinstance(value, Message):
            yield from payload_sizes(value)


def play(thinker: str) -> list[str]:
    with (
        fresh_home(),
        ScriptedEndpoint(writer=lambda _: "Word by word on." * (OUTPUT_BYTES // 16)) as endpoint,
        patch.dict(os.environ, variables(endpoint.url), clear=True),
    ):
        started = time.monotonic()
        result = redraft.race(
            THINKERS[thinker],
            rows=[{"n": n} for n in range(INPUTS)],
            models=[f"model-{n}" for n in range(MODELS)],
            reference="best",
            judge="best",
            runs=RUNS,
            scorer=lambda reference, candidate: reference == candidate,
        )
        seconds, parts = time.monotonic() - started, histories(result.id)
        blocking(close_sessions)()
    if (measured := sum(bool(row.judge and row.scorer) for row in result.rows)) != MODELS * INPUTS * RUNS:
        raise click.ClickException(f"only {measured} runs were judged and scored: {result.notes}")
    return [
        thinker,
        f"{len(endpoint.requests):,}",
        str(len(parts)),
        f"{max(map(len, parts)):,}",
        f"{max(sum(event.ByteSize() for event in part) for part in parts) / MIB:.1f} MiB",
        f"{max(size for part in parts for event in part for size in payload_sizes(event)) / 1024:.0f} KiB",
        f"{seconds:.0f} s",
    ]


@click.command()
def main() -> None:
    """The largest history and payload of a large race, against Temporal's limits."""
    print_table(
        f"{MODELS} models, {INPUTS} inputs, {RUNS} runs, outputs of {OUTPUT_BYTES // 1024} KB (scripted endpoint)",
        ["Thinker", "Calls", "Executions", "Most events", "Largest history", "Largest payload", "Time"],
        [*map(play, THINKERS), ["Temporal's limit", "", "", "51,200", "50 MiB", "2,048 KiB", ""]],
    )
