"""Every example runs as its reader would run it, against the scripted endpoint."""

import json
import random
import re
import runpy
from datetime import date
from pathlib import Path

import pytest

import redraft
from redraft.embedded.temporal import ensure_temporal
from redraft.inputs.rows import read_rows
from tests.helpers import ROOT

EXAMPLES = ROOT / "examples"
TOTALS = "SELECT name, SUM(euros) FROM customers c JOIN orders ON customer_id = c.id {} GROUP BY name ORDER BY 2 DESC"


@pytest.fixture
def run(cli):
    def run_job(name, *flags):
        done = cli("run", EXAMPLES / name, "--json", *flags)
        assert done.exit_code == 0, done.stderr
        return json.loads(done.stdout)

    return run_job


def script(name):
    return runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def scores(result):
    return [round["score"] for round in result["rounds"]]


def test_the_index_lists_every_example_and_no_other():
    linked = {link.split("/")[0] for link in re.findall(r"\]\((.*?)\)", (EXAMPLES / "README.md").read_text("utf-8"))}
    present = {path.name for path in EXAMPLES.iterdir() if not path.name.startswith((".", "_", "README"))}
    assert linked == present


def test_lisbon(run, endpoint):
    endpoint.judge = [[True, False, True, 4], [True, True, True, 3], [True, True, True, 4]]
    result = run("lisbon.toml")
    assert (scores(result), result["draft"]) == ([5, 6, 8], "Draft 2 by the editor.")


def test_style_changes_only_the_sentences_at_fault(run, endpoint):
    fixes = {"Simply c": "C", "Utilize": "Use", " very": "", ", and they": ". They", ", so customers": ". Customers"}

    def mend(text):
        return re.sub("|".join(fixes), lambda found: fixes[found[0]], text)

    endpoint.editor = lambda request: mend(request.draft)
    page = EXAMPLES / "style" / "backups.md"
    assert run("style/job.toml", "--from", page)["draft"] == mend(page.read_text("utf-8"))
    assert len(endpoint.requests) == len(fixes)


def test_shorten_needs_no_judge(run, endpoint):
    endpoint.editor = ["Please walk.", "The lift is being repaired, so please use the stairs."]
    assert run("shorten.toml")["draft"] == endpoint.editor[1]
    assert [request.role for request in endpoint.requests] == ["editor", "editor"]


def test_explain_reaches_four_of_five(run, endpoint):
    endpoint.judge = [[1, 1], [5, 2]]
    assert scores(run("explain.toml")) == [1, 4]


def test_translation_is_checked_before_it_is_judged(run, endpoint):
    endpoint.writer, endpoint.editor = ["Vos colis arrivent lundi."], ["Vos 2 colis arrivent lundi."]
    result = run("translate/job.toml", "--var", "language=French", "--var", "text=Your 2 parcels arrive on Monday.")
    assert scores(result) == [None, 10]
    assert "these numbers are missing: 2" in endpoint.calls("editor")[0].text
    assert "is written in French" in endpoint.calls("judge")[0].text


def test_sql_is_run_and_its_errors_reach_the_editor(run, endpoint):
    right = TOTALS.format("WHERE status = 'paid'")
    endpoint.writer, endpoint.editor = ["SELECT total FROM orders"], [TOTALS.format(""), f"Here:\n```sql\n{right}\n```"]
    assert run("sql/job.toml")["draft"].strip() == right
    first, second = endpoint.calls("editor")
    assert "no such column: total" in first.text
    assert "('Bakery', 120)" in second.text


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("DELETE FROM orders", "not authorized"),
        ("ATTACH ':memory:' AS other", "not authorized"),
        ("SELECT 1; SELECT 2", "one statement"),
        ("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n", "interrupted"),
    ],
)
def test_a_query_can_only_read_and_only_briefly(query, reason):
    passed, said = script("sql/check.py")["gives_the_right_rows"](query)
    assert not passed
    assert reason in said


def test_the_function_is_repaired_until_its_tests_pass(run, endpoint):
    endpoint.editor = ["def median(n):\n    return sorted(n)[len(n) // 2]", "from statistics import median"]
    assert scores(run("repair/job.toml")) == [None, None, 10]
    first, second = endpoint.calls("editor")
    assert "median([9, 1, 5]) gave 1, not 5" in first.text
    assert "median([1, 2, 3, 4]) gave 3, not 2.5" in second.text


@pytest.mark.parametrize(
    "draft",
    [
        "raise SystemExit(0)",
        "raise SystemExit(127)",
        "import os; os._exit(0)",
        "import sys\ndef median(numbers): sys.exit()",
        "import atexit, os; atexit.register(os._exit, 0); median = max",
    ],
)
def test_a_draft_cannot_pass_the_tests_by_ending_them(draft):
    result = redraft.refine(EXAMPLES / "repair/job.toml", start=draft, max_rounds=0)
    assert (result.exit, result.passed) == ("max_rounds", False)


def test_step_and_goal(capsys):
    script("step_and_goal.py")
    assert capsys.readouterr().out == "3 cleared_bar\n"


