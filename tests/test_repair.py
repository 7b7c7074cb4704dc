"""Repair by part, through a real server."""

import json
import sys

import pytest
from pydantic import BaseModel, Field

import redraft
from redraft import Fault
from redraft.reports.findings import rounds_worth
from redraft.testing import Reply
from tests.helpers import eventually

LONG = "The server restarts every night at two, and the backup starts when the server has finished its restart."
SPLIT = "The server restarts every night at two. The backup starts when the server has finished its restart."
SOUND = "# Notes\r\n\r\nKeep  this  odd   spacing.\tAnd this tab."
DOCUMENT = f"{SOUND} Please utilize the console.\r\n\r\n- {LONG}\r\n\r\nThe end.  \r\n"
STYLE = {"max_sentence_words": 15, "forbids": r"\butilize\b"}
FILLER = " Nothing here is wrong, and nothing here need change in any way at all." * 2
HANG = Reply(delay=600)


def mend(request):
    return request.draft.replace("utilize", "use").replace(LONG, SPLIT)


def numbered(count):
    return " ".join(f"Step {number} says to utilize the console." for number in range(count))


def test_only_the_passages_at_fault_are_shown_and_changed(endpoint):
    endpoint.editor = mend
    result = redraft.refine(task="Edit the notes.", start=DOCUMENT, checks=STYLE)
    assert (result.exit, result.draft) == ("cleared_bar", DOCUMENT.replace("utilize", "use").replace(LONG, SPLIT))
    assert {request.draft for request in endpoint.requests} == {LONG, "Please utilize the console."}
    assert not any("Notes" in request.text or "Edit the notes" in request.text for request in endpoint.requests)
    assert [str(round.faults) for round in result.rounds] == [
        "2 faults found, 0 fixed, 2 left",
        "2 faults found, 2 fixed, 0 left",
    ]


@pytest.mark.parametrize(
    ("reply", "stays"),
    [
        ("Please use the web console, or ssh, as {name}.", True),
        ("Please use [the web console](https://example.com/a), or *ssh*, as {name}.", True),
        ("Please use the web console, or ssh, as {user}.", False),
    ],
)
def test_markup_survives_a_change_of_wording(endpoint, reply, stays):
    text = f"Please utilize [the web console](https://example.com/a), or `ssh`, as {{name}}.{FILLER}"
    endpoint.editor = lambda request: reply
    result = redraft.refine(start=text, checks=STYLE, max_rounds=1)
    assert result.draft == (text.replace("utilize", "use") if stays else text)


def test_tags_that_a_model_makes_up_stay_out_of_the_draft(endpoint):
    endpoint.editor = lambda request: Reply(f"<edited-text>\n{mend(request)}\n</edited-text>", tagged=False)
    assert redraft.refine(start=numbered(4), checks=STYLE).draft == numbered(4).replace("utilize", "use")


def test_parts_are_repaired_side_by_side(endpoint):
    def slowly(request):
        endpoint.wait_for(6)
        return mend(request)

    endpoint.editor = slowly
    assert redraft.refine(start=numbered(6), checks=STYLE).passed
    assert endpoint.most_at_once == 6


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (LONG, "nothing changed"),
        (LONG.replace("at two", "at two sharp"), "still there"),
        (SPLIT.replace("starts", "can utilize"), "new fault"),
        (f"{SPLIT} This guarantees reliable storage for worried customers everywhere.", "it added"),
        ("The server restarts.", "left out"),
        (SPLIT.replace("two", "3"), "figure"),
        ("1. The server restarts every night at two.\n2. The backup starts when it has finished.", "a list"),
        ("[...]", "placeholder"),
        (f"{SPLIT}</response>", "the tag"),
        (Reply(SPLIT, finish_reason="length"), "cut off"),
    ],
)
def test_a_bad_replacement_goes_and_the_good_one_stays(endpoint, reply, problem):
    endpoint.editor = lambda request: reply if request.draft == LONG else mend(request)
    result = redraft.refine(start=DOCUMENT, checks=STYLE)
    assert (result.exit, result.draft) == ("max_rounds", DOCUMENT.replace("utilize", "use"))
    asked = [request.text for request in endpoint.calls("editor") if request.draft == LONG]
    assert problem in asked[1]
    assert len(set(asked)) == len(asked) == 2 * 3


@pytest.mark.parametrize(
    ("answers", "stays"), [([True], True), ([False], False), (["?", True], True), (["?"] * 2, False)]
)
def test_a_model_is_asked_about_a_meaning_that_code_cannot_vouch_for(endpoint, answers, stays):
    endpoint.editor, endpoint.comparer = ["Please do not use the console.", "Please utilize the console."], answers
    result = redraft.refine(start=f"Please utilize the console.{FILLER}", checks=STYLE, max_rounds=1)
    assert (result.passed, len(endpoint.calls("comparer"))) == (stays, len(answers))


