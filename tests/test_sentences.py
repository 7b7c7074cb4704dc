"""Where sentences begin and end."""

import textwrap
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft.core.sentences import sentence_spans


def sentences(text):
    return [text[start:end] for start, end in sentence_spans(text)]


PROSE = [
    "Mr. Smith met Dr. J. K. Rowling at 3.5 p.m. on Jan. 5, e.g. Friday.",
    "See https://example.com/a.B?Q=1.Html now!",
    "It is in the U.S. Army, as Fig. 3 and No. 5 show.",
    '"Go!" she said.',
    "**Bold.**",
    "Use `a. B` here... and wait.",
    "redraft keeps it (mostly).",
    "5 people came.[1]",
    "Is it 😀 good?",
    "No.",
    "यह अच्छा है।",
    "It isn't.",
]


@given(st.lists(st.sampled_from(PROSE), max_size=8), st.sampled_from([" ", "  ", "\n\n", "\r\n\r\n", "\n- ", "\n"]))
def test_sentences_are_found_again_however_they_are_joined(chosen, between):
    chosen = [sentence for sentence in chosen if sentence != "No." or "5 people came.[1]" not in chosen]
    assert sentences(between.join(chosen)) == chosen


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "So do I. It is in the U.S. The end, etc. Then go.",
            ["So do I.", "It is in the U.S.", "The end, etc.", "Then go."],
        ),
        ("今天😀好。明天好\uff01「行こう。」と言った。", ["今天😀好。", "明天好\uff01", "「行こう。」と言った。"]),
        (
            "# 1. Title\nIntro\n- one\n- [x] two\n  more. Go.\n10) ten",
            ["Title", "Intro", "one", "two\n  more.", "Go.", "ten"],
        ),
        ("Title\n=====\ntext\n\n---\n**1. Step**\nthen this.", ["Title", "text", "**1. Step**", "then this."]),
        ("> One that\r\n> wraps.\r\n> Two.", ["One that\r\n> wraps.", "Two."]),
        ("See:\n| a | b \\| c |\n|---|:-:|\n| One. Two | 3 |", ["See:", "a", "b \\| c", "One.", "Two", "3"]),
        ("a | b\n--|--\nc | d", ["a", "b", "c", "d"]),
        ("Hi Ann,\nthanks for it.\n\nBest regards,\nBob", ["Hi Ann,", "thanks for it.", "Best regards,", "Bob"]),
        ("Roses are red,\nViolets are blue,\nAnd so on.", ["Roses are red,", "Violets are blue,", "And so on."]),
        ("the land it teems,\nin all our dreams.", ["the land it teems,", "in all our dreams."]),
        ("III. Themes\n  a) love\n  b) loss", ["Themes", "love", "loss"]),
        ("an old pond\na frog jumps in\nsplash", ["an old pond", "a frog jumps in", "splash"]),
        ("---\ntitle: A b.\n---\nOne.\n````py\n```\nx. Y\n````\nTwo.\n~~~\nOpen.", ["One.", "Two."]),
        ("---\nNot front matter.\n---", ["Not front matter."]),
        ("- One:\n  ```\n  code\n  ```\n- ```inline``` two", ["One:", "```inline``` two"]),
        (" \n...\n", []),
    ],
)
def test_layout(text, expected):
    assert sentences(text) == expected


@given(st.integers(30, 120), st.sampled_from(["\n", "\r\n"]))
def test_a_wrapped_sentence_is_one(width, newline):
    sentence = "We took the early train from Lisbon to Porto with Ann, who had never seen the river, and we all slept."
    text = newline.join(textwrap.wrap(f"{sentence} {sentence}", width))
    assert [" ".join(found.split()) for found in sentences(text)] == [sentence, sentence]


@given(st.text() | st.lists(st.sampled_from([*"aB1.!。 \t\r\n>|-#*😀\\\u2028", "```", "Dr. "])).map("".join))
def test_spans_are_in_order_and_trimmed(text):
    spans = sentence_spans(text)
    assert all(before[1] <= after[0] for before, after in pairwise(spans))
    assert all(0 <= start < end <= len(text) for start, end in spans)
    assert all(found == found.strip() for found in sentences(text))
