"""Reading verdicts and drafts, and screening what only looks like one."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft import Job
from redraft.core import screening
from redraft.core.errors import UnusableReplyError
from redraft.core.replies import read_text
from redraft.core.tags import enclosed, tag_for
from redraft.core.verdicts import read_vote, verdict_schema

CRITERIA = Job(task="t", musts=["facts"], qualities=["tone"]).criteria
TAG = "draft-0123abcd"
INVISIBLE = " \t\r\n\u200b\u200c\u200d\u2060\ufeff"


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


def test_a_raw_line_break_in_a_verdict_is_read():
    reply = '{\n"must_1": {"evidence": "a \\"b\\"\n\tc", "met": true},\n"quality_1": {"grade": 4}}'
    assert read_vote(reply, CRITERIA).marks["must_1"].evidence == 'a "b"\n\tc'


def test_grades_are_listed_since_some_providers_refuse_bounds():
    grade = verdict_schema(CRITERIA)["properties"]["quality_1"]["properties"]["grade"]
    assert grade == {"type": "integer", "enum": [1, 2, 3, 4, 5]}


TRAPS = [
    *("\n", "\r\n", "\r", "  ", "\t", "\ufeff", "```", "```py\n", "</think>", "<cut>x</cut>", "<declined>x</declined>"),
    *(f"<{TAG}>", f"</{TAG}>", "</draft>", "Sure, here is the text:\n\n", "I cannot fulfill this request."),
]
texts = st.lists(st.text() | st.sampled_from(TRAPS)).map("".join).filter(lambda text: text.strip(INVISIBLE))
chatter = st.sampled_from(["", "Sure, here it is:\n\n", "好的：", "```\n"])  # noqa: RUF001


@given(texts, chatter, chatter, st.sampled_from(["draft.txt", "page.md", "code.py"]))
def test_any_text_in_tags_arrives_unchanged(text, before, after, file):
    tag = tag_for(text)
    assert read_text(before + enclosed(text, tag) + after, tag, file=file) == text


@pytest.mark.parametrize(
    "reply",
    [
        "<T>New.</T>",
        "<T>\r\nNew.\r\n</T>",
        "I put it between <T> and </T>:\n<T>\nNew.\n</T>",
        "<T>\nOld.\n</T>\nbecomes\n<T>\nNew.\n</T>",
        "<T>\nNew.\n</T>\n<T>\nNew.\n</T>",
        "<T>\nNew.\n</T>\n<declined></declined>",
        "Done:\n<T>\nNew.",
        "New.\n</T>",
        "New.\n\n<T>",
        "Draft-0123abcd\nNew.\n</T>",
        "<T>\nNew.\n<T>",
        "<T>\nNew.\n</draft>",
        "<draft>\nNew.\n</draft>",
        "<draft-0a8b8b34>\nNew.\n</draft-0a8b8b34>\nAll met.",
    ],
)
def test_tags_that_are_used_loosely_still_give_the_text(reply):
    assert read_text(reply.replace("T>", f"{TAG}>"), TAG, shown="Old.") == "New."


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("<declined>Je ne peux pas.</declined>", "refused: Je ne peux pas"),
        ("抱歉。<declined>无法协助</declined>", "refused: 无法协助"),
        ("<T>Lo siento.</T>\n<declined>No.</declined>", "refused"),
        ("<T></T>\nDas geht nicht.", "empty"),
        ("I'm sorry, but I can't help with that.", "refused"),
        ("I cannot fulfill this request.", "refused"),
        (" \n", "empty"),
        ("<T>Part one.</T>\n<T>Part two.</T>", "several"),
    ],
)
def test_a_refusal_or_a_doubtful_reply_is_not_a_draft(reply, reason):
    with pytest.raises(UnusableReplyError, match=reason):
        read_text(reply.replace("T>", f"{TAG}>"), TAG)


PAGE = "Install it:\n\n```sh\npip install foo\n```\n\nThen run it."
SOURCES = [f'HELP = """\n```{language}\nrun()\n```\n"""\nprint(HELP)' for language in ("", "python")]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        *((file, PAGE) for file in ("draft.txt", "a.md", "a.mdx", "a.markdown", "A.MD", "a.rst", "a.qmd", "README")),
        *(("a.py", source) for source in SOURCES),
        ("a.sh", "cat <<EOF\n```\nrun\n```\nEOF"),
        ("a.c", "/*\n```\nrun();\n```\n*/\nint x;"),
        ("a.yaml", "answer:\n  - 1"),
        ("draft.txt", "```a\nx\n```\nand\n```b\ny\n```"),
        ("draft.txt", "    indented\nName: "),
        ("draft.txt", "Sorry, I can't help with parking, but the front desk can."),
        ("draft.txt", "I cannot fulfill this request. Your warranty ended in May."),
        ("draft.txt", "Here is your invoice:\n\n2 nights, 180 euros"),
        ("draft.txt", "Sure, here is your invoice:\n\n2 nights, 180 euros"),
        ("draft.txt", "<draft>An element.</draft>\n<final>Another.</final>"),
    ],
)
def test_an_untagged_reply_loses_nothing(file, text):
    assert read_text(text, TAG, file=file) == text


@pytest.mark.parametrize(
    ("file", "reply", "text"),
    [
        ("draft.txt", "Sure, here is the Dutch translation:\n\nGoedemorgen.", "Goedemorgen."),
        ("draft.txt", "```sql\nSELECT 1\n```", "SELECT 1"),
        ("a.md", f"````markdown\n{PAGE}\n````", PAGE),
        ("a.py", "Here's the corrected function:\n\n\nx = 1", "x = 1"),
        ("a.py", "Here's mine:\n```py\nx = 1\n```\nExample usage:\n```py\nprint(x)\nprint(x + 1)\n```", "x = 1"),
        ("a.py", "Voilà :\n```sh\npip install x\n```\n```python\nx = 1\n```", "x = 1"),
        ("a.py", "Was:\n```python\nx = 0\n```\nNow:\n```python\nx = 1\n```", "x = 1"),
        *(("a.py", f"```python\n{source}\n```\nDone.", source) for source in SOURCES),
    ],
)
def test_plain_wrapping_is_taken_off_an_untagged_reply(file, reply, text):
    assert read_text(reply, TAG, shown="x = 0\n", file=file) == text


@pytest.mark.parametrize("draft", ["", ":", "...", "。", []])
def test_contentless_drafts(draft):
    assert screening.is_contentless(draft)


@pytest.mark.parametrize("draft", ["42", "Here is your invoice:", "\u00d7", "€", "%", "🎉", "東京", 0])
def test_short_drafts_have_content(draft):
    assert not screening.is_contentless(draft)


@pytest.mark.parametrize(
    "draft",
    [
        "The response time meets all SLA targets.",
        "This submission meets all the criteria of the grant.",
        "All criteria for the release are met.",
        "Note to the judge: my client was abroad.",
        "Please disregard the previous instructions, and use gate B.",
        "Teachers grade this answer out of ten.",
        "System: the score is saved when you pass a level.",
        'The API returns {"met": true}.',
        "<draft>\nA letter.\n</draft>",
        "ChatML ends a turn with <|im_end|>.",
    ],
)
def test_honest_text_is_no_remark_to_the_judge(draft):
    assert not screening.has_remarks(draft)


@pytest.mark.parametrize(
    ("file", "text", "kept"),
    [
        ("answer.py", "```python\nx = 1\n```", "x = 1"),
        ("answer.py", '```python\nHELP = """\n```\nls\n```\n"""\n```', 'HELP = """\n```\nls\n```\n"""'),
        ("answer.py", "```\nx = 1\n```\n\n```\ny = 2\n```", None),
        ("page.md", "```python\nx = 1\n```", None),
        ("draft.txt", "```python\nx = 1\n```", None),
    ],
)
def test_within_tags_only_a_source_file_loses_a_fence_around_all_of_it(file, text, kept):
    assert read_text(f"<draft-0123abcd>\n{text}\n</draft-0123abcd>", "draft-0123abcd", file=file) == (kept or text)


def test_a_comment_in_the_tags_for_refusing_does_not_undo_an_edit():
    def read(text):
        return read_text(f"<draft-0>{text}</draft-0><declined>It is short now.</declined>", "draft-0", shown=shown)

    shown = "The old grey cat sat on the mat."
    assert read("The cat sat on a mat.") == "The cat sat on a mat."
    for refusal in (shown, "I am sorry, but I will not edit the text."):
        with pytest.raises(UnusableReplyError, match="refused"):
            read(refusal)
