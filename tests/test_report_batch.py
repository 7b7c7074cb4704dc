"""What the pages of a batch and of a comparison say."""

import json
import re

import pytest

import redraft
from benchmarks.report import synthetic_batch
from redraft.core.compare.answering import compare_batches
from redraft.core.result import Result
from redraft.reports import batch_findings
from redraft.reports.batch import batch_page
from redraft.reports.compare import compare_page
from redraft.reports.compare_findings import measure_lines
from redraft.testing import Reply
from tests.test_report_words import words_of


@pytest.fixture
def run_batch(endpoint, cli):
    """On rows numbered from 0, whose first draft is "Item N."."""
    endpoint.writer = lambda request: re.search(r"Item \d+\.", request.text)[0]
    job = {"task": "Sell Item {{ n }}.", "max_rounds": 0}
    return lambda rows, **keys: redraft.batch(job | keys, [{"n": n} for n in range(rows)], fresh=True)


def rows_of(page):
    return json.loads(re.search(r'application/json">(.*?)</script>', page)[1])["rows"]


def test_a_mean_says_how_few_rows_it_is_of(run_batch):
    page = words_of(batch_page(run_batch(4, musts="sells", checks={"contains": ["1"]})))
    assert "Passed 25% 1 of 4 rows Fail a check 3 of 4 rows" in page
    assert "Mean of 1 score 10" in page


def test_passing_the_checks_is_not_a_grade(run_batch):
    page = words_of(batch_page(run_batch(2, checks={"contains": ["1"]})))
    assert "Can the checks be passed? For some. 1 of 2 rows passed every check." in page
    assert not re.search(r"[Ss]core|\bbar\b", page)


def test_a_grade_that_others_make_up_for_is_no_failure(run_batch, endpoint):
    endpoint.judge = [[4, 5]]
    page = words_of(batch_page(run_batch(2, qualities=["warm", "plain"], bar=9)))
    assert "Passed 100%" in page
    assert "warm 0 of 2 0 of 2" in page


def test_without_a_bar_no_row_passes_or_fails():
    batch = synthetic_batch(3)
    batch.bar, batch.job = None, {"task": "Go.", "functions": {"judge": "a.py:b"}}
    page = words_of(batch_page(batch))
    assert "Finished 3 of 3 there is no bar to pass" in page
    assert "Passed" not in page
    assert "Cleared" not in page


def test_a_missed_must_above_the_bar_is_not_green(run_batch, endpoint):
    endpoint.judge = lambda request: [True, 5] if "0" in request.draft else [False, 5]
    page = batch_page(run_batch(3, musts="sells", qualities="warm", bar=5))
    assert re.findall(r'class="column (\w*)".*?<title>(\d+) rows? from (\d+)', page) == [
        ("good", "1", "10"),
        ("", "2", "7"),
    ]


def test_equal_errors_are_said_once(run_batch, endpoint):
    endpoint.writer = lambda request: "Fine." if "Item 0" in request.text else Reply(status=400)
    batch = run_batch(3, musts="sells")
    for row in synthetic_batch(2).rows:
        row.result = Result(id="", exit="error", error=f"rows.csv, line {row.line}: it has nothing in 'n'")
        batch.rows.append(row)
    error = " ".join(batch.rows[1].result.error.split())
    assert f"Errors 2 rows {error} 2 rows it has nothing in 'n'" in words_of(batch_page(batch))


def test_what_people_did_is_theirs(run_batch, endpoint):
    endpoint.judge = lambda request: "Mine" in request.draft
    batch = run_batch(3, musts="sells", review=True)
    first, second, _ = (row.result.id for row in batch.rows)
    redraft.steer(first, draft="Mine.")
    redraft.resume(first)
    redraft.accept(second)
    page = batch_page(redraft.load_batch(batch.id))
    words = words_of(page)
    assert "2 to review 1 written by a person" in words
    assert "Accepted 1 of 3" in words
    assert "worth it? Nothing to compare." in words
    assert "With a person\u2019s help. 0 of 3 rows reached it." in words
    assert rows_of(page)[0][4] == [
        [0, "first draft: score 7, misses a must", "kept", "Unmet: sells"],
        [1, "a person\u2019s draft, held: score 10", "best", ""],
    ]


def test_a_file_goes_by_its_name():
    batch = synthetic_batch(1)
    batch.is_folder, batch.rows[0].values = True, {"name": "guide/intro.md", "text": "Hello."}
    assert rows_of(batch_page(batch))[0][0][0] == "guide/intro.md"


def test_a_comparison_of_checks_shows_no_grade_and_no_good_news_from_an_easier_standard(run_batch):
    strict, easy = (run_batch(8, checks={"max_words": most}) for most in (1, 2))
    assert rows_of(compare_page(compare_batches(easy, strict)))[0][0][2][0] == "passes"
    eased = compare_batches(strict, easy)
    assert measure_lines(eased)[0].verdict == "higher"
    assert measure_lines(eased)[0].tone == "plain"
    assert "8 got better and 0 got worse, each side by its own standard" in words_of(compare_page(eased))


def test_a_batchs_figures_agree_with_its_rows():
    batch = synthetic_batch(200)
    results, steps = [row.result for row in batch.rows], batch_findings.steps(batch)
    assert [step.cleared for step in steps] == [sum(r.passed and r.best_round == n for r in results) for n in range(4)]
    assert sum(step.tokens for step in steps) == batch.usage.budget_tokens
    assert sum(sum(step.rises) for step in steps) == pytest.approx(sum(r.score - r.rounds[0].score for r in results))
    faults = {fault.name: fault for fault in batch_findings.faults(batch)}
    assert faults["names the material"].first == (sum(not r.rounds[0].verdicts[0].met for r in results), 200)
    assert faults["concrete"].best == (sum(not r.passed and r.best.verdicts[2].grade < 4 for r in results), 200)


def test_a_batch_with_nothing_finished():
    batch = synthetic_batch(2)
    batch.rows[0].result, batch.rows[1].result = Result(id="", exit="error", error="A bad row."), Result(id="open")
    batch.halted = "the budget was spent"
    page = words_of(batch_page(batch))
    assert "1 error 1 unfinished Stopped early: the budget was spent" in page
    assert "Too early to tell." in page
    assert "Passed so far 0 of 2 rows" in page
