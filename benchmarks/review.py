"""How long a reviewer waits, in Chromium, on a real batch in which every row has failed."""

import csv
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import click
from playwright.sync_api import Page

from benchmarks.endpoint import scripted
from benchmarks.environments import fresh_home, variables
from benchmarks.report import chromium
from benchmarks.systems.common import MODEL, MUSTS, QUALITIES
from benchmarks.tables import print_table

JOB = f"""
task = "Describe the product {{{{ name }}}}."
musts = {MUSTS}
qualities = {QUALITIES}
max_rounds = 0
models = {{ writer = "{MODEL}", editor = "{MODEL}", judge = "{MODEL}" }}
"""
REDRAFT = [sys.executable, "-m", "redraft"]
ITEMS = 20
EDITED_SHARE = 50
"""One row in this many is accepted in the spreadsheet."""


def run_batch(folder: Path, url: str, rows: int) -> None:
    (folder / "job.toml").write_text(JOB)
    (folder / "rows.csv").write_text("name\n" + "".join(f"item {number}\n" for number in range(rows)))
    run(folder, url, "batch", "job.toml", "rows.csv", "--out", "out.csv", "--id", "shop")


def run(folder: Path, url: str, *arguments: str) -> None:
    done = subprocess.run([*REDRAFT, *arguments], cwd=folder, env=variables(url), capture_output=True, text=True)
    if done.returncode != 3 or "Not taken" in done.stderr:
        raise click.ClickException(done.stderr)


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def press(page: Page, key: str) -> None:
    """Until the next page has loaded."""
    with page.expect_navigation():
        page.keyboard.press(key)


def correct(page: Page) -> None:
    page.keyboard.press("c")
    page.keyboard.insert_text("Corrected. ")
    page.keyboard.press("Control+Enter")
    page.locator("#item:not([data-refresh]) #best", has_text="Corrected.").wait_for()


def in_the_browser(folder: Path, url: str) -> dict[str, str]:
    command = [*REDRAFT, "serve", "--port", "0"]
    server = subprocess.Popen(command, cwd=folder, env=variables(url), stdout=subprocess.PIPE, text=True)
    try:
        address = server.stdout.readline().strip()
        with chromium() as browser, browser.new_page() as page:
            times = {"The queue, as a new server's first request": [timed(lambda: page.goto(f"{address}queue/shop"))]}
            times["The queue, again"] = [timed(page.reload) for _ in range(5)]
            press(page, "Enter")
            times["The next item"] = [timed(lambda: press(page, "n")) for _ in range(ITEMS)]
            times["Accept, and the next item"] = [timed(lambda: press(page, "a")) for _ in range(ITEMS)]
            corrections = times["A correction, until its verdict shows"] = []
            for _ in range(5):
                corrections.append(timed(lambda: correct(page)))
                press(page, "n")
            times["Download as xlsx"] = [timed(lambda: page.request.get(f"{address}download/shop"))]
    finally:
        server.kill()
        server.wait()
    return {name: f"{median(took):.2f} s (at most {max(took):.2f})" for name, took in times.items()}


def in_a_spreadsheet(folder: Path, url: str) -> dict[str, str]:
    with (folder / "out.csv").open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    for row in rows[EDITED_SHARE::EDITED_SHARE]:
        row["accept"] = "yes"
    with (folder / "edited.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    took = timed(lambda: run(folder, url, "review", "edited.csv"))
    return {f"`redraft review`, with one row in {EDITED_SHARE} accepted": f"{took:.1f} s"}


@click.command()
@click.option("--small", type=click.IntRange(100), default=100, show_default=True, help="Rows.")
@click.option("--large", type=click.IntRange(100), default=10_000, show_default=True, help="Rows.")
def main(small: int, large: int) -> None:
    """Review a small and a large batch."""
    found = []
    for rows in (small, large):
        with fresh_home() as home, scripted() as endpoint:
            run_batch(home, endpoint.url, rows)
            found.append(in_the_browser(home, endpoint.url) | in_a_spreadsheet(home, endpoint.url))
    head = ["Step", f"{small:,} rows", f"{large:,} rows"]
    print_table(
        "Medians (instant scripted endpoint)", head, [[step, found[0][step], found[1][step]] for step in found[0]]
    )
