"""What the pages say, about real runs on the scripted endpoint."""

import html
import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import redraft
from benchmarks.report import JOB, synthetic_batch, synthetic_run
from redraft.core.result import Result
from redraft.reports import batch_findings
from redraft.reports.batch import batch_page
from redraft.reports.run import run_page
from redraft.testing import Reply

MUSTS = {"task": "Pitch Lisbon.", "musts": ["names a place", "states a budget"], "fresh_after": 0}


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.partition("<body>")[2])).split())


@pytest.fixture
def read(tmp_path):
    return lambda id: words_of(redraft.report(id, tmp_path / "page.html").read_text("utf-8"))


@pytest.mark.parametrize(
    ("judge", "worth", "reach"),
    [
        ([True], "None was needed.", "Yes. Round 0 scored 10 against a bar of 8."),
        ([False, True], "Yes. Editing took the score from 4 to 10 in 1 round", "Yes. Round 1 scored 10"),
        ([False], "No. 2 later rounds brought no better draft", "No sign of it. The best draft is 4 short of 8."),
        (
            [False, [True, False]],
            "Up to round 1.",
            "No sign of it. The best draft is 1 short of 8. No draft met “states",
        ),
        ([[False, True], [True, False]], "No.", "Probably."),
        ([False, False, [True, False]], "Yes.", "Perhaps."),
    ],
)
def test_the_two_questions_are_answered_from_the_rounds(endpoint, read, judge, worth, reach):
    endpoint.judge = judge
    page = read(redraft.refine(**MUSTS, max_rounds=2).id)
    assert f"Was another round worth it? {worth}" in page
    assert f"Is the bar reachable? {reach}" in page


def test_a_draft_kept_on_a_tie_of_failed_checks_is_no_gain(endpoint, read):
    page = read(redraft.refine(task="Greet.", checks={"contains": ["hello"], "max_words": 50}, max_rounds=1).id)
    assert "worth it? No." in page
    assert "The checks are in the way. No draft passed “contains”" in page
    assert 'must contain "hello"' in page


def test_a_ratchet_on_values_has_no_bar_and_its_own_scale(read):
    result = redraft.refine(
        start={"n": -300}, editor=lambda draft: {"n": draft["n"] + 50}, judge=lambda draft: draft["n"], max_rounds=2
    )
    page = read(result.id)
    assert "from -300 to -200" in page
    assert "There is no bar." in page
    assert '"n": -200' in page


def test_an_error_before_any_draft(endpoint, read):
    endpoint.writer = [Reply(status=401)]
    result = redraft.refine(**MUSTS)
    page = read(result.id)
    assert f"A step failed for good. {result.error}" in page
    assert "No draft has been scored." in page


def test_an_unfinished_run(endpoint, read):
    endpoint.judge = [Reply(delay=30)]
    with ThreadPoolExecutor() as pool:
        pool.submit(redraft.refine, **MUSTS, id="unfinished-report")
        endpoint.wait_for(2)
        page = read("unfinished-report")
        endpoint.release()
    assert "unfinished This is the run as it stood" in page
    assert "Draft 1 by the writer." in page
    assert "Nothing to compare." in page


def test_show_diff_compares_with_the_draft_that_was_edited(endpoint, cli):
    endpoint.editor, endpoint.judge = ["See Porto in May.", "See Lisbon in June\x1b[2J."], [False, False, True]
    shown = cli("show", redraft.refine(**MUSTS, start="See Lisbon in May.").id, "--diff").stdout
    assert "changes from round 0:\n  | See [-Lisbon-]{+Porto+} in May.\n" in shown
    assert "changes from round 0:\n  | See Lisbon in [-May-]{+June\ufffd[2J+}.\n" in shown


def test_bad_input_is_named_and_leaves_files_alone(endpoint, cli, tmp_path):
    id = redraft.refine(**MUSTS).id
    for name in ("job.toml", "old.html"):
        (tmp_path / name).write_text("mine")
    for run, out, cause in [
        (id, "job.toml", ".html"),
        ("nope", "new.html", "no run"),
        (id, "no/a.html", "cannot write"),
    ]:
        done = cli("report", run, "--out", out)
        assert (done.exit_code, cause in done.stderr) == (2, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"job.toml": "mine", "old.html": "mine"}
    assert "--force" in cli("report", id, "--out", "old.html").stderr
    cli("report", id, "--out", "old.html", "--force")
    done = cli("report", id, "--out", "old.html")
    assert (done.exit_code, done.stdout) == (0, "")
    assert (tmp_path / "old.html").read_text("utf-8").startswith("<!doctype html>")


def test_a_thousand_rounds_make_a_small_page_that_has_the_best():
    result = synthetic_run(random.Random(0), "many", rounds=1001, is_stuck=True)
    page = run_page(JOB, result)
    assert len(page) < 500_000
    assert page.count("<circle") == 1001
    assert all(f'id="round-{number}"' in page for number in (0, result.best_round, 1000))
    assert "40 of the 1,001 rounds" in page


def test_a_batchs_figures_agree_with_its_rows():
    batch = synthetic_batch(200)
    results, steps = [row.result for row in batch.rows], batch_findings.steps(batch)
    assert [step.cleared for step in steps] == [sum(r.passed and r.best_round == n for r in results) for n in range(4)]
    assert sum(step.tokens for step in steps) == batch.usage.budget_tokens
    assert sum(sum(step.rises) for step in steps) == pytest.approx(sum(r.score - r.rounds[0].score for r in results))
    faults = {fault.name: fault for fault in batch_findings.faults(batch)}
    assert faults["names the material"].first == sum(not r.rounds[0].verdicts[0].met for r in results) / 200
    assert faults["concrete"].best == sum(r.rounds[r.best_round].verdicts[2].grade < 4 for r in results) / 200


def test_a_batch_with_nothing_finished():
    batch = synthetic_batch(2)
    batch.rows[0].result, batch.rows[1].result = Result(id="", exit="error", error="A bad row."), Result(id="open")
    batch.halted = "the budget was spent"
    page = words_of(batch_page(batch))
    assert "1 error 1 unfinished Stopped early: the budget was spent" in page
    assert "Too early to tell." in page
