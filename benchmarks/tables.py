"""Print results as Markdown, ready for the docs."""

from collections.abc import Iterable, Sequence

OUTPUT_WEIGHT = 5  # providers charge about five times as much for output


def weighted(sent: float, received: float) -> float:
    return sent + OUTPUT_WEIGHT * received


def print_table(title: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (head, ["---"] * len(head), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
