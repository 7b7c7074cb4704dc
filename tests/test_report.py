"""What the pages say, about real runs on the scripted endpoint."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import redraft
from benchmarks.report import JOB, synthetic_run
from redraft.core.result import Result, Round
from redraft.reports.findings import rounds_worth
from redraft.reports.run import run_page
from redraft.testing import Reply
from tests.test_report_words import words_of

MUSTS = {"task": "Pitch Lisbon.", "musts": ["names a place", "states a budget"], "fresh_after": 0}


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


def test_a_second_draft_that_waits_for_its_verdict_is_not_blamed(endpoint, read):
    endpoint.judge = [False, Reply(delay=30)]
    with ThreadPoolExecutor() as pool:
        pool.submit(redraft.refine, **MUSTS, id="second-draft-report", max_rounds=1)
        endpoint.wait_for(4)
        page = read("second-draft-report")
        endpoint.release()
    assert "worth it? Nothing to compare." in page


def test_rounds_that_repeat_a_draft_are_no_gain(endpoint, read):
    endpoint.editor, endpoint.judge = lambda _: "See Belém.", [False, [True, False]]
    page = read(redraft.refine(**MUSTS, max_rounds=3).id)
    assert "Up to round 1. Editing took the score from 4 to 7. The 2 rounds after that brought no better" in page
    assert "In 2 rounds, the draft was the same as that of round 1." in page
    assert "reachable? No sign of it." in page


def steered(endpoint, marks, *feedback, **draft):
    """A run whose only draft misses both musts, and then a person's round."""
    endpoint.judge = [False, marks]
    id = redraft.refine(**MUSTS, max_rounds=0).id
    redraft.steer(id, *feedback, **draft)
    redraft.resume(id)
    return id


@pytest.mark.parametrize(("marks", "reach"), [(False, "Too early to tell."), (True, "With a person\u2019s help.")])
def test_a_round_that_a_person_asked_for_is_theirs(endpoint, read, marks, reach):
    page = read(steered(endpoint, marks, "Name the tram."))
    assert "A person asked: Name the tram." in page
    assert "worth it? Nothing to compare." in page
    assert "This leaves out 1 round that a person wrote or asked for." in page
    assert f"reachable? {reach}" in page


def test_a_persons_draft_is_not_credited_to_editing(endpoint, read):
    page = read(steered(endpoint, True, draft="Belém, for 40 euros."))
    assert "Best draft written by a person" in page
    assert "A person\u2019s changes from round 0" in page
    assert "reachable? By a person." in page
    assert "Editing" not in page


def test_a_held_draft_that_does_not_pass_and_is_accepted(endpoint, read):
    id = steered(endpoint, [True, False], draft="Belém.")
    assert "correction is held, so no model edits it." in read(id)
    redraft.accept(id)
    page = read(id)
    assert "A person accepted the draft, though it does not pass." in page
    assert "Unmet states a budget" in page


def test_the_loops_gain_is_measured_from_a_persons_draft():
    rounds = [Round(round=n, score=score, kept=True, by_person=n == 1) for n, score in enumerate([2, 6, 7])]
    result = Result(id="run", rounds=rounds, best_round=2, score=7, bar=8, refused=["accept 0: it has changed"])
    page = words_of(run_page(JOB, result))
    assert "Yes. Editing took the score from 6 to 7 in 1 round." in page
    assert "Not acted on: accept 0: it has changed" in page


def test_a_fresh_draft_is_not_called_editing():
    rounds = [Round(round=n, score=score, kept=True, action="write") for n, score in enumerate([2, 6])]
    assert rounds_worth(Result(id="run", rounds=rounds)).reason.startswith("Starting afresh took the score")


def test_passing_the_checks_is_not_a_grade(endpoint, read):
    endpoint.writer, endpoint.editor = ["Good day."], lambda _: "hello"
    page = read(redraft.refine(task="Greet.", checks={"contains": ["hello"]}).id)
    assert "Checks Passed" in page
    assert "Can the checks be passed? Yes. Round 1 passed every check." in page
    assert not re.search(r"[Ss]core|\bbar\b", page)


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