def test_the_ratchet_keeps_only_gains(monkeypatch):
    monkeypatch.setattr(random, "gauss", random.Random(1).gauss)
    result = script("ratchet.py")["result"]
    kept = [round.score for round in result.rounds if round.kept]
    assert (result.exit, len(result.rounds)) == ("max_rounds", 21)
    assert kept == sorted(set(kept))
    assert result.draft == pytest.approx(2**0.5, abs=0.05)


def test_a_record_comes_back_typed(endpoint):
    booking = {"guest": "the Red Team", "arrives": "2031-05-30"}
    endpoint.writer, endpoint.editor = [booking | {"leaves": "2031-06-03"}], [booking | {"leaves": "2031-06-02"}]
    names = script("typed_record.py")
    assert names["result"].draft == names["Booking"](**booking, leaves=date(2031, 6, 2))
    assert "has 4 nights" in endpoint.calls("editor")[0].text


def test_an_agent_writes_and_edits_with_its_own_instructions(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    endpoint.judge = [False, True]
    result = script("agent_writer.py")["result"]
    assert (result.exit, result.draft, result.usage.calls) == ("cleared_bar", "Draft 1 by the editor.", 4)
    assert all("You write haiku" in endpoint.calls(role)[0].text for role in ("writer", "editor"))


def test_an_existing_application_runs_the_loop_as_a_child(endpoint, spawn, monkeypatch):
    monkeypatch.setenv("TEMPORAL_ADDRESS", ensure_temporal().address)
    endpoint.judge = [False, True]
    out, err = spawn(program=[EXAMPLES / "temporal_app.py"]).communicate(timeout=90)
    assert out == "Release(product='Kettle 2', day=datetime.date(2031, 5, 30), note='Draft 1 by the editor.')\n", err
    assert "ships on 30 May" in endpoint.calls("writer")[0].text


def test_calibration_exposes_a_judge_that_passes_any_apology(cli, endpoint):
    endpoint.judge = lambda request: bool(re.search("sorry|apolog", request.draft, re.IGNORECASE))
    folder = EXAMPLES / "calibrate"
    done = cli("calibrate", folder / "job.toml", folder / "replies.csv", "--repeats", 1)
    assert "83% of drafts as labelled (10 of 12;" in done.stdout
    assert "33% of bad drafts passed (2 of 6;" in done.stdout


def test_ui_strings_keep_to_the_glossary_and_to_their_own_limits(cli, endpoint):
    german = {"Add to cart": "In den Korb", "Go to checkout": "Weiter zur Kasse gehen"}
    german |= {"is empty": "Warenkorb leer.", "Saved to": "Auf dem Merkzettel.", "has expired": "Gutschein abgelaufen."}
    endpoint.writer = lambda request: next(german[text] for text in german if text in request.text)
    endpoint.editor = lambda request: "Zur Kasse" if "the limit is 12" in request.text else "In den Warenkorb"
    folder = EXAMPLES / "localise"
    assert cli("batch", folder / "job.toml", folder / "strings.csv", "--out", "german.xlsx").exit_code == 0
    drafts = [row["draft"] for row in read_rows(Path("german.xlsx")).rows]
    assert drafts == [
        "In den Warenkorb",
        "Warenkorb leer.",
        "Zur Kasse",
        "Auf dem Merkzettel.",
        "Gutschein abgelaufen.",
    ]
    assert all("wish list,Merkzettel" in request.text for request in endpoint.requests)


def test_a_folder_is_summarised(cli, endpoint):
    endpoint.writer = lambda request: re.search("# (.*)", request.text)[1]
    folder = EXAMPLES / "summarise"
    assert cli("batch", folder / "job.toml", folder / "sources", "--out", "summaries/").exit_code == 0
    assert Path("summaries/billing/double-charge.md").read_text() == "118 customers were charged twice"
    assert len(list(Path("summaries").rglob("*.md"))) == 3


def test_invoices_become_a_spreadsheet_and_one_that_never_adds_up_is_there_too(cli, endpoint):
    def wrong(request):
        return {"seller": "Paper" if "PAPER" in request.text else "Other", "line_totals": [45], "total": 57}

    endpoint.writer = wrong
    endpoint.editor = lambda request: wrong(request) | {"line_totals": [45, 12 if "PAPER" in request.text else 1]}
    folder = EXAMPLES / "invoices"
    assert cli("batch", folder / "job.toml", folder / "inbox", "--out", "invoices.xlsx").exit_code == 3
    failed, _, paper = read_rows(Path("invoices.xlsx")).rows
    assert (paper["seller"], paper["line_totals"], paper["total"], paper["unmet"]) == ("Paper", "[45.0, 12.0]", 57, "")
    assert (failed["exit"], failed["total"], "line_totals add up to" in failed["unmet"]) == ("max_rounds", 57, True)


def test_docs_are_gated(cli, endpoint, monkeypatch):
    endpoint.judge = lambda request: "pip" in request.draft
    monkeypatch.chdir(EXAMPLES / "gate")
    done = cli("check", "job.toml", "docs/")
    assert done.exit_code == 3
    assert [line.partition(" ")[0] for line in done.stdout.splitlines()] == ["docs/backup.md:1:", "docs/upgrade.md:5:"]