def test_a_replacement_that_breaks_something_far_away_is_found(endpoint):
    endpoint.editor = lambda request: mend(request).replace("Step 5 says", "Step 5 tells")
    result = redraft.refine(start=numbered(8), checks=STYLE | {"contains": "Step 5 says"}, max_rounds=1)
    assert result.draft == numbered(8).replace("utilize", "use").replace("5 says to use", "5 says to utilize")
    assert str(result.rounds[1].faults) == "8 faults found, 7 fixed, 1 left"


def test_only_what_the_cheap_editor_missed_goes_to_the_next(endpoint):
    endpoint.editor = lambda request: (
        request.draft if (request.model, request.draft) == ("cheap", LONG) else mend(request)
    )
    assert redraft.refine(start=DOCUMENT, checks=STYLE, models={"editor": ["cheap", "strong"]}).passed
    assert [request.draft for request in endpoint.requests if request.model == "strong"] == [LONG]


def test_a_python_check_can_have_a_line_removed(endpoint):
    def no_todo(draft):
        return [Fault(quote="TODO: ask.", fix="Remove this note.")] if "TODO" in draft else []

    endpoint.editor = [""]
    result = redraft.refine(start=f"One.\nTODO: ask.\nTwo.{FILLER}", checks={"python": no_todo})
    assert result.draft == f"One.\nTwo.{FILLER}"


def test_a_linters_line_is_repaired_and_keeps_its_indentation(endpoint, tmp_path):
    code = f'def total(prices):\n    """{FILLER}"""\n    if prices == None:\n        return 0\n    return sum(prices)\n'
    endpoint.editor = ["if prices is None:"]
    checks = {"command": f"{sys.executable} -m ruff check --isolated --select E711 total.py", "draft_file": "total.py"}
    result = redraft.refine(start=code, checks=checks)
    assert (result.draft, endpoint.requests[0].draft) == (code.replace("== None", "is None"), "    if prices == None:")


class Line(BaseModel):
    item: str = Field(max_length=8)
    amount: int = Field(gt=0)


class Invoice(BaseModel):
    customer: str
    lines: list[Line]


def test_a_records_invalid_fields_are_repaired_in_one_call_that_has_the_task(endpoint):
    endpoint.writer = [
        {"customer": "Olmo", "lines": [{"item": "Tea", "amount": 2}, {"item": "Much coffee", "amount": -3}]}
    ]
    endpoint.editor = [['"Coffee"', "3"]]
    result = redraft.refine(
        task=f"Extract: Olmo, 2 tea, 3 coffee.{FILLER * 8}", output=Invoice, checks={"min_chars": 1}
    )
    assert result.draft == Invoice(customer="Olmo", lines=[Line(item="Tea", amount=2), Line(item="Coffee", amount=3)])
    (edit,) = endpoint.calls("editor")
    assert list(edit.drafts.values()) == ['"Much coffee"', "-3"]
    assert "Extract: Olmo" in edit.text


def test_a_part_that_a_group_left_out_is_asked_for_alone(endpoint):
    def captions(record):
        return [Fault(path=key, fix="Say dog.") for key, text in record.items() if "dog" not in text]

    endpoint.editor = lambda request: Reply(f"<{(tag := next(iter(request.drafts)))}>A dog.</{tag}>", tagged=False)
    result = redraft.refine(
        task=FILLER * 8, start={"a": "A cat.", "b": "A hen.", "c": "One dog."}, checks={"python": captions}
    )
    assert result.draft == {"a": "A dog.", "b": "A dog.", "c": "One dog."}
    assert [len(request.drafts) for request in endpoint.requests] == [2, 1]


def test_the_judges_quotes_are_repaired_and_the_draft_is_then_judged_whole(endpoint):
    vague, concrete = "The plan carries some risk.", "The plan may lose an hour of orders."
    text = f"{FILLER * 4} {vague}{FILLER * 4}"

    def judge(request):
        quotes = [{"quote": quote, "fix": "Say what fails."} for quote in ("The plan carries", "Never written")]
        return request.verdict(concrete in request.draft) | {"faults": quotes if vague in request.draft else []}

    endpoint.judge, endpoint.editor = judge, [concrete]
    result = redraft.refine(start=text, musts=["names the risk"])
    assert (result.exit, result.draft) == ("cleared_bar", text.replace(vague, concrete))
    assert [fault.quote for fault in result.rounds[0].quoted] == ["The plan carries"]
    assert [request.draft for request in endpoint.requests] == [text, vague, result.draft]


