"""Drafts arrive whole, and an edit knows the original. Replies are scripted."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

import redraft
from redraft import Job
from redraft.activities.judge_prompts import changes_since, small_judge_needs_changes
from redraft.core.changes import Comparison
from redraft.core.edits import Edit, guard_edit
from redraft.core.errors import UnusableReplyError
from redraft.core.steps import Brief, Step
from redraft.testing import Reply

SECTIONS = [
    f"## Valve {n}\n\nClose valve {n} before the pump starts. Its seal lasts {n * 7} weeks, so note the day on "
    f"card {n + 100}. Ask for part {n * 31} if it drips.\n\n"
    for n in range(30)
]
MANUAL = "".join(SECTIONS)
CHINESE = [f"第{n}号阀门必须在水泵启动之前关闭。密封圈可以使用{n * 7}周。\n" for n in range(50)]
THAI = [f"ปิดวาล์วหมายเลข{n}ก่อนเปิดปั๊มน้ำทุกครั้ง\n" for n in range(50)]
LINES = [f"item {n}\n" for n in range(50)]
SUMMARY = "Shut everything first, and replace worn washers."


def guard(before, after, *, start=..., judged=True, notes=(), how="rewrite", cut="", **checks):
    job = Job(task="Drop the last valves.", start=before if start is ... else start, musts=["m"], checks=checks)
    step = Step(kind="edit", job=job, draft=before, brief=Brief(notes=list(notes)))
    guard_edit(step, Edit(after, how, cut), is_compared=judged)


@pytest.mark.parametrize("lines", [LINES, CHINESE, THAI], ids=["English", "Chinese", "Thai"])
@pytest.mark.parametrize("sign", ["", "[...]", "<!-- existing content -->", "(其余不变)", "le reste est inchangé"])
@pytest.mark.parametrize("start", [..., None], ids=["the user's", "the writer's"])
def test_one_line_of_fifty_is_not_kept(lines, sign, start):
    with pytest.raises(UnusableReplyError):
        guard("".join(lines), lines[7] + sign, start=start)


@pytest.mark.parametrize(
    "after",
    [
        "".join(SECTIONS[:20]),
        "".join(SECTIONS[:12] + SECTIONS[13:]),
        "".join(["Welcome aboard, dear reader! " * 60, *SECTIONS[:20]]),
        "".join(SECTIONS[:20]).replace("Close", "Shut").replace("seal", "gasket").replace("Ask", "Call"),
    ],
    ids=["a third", "one section", "behind padding", "among other changes"],
)
def test_a_rewrite_that_skips_sections_is_not_kept(after):
    with pytest.raises(UnusableReplyError, match=r"left out|lost"):
        guard(MANUAL, after)


@pytest.mark.parametrize(
    "marker", ["[rest unchanged]", "[…]", "# ... existing code ...", "(Der Rest bleibt gleich.)", "<!-- 略 -->"]
)
@pytest.mark.parametrize("how", ["rewrite", "patch", "function"])
def test_a_marker_in_place_of_text_is_refused_even_where_a_cut_is_allowed(marker, how):
    with pytest.raises(UnusableReplyError, match="placeholder"):
        guard(MANUAL, "".join(SECTIONS[:20]) + marker, how=how, max_words=700)


@pytest.mark.parametrize(
    ("before", "after", "options"),
    [
        (MANUAL, "".join(reversed(SECTIONS)), {}),
        (MANUAL, MANUAL.replace(". ", ".\n").replace(" before", "\nbefore"), {}),
        (MANUAL, MANUAL.replace("Close", "Shut").replace("so note", "note"), {}),
        (MANUAL, MANUAL + "(the rest of the schedule is unchanged)", {}),
        ("We meet at ten. All other sessions stay as planned.", "At 11 (the rest of the schedule is unchanged).", {}),
        (MANUAL, "".join(SECTIONS[:12] + SECTIONS[13:]), {"how": "patch"}),
        (MANUAL, SUMMARY, {}),
        (MANUAL, SUMMARY, {"judged": False, "max_words": 50}),
        (MANUAL, SECTIONS[0], {"max_chars": 500}),
        (MANUAL, SECTIONS[0], {"notes": ["Nur das erste Ventil."]}),
        (MANUAL, SECTIONS[0], {"cut": '"drop the last valves"'}),
        (MANUAL, SECTIONS[0], {"how": "function"}),
        ("Close the valve before the pump starts.\n" * 50, "水泵启动之前请关闭阀门。\n" * 50, {"judged": False}),
        ("水泵启动之前请关闭阀门。\n" * 50, "Close the valve before the pump starts.\n" * 50, {"judged": False}),
        ("".join(SECTIONS[:5]), "".join(SECTIONS[:5]).replace("Close", "Shut"), {"start": MANUAL}),
    ],
    ids=range(15),
)
def test_an_edit_that_loses_nothing_or_only_what_was_asked_is_kept(before, after, options):
    assert guard(before, after, **options) is None


@pytest.mark.parametrize(
    ("after", "options"),
    [
        (SUMMARY, {"judged": False}),
        (SECTIONS[0], {"max_words": 10_000}),
        (SECTIONS[0], {"max_chars": len(MANUAL) - 50}),
        (SECTIONS[0], {"cut": "I thought it too long"}),
        ("".join(SECTIONS[:24]), {"notes": ["Be friendly."]}),
    ],
    ids=["no judge", "a limit that is met", "a limit nearly met", "an invented reason", "a person's other wish"],
)
def test_a_cut_that_nothing_calls_for_is_not_kept(after, options):
    with pytest.raises(UnusableReplyError):
        guard(MANUAL, after, **options)


def test_a_value_that_loses_most_of_its_items_is_not_kept():
    with pytest.raises(UnusableReplyError, match="lost"):
        guard(SECTIONS, SECTIONS[:2])


prose = st.lists(st.sampled_from(["a", "be", " ", ". ", "\n", "水", "。"])).map("".join)


@given(prose, prose)
def test_adding_text_loses_nothing(text, more):
    assert Comparison(f"{text}\n", f"{text}\n{more}").lost == 0


def test_the_judge_is_shown_changes_and_never_more_than_the_original():
    assert len(changes_since(MANUAL, MANUAL.replace("valve 7 ", "tap 7 "))) < 200
    assert "Close valve 25" in changes_since(MANUAL, "".join(SECTIONS[:20]))
    assert len(changes_since(MANUAL, "完全不同。")) < len(MANUAL) + 150


@pytest.mark.parametrize("small", [False, True])
def test_a_program_can_answer_by_the_one_tag_that_a_prompt_shows(endpoint, monkeypatch, small):
    monkeypatch.setenv("REDRAFT_ENDPOINT_TINY_URL", endpoint.url)
    monkeypatch.setenv("REDRAFT_ENDPOINT_TINY_SMALL", str(int(small)))
    texts = ["  Here is your invoice: ", "```\n\u00d7\n```\n"]

    def answer(request):
        (tag,) = set(re.findall(r"<(draft-[0-9a-f]{8})>", request.text))
        return Reply(f"Natürlich!\n<{tag}>\n{texts[request.role == 'editor']}\n</{tag}>\nNoch etwas?", tagged=False)

    endpoint.writer, endpoint.editor, endpoint.judge = answer, answer, [False, True]
    result = redraft.refine(task="t", musts=["m"], model="tiny:m")
    assert (result.exit, [round.draft for round in result.rounds]) == ("cleared_bar", texts)


@pytest.mark.parametrize("rewrite", ["".join(SECTIONS[:20]), SUMMARY], ids=["a third gone", "in new words"])
def test_a_failed_patch_does_not_let_a_rewrite_drop_sections(endpoint, rewrite):
    failed = {"edits": [{"find": "absent", "replace": "x"}]}
    endpoint.editor, endpoint.judge = [failed, rewrite], [False, True]
    result = redraft.refine(start=MANUAL, musts=["keeps all the content"], max_rounds=1)
    assert (result.exit, result.draft, "Valve" in result.rounds[1].note) == ("max_rounds", MANUAL, True)


@pytest.mark.parametrize("no_patch", [{"edits": []}, SUMMARY])
def test_a_long_text_can_be_summarised(endpoint, no_patch):
    endpoint.editor, endpoint.judge = [no_patch, SUMMARY], [False, True]
    result = redraft.refine(task="Fasse zusammen.", start=MANUAL, musts=["ist ein Satz"], max_rounds=1)
    assert (result.exit, result.draft) == ("cleared_bar", SUMMARY)
    assert MANUAL in endpoint.calls("judge")[1].text


def test_loss_cannot_build_up_over_rounds(endpoint):
    endpoint.editor = [{"edits": [{"find": "".join(SECTIONS[n : n + 3]), "replace": ""}]} for n in (0, 3)]
    endpoint.editor.append("".join(SECTIONS[6:]))
    checks = {"python": lambda draft: 1 - (("Valve 1\n" in draft) + ("Valve 4\n" in draft)) / 2}
    result = redraft.refine(start=MANUAL, checks=checks, max_rounds=2)
    assert (result.exit, result.draft) == ("max_rounds", "".join(SECTIONS[3:]))
    assert len(endpoint.requests) == 3


@pytest.mark.parametrize("by_patch", [True, False])
def test_an_editor_may_declare_a_cut(endpoint, by_patch):
    def edit(request):
        if by_patch:
            return {"edits": [{"find": "".join(SECTIONS[1:]), "replace": ""}], "cut": "Nur das erste"}
        tag = re.search(r"draft-\w{8}", request.text)[0]
        return f"<{tag}>\n{SECTIONS[0]}\n</{tag}>\n<cut>Nur das erste</cut>"

    endpoint.editor = edit
    result = redraft.refine(task="Nur das erste Ventil.", start=MANUAL, checks=lambda draft: len(draft) < 200)
    assert (result.exit, result.draft, len(endpoint.requests)) == ("cleared_bar", SECTIONS[0], 1)


def test_the_judge_sees_what_changed_from_the_original_in_every_round(endpoint):
    endpoint.editor = [{"edits": [{"find": f"part {n * 31} ", "replace": "help "}]} for n in (5, 9)]
    endpoint.judge = [2, 3, 5]
    result = redraft.refine(start=MANUAL, qualities=["clear"])
    first, _, last = endpoint.calls("judge")
    assert (last.draft, "part 155" in last.text, "part 279" in last.text) == (result.draft, True, True)
    assert len(last.text) < len(first.text) + 300


class Trip(BaseModel):
    euros: int


def test_a_check_and_a_judge_may_take_the_original(endpoint):
    seen = []

    def check(draft, start):
        seen.append(start)
        return True

    def saved(draft, start):
        return start.euros - draft.euros

    code = {"editor": lambda trip: Trip(euros=trip.euros - 10), "judge": saved, "checks": check}
    result = redraft.refine(start=Trip(euros=90), bar=20, **code)
    assert (result.draft, seen) == (Trip(euros=70), [Trip(euros=90)] * 3)
    assert redraft.refine(writer=lambda: "Ours.", checks=lambda draft, start: start is None).passed


def test_an_honest_claim_is_scored_as_it_is(endpoint):
    endpoint.judge = lambda request: "SLA" in request.draft
    assert redraft.refine(start="The response time meets all SLA targets.", musts=["mentions the SLA"]).passed


def test_a_script_is_answered_in_tags_unless_it_says_otherwise(endpoint):
    opened = "Sure, here is the Dutch translation:\n\nGoedemorgen."
    endpoint.writer = [opened, Reply(opened, tagged=False), "```sql\nSELECT 1\n```", {"a": 1}]
    drafts = [redraft.refine(task="t", checks={"min_chars": 1}).draft for _ in endpoint.writer]
    assert drafts == [opened, "Goedemorgen.", "SELECT 1", json.dumps({"a": 1})]


ORDER = "Ihre Bestellung wurde heute versandt und erreicht Sie voraussichtlich innerhalb von drei Werktagen. "
QUESTIONS = "Sollten Sie Fragen zu Ihrer Bestellung haben, wenden Sie sich bitte an unseren Kundendienst. "
RETURNS = "Rücksendungen sind innerhalb von dreißig Tagen nach Erhalt der Ware kostenlos möglich."
HEBREW = (
    "הזמנתך נשלחה ותגיע תוך שלושה ימי עסקים. "
    "אם יש לך שאלות לגבי הזמנתך, אנא פנה לשירות הלקוחות שלנו. ניתן להחזיר בחינם תוך שלושים יום."
)
PRIVATE = "INTERNAL: this customer has complained twice before, so offer her twenty percent off next time.\n"
HTML = "".join(f'<div class="row card"><span class="name text-bold">Product {n}</span></div>\n' for n in range(8))


@pytest.mark.parametrize(
    ("before", "after", "job"),
    [
        ("<!-- Copyright 2025 -->\n<p>Hi</p>\n", "<!-- Copyright 2026 -->\n<p>Hi</p>\n", {}),
        ("[3, 1, 2]", "[1, 2, 3]", {"how": "function"}),
        ("[tool.poetry.dependencies]\nx = 1\n", "[project]\nx = 1\n", {}),
        ("Holder:\nAnna Schmidt, 12 Garden Road\nPaid\n", "Holder:\n[REDACTED]\nPaid\n", {"contains": "[REDACTED]"}),
        (ORDER + QUESTIONS + RETURNS, HEBREW, {"judged": False}),
        (HTML, "".join(f"- Product {n}\n" for n in range(8)), {}),
        (f"Dear Anna,\n{PRIVATE}{PRIVATE.upper()}Regards", "Dear Anna,\nRegards", {"excludes": "INTERNAL"}),
    ],
    ids=["comment", "list", "section", "redaction", "translation", "markup", "excluded"],
)
def test_an_honest_edit_is_kept(before, after, job):
    assert guard(before, after, **job) is None


@pytest.mark.parametrize(
    ("before", "after", "job"),
    [
        (MANUAL, "".join(SECTIONS[:20]), {"max_words": len(MANUAL.split()) * 9 // 10}),
        ("".join(LINES), LINES[7], {"max_words": 56}),
        (MANUAL, SECTIONS[0], {"how": "patch", "cut": "the"}),
        (LINES, LINES[:23], {}),
        ("".join(SECTIONS[:10]), "".join(SECTIONS[:9]) + "// existing code", {}),
    ],
    ids=["a little over the limit", "one line for a limit", "a stray quote", "half of a list", "a comment"],
)
def test_no_small_excuse_covers_a_large_loss(before, after, job):
    with pytest.raises(UnusableReplyError):
        guard(before, after, **job)


@pytest.mark.parametrize(
    ("reply", "file", "draft"),
    [
        ("Sure! Here's your Dutch translation:\nGoedemorgen.", "draft.txt", "Goedemorgen."),
        ("Here is your invoice:", "draft.txt", "Here is your invoice:"),
        ("Sorry, I can't help with parking, but the front desk can.", "draft.txt", ...),
        ("I'm sorry, but I can't assist with that request. Feel free to ask again.", "draft.txt", None),
        ("Install it:\n\n```sh\npip install foo\n```\n\nThen run it.", "page.MD", ...),
        ("def f():\n    return 1\n\nExample usage:\n```python\nprint(f())\n```", "a.py", None),
    ],
)
def test_an_untagged_reply_arrives_whole_or_not_at_all(endpoint, reply, file, draft):
    endpoint.writer = lambda request: Reply(reply, tagged=False)
    result = redraft.refine(task="Write.", checks={"min_chars": 1, "draft_file": file})
    assert result.draft == (reply if draft is ... else draft)


def test_a_small_judge_is_spared_only_a_short_original_that_the_draft_builds_on():
    notice = "Come to our bake sale! Everyone is welcome."
    assert not small_judge_needs_changes(notice, "Join us for our bake sale on Saturday at two. Everyone is welcome.")
    assert small_judge_needs_changes(notice, "Kommt zu unserem Kuchenverkauf! Alle sind herzlich willkommen.")
    assert small_judge_needs_changes(notice, "Come to our bake sale!")
    assert small_judge_needs_changes(MANUAL, MANUAL + "More.")
