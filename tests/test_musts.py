"""A missed must passes at no bar, wherever a pass is decided or reported."""

import json
from pathlib import Path

import redraft
from redraft import Job
from redraft.core import loop, versions
from redraft.core.batch.rows import RowRun, is_finished
from redraft.core.calibration import Calibration, Judged
from redraft.core.result import Round, Verdict
from redraft.core.state import State
from redraft.core.steering import Steering
from redraft.core.steps import Mark, Outcome, Vote
from redraft.history.payloads import pack, unpack
from redraft.reports.findings import bar_in_reach
from tests.batches import COMMAND, JOB, output, products
from tests.helpers import ROOT
from tests.simulation import play

RUBRIC = {"task": "Pitch Lisbon.", "musts": ["names a place"], "qualities": ["vivid"]}
MISSED = Job(start="Mine.", musts=["m"], qualities=["q"], max_rounds=0, models={"votes": 3})


def miss(step):
    return Outcome(checks=[], vote=Vote(marks={"must_1": Mark(value=0), "quality_1": Mark(value=5)}))


def test_a_draft_that_meets_every_must_beats_a_higher_score_that_misses_one(endpoint):
    endpoint.judge = [[False, 5], [True, 2], [False, 5]]
    result = redraft.refine(**RUBRIC, bar=5, max_rounds=2)
    assert (result.exit, result.best_round) == ("max_rounds", 1)
    assert [(round.score, round.missed_must) for round in result.rounds] == [(7, True), (4, False), (7, True)]


def test_the_report_and_the_terminal_say_why_a_score_above_the_bar_did_not_pass(cli, endpoint):
    endpoint.judge = [[False, 5]]
    result = redraft.refine(**RUBRIC, bar=5)
    finding = bar_in_reach(Job(**RUBRIC), result)
    assert finding.tone == "bad" and "at no bar" in finding.reason and "a quality" in finding.reason
    assert "misses a must" in cli("show", result.id).output


def test_a_lower_bar_neither_passes_a_missed_must_nor_calls_the_panel():
    _, state = play(MISSED, miss)
    Steering(bar=1).apply(state)
    assert loop.due_exit(state) == "max_rounds"
    assert len(state.best.votes) == 1


def test_a_run_under_old_rules_still_forgives_one_after_it_continues_as_new():
    _, state = play(MISSED.but(bar=7), miss, rules=versions.FILLS_VARIABLES)
    assert loop.due_exit(unpack(State, pack(state))) == "cleared_bar"
    assert len(state.best.votes) == 2


def test_a_lower_bar_does_not_pass_a_row_that_missed_a_must(cli, endpoint):
    Path("job.toml").write_text(JOB)
    products("a")
    endpoint.judge = [False]
    cli(*COMMAND)
    paid = len(endpoint.requests)
    assert cli(*COMMAND, "--bar", 5).exit_code == 3
    assert (output()[0]["exit"], len(endpoint.requests)) == ("max_rounds", paid)


def test_a_row_that_old_rules_passed_with_a_missed_must_goes_on():
    stored = json.loads((ROOT / "tests" / "histories" / "format-2" / "missed_must.result").read_text())
    first = stored["rounds"][0]
    run = RowRun.load({"result": stored | {"exit": "cleared_bar", "best_round": 0, "score": first["score"]}})
    run.result.rounds = [round.summary() for round in run.result.rounds]
    assert not is_finished(run, MISSED.but(bar=first["score"]))


def test_a_calibration_suggests_no_bar_that_counts_on_a_missed_must():
    def draft(is_good, score, met):
        return [
            Judged("line", is_good, ["id"], [Round(round=0, score=score, verdicts=[Verdict(criterion="m", met=met)])])
        ]

    rows = [draft(True, 9, True), draft(True, 7, False), draft(False, 6, False), draft(False, 4, True)]
    found = Calibration(id="c", rows=4, repeats=1, pairs=False, bar=5).measured(rows)
    assert (found.false_passes.share, found.missed_passes.share) == (0, 0.5)
    assert (found.best_bar.bar, found.best_bar.good) == (5, 0.5)