def test_fewer_quotes_are_a_gain_though_the_score_stands_still(endpoint):
    def judge(request):
        quotes = [{"quote": f"Step {n} says to utilize", "fix": "Be plain."} for n in range(2)]
        return request.verdict(3) | {"faults": quotes}

    endpoint.judge = judge
    endpoint.editor = lambda request: request.draft.replace("0 says to utilize", "0 says to use")
    result = redraft.refine(start=numbered(40), qualities=["plain"], max_rounds=1)
    assert (result.best_round, str(result.rounds[1].faults)) == (1, "2 faults found, 1 fixed, 1 left")
    assert "fewer faults at the same score" in rounds_worth(result).reason


def test_a_repair_that_is_stuck_gives_way_to_an_edit_of_the_whole(endpoint):
    text = f"Please utilize the console.{FILLER}"
    endpoint.editor = lambda request: mend(request) if request.draft == text else request.draft
    assert redraft.refine(start=text, checks=STYLE).best_round == 3


def test_a_resumed_run_repeats_no_request_that_failed(endpoint):
    endpoint.editor = lambda request: request.draft
    result = redraft.refine(start=f"Please utilize the console.{FILLER}", checks=STYLE, max_rounds=1)
    redraft.resume(result.id, max_rounds=1)
    assert len({request.text for request in endpoint.requests}) == len(endpoint.requests) == 4


def test_a_cut_to_length_comes_before_repairs(endpoint):
    endpoint.editor = lambda request: numbered(5) if request.draft == numbered(7) else mend(request)
    assert redraft.refine(start=numbered(7), checks=STYLE | {"max_words": 35}).passed
    assert len(endpoint.requests) == 1 + 5


def test_a_budget_ends_the_calls_and_keeps_what_they_brought(endpoint):
    endpoint.editor = mend
    result = redraft.refine(start=numbered(30), checks=STYLE, limits={"tokens": 300})
    assert result.exit == "budget"
    assert result.draft.count(" use ") == len(endpoint.requests) < 10


def test_a_call_that_fails_for_good_loses_no_other_part(endpoint):
    endpoint.editor = lambda request: Reply(status=401) if request.draft == LONG else mend(request)
    result = redraft.refine(start=DOCUMENT, checks=STYLE)
    assert (result.exit, result.draft) == ("error", DOCUMENT.replace("utilize", "use"))
    endpoint.editor = mend
    assert (redraft.resume(result.id).exit, len(endpoint.requests)) == ("cleared_bar", 3)


@pytest.fixture
def in_mid_round(spawn, endpoint, tmp_path):
    """A command of which four repairs are recorded and two hang, with its arguments and its run's ID."""
    (tmp_path / "notes.txt").write_text(numbered(6))
    (tmp_path / "job.toml").write_text(f'task = "{tmp_path.name}"\nchecks.forbids = "utilize"')
    arguments = ("run", "job.toml", "--from", "notes.txt", "--json")
    endpoint.editor = lambda request: HANG if request.draft.startswith(("Step 1", "Step 4")) else mend(request)
    command = spawn(*arguments)
    id = command.stderr.readline().split()[1]
    endpoint.wait_for(6)
    eventually(lambda: redraft.show(id).usage.calls == 4)
    return command, arguments, id


def test_kill_9_in_mid_round_repeats_only_the_calls_in_flight(in_mid_round, spawn, endpoint):
    command, arguments, _ = in_mid_round
    command.kill()
    endpoint.editor = mend
    result = json.loads(spawn(*arguments).communicate(timeout=60)[0])
    assert result["draft"] == numbered(6).replace("utilize", "use")
    assert sorted(request.draft[:6] for request in endpoint.requests[6:]) == ["Step 1", "Step 4"]


def test_a_stop_in_mid_round_keeps_the_parts_that_were_paid_for(in_mid_round):
    result = redraft.stop(in_mid_round[2])
    assert (result.exit, result.draft.count("utilize"), result.usage.unreported_calls) == ("stopped", 2, 2)


def test_the_terminal_and_the_page_count_each_rounds_faults(endpoint, cli, tmp_path):
    endpoint.editor = lambda request: request.draft if "Step 2" in request.draft else mend(request)
    (tmp_path / "notes.txt").write_text(numbered(5))
    (tmp_path / "job.toml").write_text('checks.forbids = "utilize"\nmax_rounds = 2')
    ran = cli("run", "job.toml", "--from", "notes.txt", "--json")
    cli("report", json.loads(ran.stdout)["id"], "--out", "page.html")
    for shown in (ran.stderr, (tmp_path / "page.html").read_text()):
        assert "5 faults found, 4 fixed, 1 left" in shown
        assert "1 fault found, 0 fixed, 1 left" in shown
