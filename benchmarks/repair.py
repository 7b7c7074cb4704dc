"""What a repair by part costs, and how its time grows, on a scripted endpoint."""

import os
import random
import time

import click

import redraft
from benchmarks.environments import fresh_home
from benchmarks.script import SENTENCE_WORDS, VOCABULARY
from benchmarks.tables import print_table, weighted
from redraft.client.session import get_session
from redraft.system.threads import blocking
from redraft.testing import Request, ScriptedEndpoint

SIZES = ((40, 12), (100, 250), (200, 500), (398, 1000))
"""Kilobytes and faults."""
CHECKS = {"max_sentence_words": 22, "forbids": r"\butilize\b"}
JOINT = ", and so "


def document(kilobytes: int, faults: int) -> str:
    """Half of the faults are sentences of twice the usual length, and half are a forbidden word."""
    rng = random.Random(0)

    def clause() -> str:
        return " ".join(rng.choices(VOCABULARY.split(), k=SENTENCE_WORDS))

    sentences = [f"{clause()}{JOINT}{clause()}" if n % 2 else f"{clause()} utilize it" for n in range(faults)]
    length = sum(len(sentence) + 3 for sentence in sentences)
    while length < kilobytes * 1024:
        sentences.append(clause())
        length += len(sentences[-1]) + 2.2
    rng.shuffle(sentences)
    paragraphs = (sentences[start : start + 5] for start in range(0, len(sentences), 5))
    return "\n\n".join(" ".join(f"{sentence.capitalize()}." for sentence in paragraph) for paragraph in paragraphs)


def mend(request: Request) -> str:
    return (request.draft or "").replace(JOINT, ". So ").replace("utilize", "use")


@blocking
async def history_size(id: str) -> tuple[int, int, int]:
    """Events, bytes, and the bytes of the largest event."""
    events = (await (await get_session()).client.get_workflow_handle(id).fetch_history()).events
    sizes = [event.ByteSize() for event in events]
    return len(sizes), sum(sizes), max(sizes)


def measure(kilobytes: int, faults: int, endpoint: ScriptedEndpoint) -> list[str]:
    text, began = document(kilobytes, faults), time.perf_counter()
    result = redraft.refine(start=text, checks=CHECKS, model="bench:scripted")
    seconds = time.perf_counter() - began
    if not result.passed or result.rounds[1].faults.fixed != faults:
        raise click.ClickException(f"the {faults} faults were not all fixed in one round")
    rewrite = weighted(len(text) / 4, len(text) / 4)  # The endpoint counts a token for four characters.
    events, history, largest = history_size(result.id)
    return [
        f"{faults:,} in {len(text) // 1024} KB",
        f"{result.usage.calls:,}",
        f"{weighted(result.usage.input_tokens, result.usage.output_tokens) / rewrite:.1%}",
        f"{seconds:.1f} s, {1000 * seconds / faults:.0f} ms a fault",
        f"{events:,} events, {history / 2**20:.1f} MiB, {largest / 1024:,.0f} KiB",
    ]


@click.command()
def main() -> None:
    """Cost and time of repairing documents of four sizes."""
    with fresh_home(), ScriptedEndpoint(editor=mend) as endpoint:
        os.environ["REDRAFT_ENDPOINT_BENCH_URL"] = endpoint.url
        measure(4, 2, endpoint)  # Starts the server and the worker.
        rows = [measure(kilobytes, faults, endpoint) for kilobytes, faults in SIZES]
    head = ["Faults", "Calls", "Cost, as a share of one rewrite", "Time", "History, and its largest event"]
    print_table("Repair by part (scripted endpoint)", head, rows)
