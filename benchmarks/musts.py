"""How often a judge is right about a must. Each text has three that it meets and three near misses (model-labelled)."""

import json
from pathlib import Path

import click

import redraft
from benchmarks.tables import print_table, weighted
from redraft.core.intervals import wilson

DATA = Path(__file__).parent / "data"
MUSTS_A_TEXT = 6
PARAMS = {"judge": {"temperature": 0}}  # As a small judge has by default.
JOB = {"task": "{{ task }}", "start": "{{ draft }}", "musts": [f"{{{{ must_{n} }}}}" for n in range(MUSTS_A_TEXT)]}


def share(count: int, total: int) -> str:
    low, high = wilson(count, total)
    return f"{count} of {total}: {count / total:.0%} ({low:.0%} to {high:.0%})"


@click.command()
@click.argument("split", type=click.Choice(["tuning", "held-out"]))
@click.option("--model", default="local", show_default=True)
@click.option("--concurrency", default=1, show_default=True)
def main(split: str, model: str, concurrency: int) -> None:
    """A judge's verdicts on labelled musts. A repeated command carries on."""
    texts = [json.loads(line) for line in (DATA / f"musts-{split}.jsonl").read_text(encoding="utf-8").splitlines()]
    rows = [
        {"task": text["task"], "draft": text["draft"]} | {f"must_{n}": must for n, must in enumerate(text["musts"])}
        for text in texts
    ]
    batch = redraft.batch(JOB, rows, model=model, max_rounds=0, concurrency=concurrency, params=PARAMS)
    results = [redraft.show(row.result.id) for row in batch.rows]
    judged = [
        (verdict, text["musts"][verdict.criterion])
        for text, result in zip(texts, results, strict=True)
        for verdict in result.rounds[0].verdicts
    ]
    wrong = [(verdict, is_met) for verdict, is_met in judged if verdict.met != is_met]
    for verdict, is_met in wrong:
        click.echo(f"{'Met' if is_met else 'Unmet'}, but: {verdict.model_dump_json(exclude_defaults=True)}", err=True)
    total, usage = MUSTS_A_TEXT * len(texts), batch.usage
    figures = [
        share(len(judged) - len(wrong), total),
        share(sum(not is_met for _, is_met in wrong), total // 2),
        f"{usage.calls:,}",
        f"{weighted(usage.input_tokens, usage.output_tokens):,.0f}",
    ]
    print_table(f"{model} on the {split} musts", ["Right", "Unmet, but passed", "Calls", "Weighted tokens"], [figures])
