"""What three rounds of editing cost, in characters of prompts, schemas and replies, on a scripted endpoint."""

import click

from benchmarks.endpoint import SHORT_WORDS, scripted
from benchmarks.environments import fresh_home, running, variables
from benchmarks.script import Script
from benchmarks.tables import print_table, weighted

LONG_WORDS = 1500
PLAIN = "Hand-written loop, a verdict per criterion"
MODULES = {
    "redraft": "with_redraft",
    "LangGraph, one score": "with_langgraph",
    "pydantic-ai, one score": "with_pydantic_ai",
    "dspy.Refine, one score": "with_dspy",
    PLAIN: "plain",
}


def compare(title: str, systems: list[str], words: int, changes: int, *, existing: bool) -> None:
    drafts = Script(words, changes).drafts
    rows, costs = [], []
    with scripted(words, changes) as endpoint:
        for system in systems:
            with running(MODULES[system], variables(endpoint.url)) as program:
                if program.call("refine", start=drafts[0] if existing else None) != drafts[-1]:
                    raise click.ClickException(f"{system} did not reach the script's last draft")
            counts = endpoint.counts()
            costs.append(weighted(counts["sent"], counts["received"]))
            figures = (counts["calls"], counts["sent"], counts["received"], costs[-1])
            rows.append([system, *(f"{figure:,}" for figure in figures), f"{costs[0] / costs[-1]:.0%}"])
    head = ["System", "Calls", "Characters in", "Characters out", "Weighted", "redraft's share"]
    print_table(f"{title} (scripted endpoint)", head, rows)
    if existing:
        print(f"\nOf redraft's {costs[0]:,}, the judge's readings of the document are {sum(map(len, drafts)):,}.")


@click.command()
@click.option("--changes", type=click.IntRange(1, 80), default=3, help="Sentences of the long draft rewritten a round.")
def main(changes: int) -> None:
    """Cost of three edit rounds, on a long document and on a short draft."""
    with fresh_home():
        title = f"An existing {LONG_WORDS:,}-word document, three rounds that each rewrite {changes} sentences"
        compare(title, list(MODULES), LONG_WORDS, changes, existing=True)
        title = f"A new {SHORT_WORDS}-word draft and three rounds"
        compare(title, ["redraft", PLAIN], SHORT_WORDS, 3, existing=False)
