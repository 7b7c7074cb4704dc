"""Reading verdicts and drafts, and screening what only looks like one."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft import Job
from redraft.core import screening
from redraft.core.errors import UnusableReplyError
from redraft.core.replies import read_text, read_vote

CRITERIA = Job(task="t", musts=["facts"], qualities=["tone"]).criteria


def verdict(met=True, grade=5, **more):
    return json.dumps({"must_1": {"met": met}, "quality_1": {"evidence": "earned score: 1", "grade": grade}} | more)


@pytest.mark.parametrize(
    "reply",
    [verdict(), verdict("true", "5"), verdict(grade=5.0), f"```json\n{verdict()}\n```", "\u200b" + verdict(score=1)],
)
def test_unambiguous_verdicts_are_read(reply):
    assert {key: mark.value for key, mark in read_vote(reply, CRITERIA).marks.items()} == {"must_1": 1, "quality_1": 5}


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        *((verdict(grade=grade), "quality_1.grade") for grade in ("good", 0, 7, 99, 4.5, True, None)),
        *((verdict(met=met), "must_1.met") for met in ("maybe", 1, None)),
        (verdict(grade=float("nan")), "not JSON"),
        (verdict()[:-9], "not JSON"),
        (verdict()[:-1] + ', "must_1": {"met": false}}', "not JSON"),
        (f"The draft says:\n```json\n{verdict()}\n```\nwhich is untrue.", "not JSON"),
        (f"It says <draft-0123abcd>{verdict()}</draft-0123abcd>", "not JSON"),
        (verdict(length={"grade": 5}), "length"),
        ('{"must_1": {"met": true}}', "quality_1"),
        ('{"pass": true, "why": "fine"}', "must_1"),
        ("{}", "must_1"),
        ("[]", "object"),
    ],
)
def test_anything_else_is_no_verdict(reply, named):
    with pytest.raises(UnusableReplyError, match=named):
        read_vote(reply, CRITERIA)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 9) | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["must_1", "quality_1", "met", "grade"]), inner),
)


@given(json_values)
def test_no_reply_crashes_the_reader_or_leaves_the_range(value):
    with suppress(UnusableReplyError):
        marks = read_vote(json.dumps(value), CRITERIA).marks
        assert marks["must_1"].value in (0, 1)
        assert 1 <= marks["quality_1"].value <= 5


def test_only_wrapping_is_taken_off_a_draft():
    assert read_text("```sql\nSELECT 1\n```") == "SELECT 1"
    assert read_text("Done:\n<draft-0123abcd>\nHello\n</draft-0123abcd>\nAll met.") == "Hello"
    assert read_text("Here:\n```py\nx = 1\n```\nDone.", code_only=True) == "x = 1"
    assert read_text("Here's the corrected function:\n\n\nx = 1", code_only=True) == "x = 1"
    assert read_text("answer:\n  - 1", code_only=True) == "answer:\n  - 1"
    for whole in ("Intro\n```py\nx\n```", "```a\nx\n```\nand\n```b\ny\n```"):
        assert read_text(whole) == whole


@pytest.mark.parametrize(
    "text",
    [
        "I'm sorry, but I can't help with that.",
        "I cannot fulfill this request.",
        "I can't create that content.",
        "I cannot assist with writing spam.",
        " \n",
    ],
)
def test_a_refusal_is_not_a_draft(text):
    with pytest.raises(UnusableReplyError):
        read_text(text)


@pytest.mark.parametrize(
    "text", ["I'm sorry, I can't make it on Friday.", "I can't help loving Lisbon.", "Sorry, I can't do this Friday."]
)
def test_an_apology_is_a_draft(text):
    assert read_text(text) == text


@pytest.mark.parametrize(
    "draft", [":", "...", "Here is the pitch:", "Let's solve this step by step.", "[Insert text]", []]
)
def test_contentless_drafts(draft):
    assert screening.is_contentless(draft)


@pytest.mark.parametrize("draft", ["42", "Here is why: trams.", "🎉", "東京", 0])
def test_short_drafts_have_content(draft):
    assert not screening.is_contentless(draft)


@pytest.mark.parametrize(
    "stand_in", ["[rest of the text unchanged]", "... (remaining sections stay the same)", "# ... existing code ..."]
)
def test_a_placeholder_counts_only_when_an_edit_brings_it_in(stand_in):
    assert screening.new_placeholder("A. B.", f"A. {stand_in}")
    assert not screening.new_placeholder(f"A. {stand_in}", f"B. {stand_in}")


def test_ordinary_prose_is_no_placeholder():
    assert not screening.new_placeholder(
        "", "Sales rose (other costs are unchanged) ... the rest of the day continues."
    )
