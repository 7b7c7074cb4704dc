"""How often a judge scores the better answer of an LLMBar pair higher (Zeng et al., arXiv:2310.07641, MIT)."""

from pathlib import Path

import click

import redraft
from benchmarks.tables import print_table

# Fixed before any pair was judged, and not tuned on them.
JOB = {"task": "{{ input }}", "qualities": ["does exactly what the task asks, correctly"]}


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", default="local", show_default=True)
@click.option("--limit", type=int, help="Only this many pairs, from the top.")
def main(data: Path, model: str, limit: int | None) -> None:
    """A judge's agreement with people. DATA holds llmbar/natural.json. A repeated command carries on."""
    found = redraft.calibrate(
        JOB,
        data / "llmbar" / "natural.json",
        judge=model,
        repeats=1,
        limit=limit,
        concurrency=1,  # The two answers of a pair follow each other, so the server can reuse the task's tokens.
        on_progress=lambda done, total: click.echo(f"{done} of {total}", err=True),
    )
    rates = {"Agreement, a tie as half": found.agreement, "Ties": found.ties, "Without ties": found.untied_agreement}
    print_table(
        f"{model} on {found.rows} pairs, {len(found.unjudged)} unjudged: {found.usage}",
        ["Figure", "Pairs", "Share", "95% interval"],
        [
            (name, f"{rate.count:g} of {rate.total}", f"{rate.share:.0%}", f"{rate.low:.0%} to {rate.high:.0%}")
            for name, rate in rates.items()
            if rate
        ],
    )
    print("", *found.advice, sep="\n")
