"""Dividing a draft and sifting replacements, with no server."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft.core.checks.results import found_faults
from redraft.core.checks.running import run_checks
from redraft.core.dividing import divide
from redraft.core.faults import Fault
from redraft.core.job import Checks, Job
from redraft.core.parts import Replacement, replaced
from redraft.core.replacements import read_replacement
from redraft.core.sifting import MAX_TRIALS, sift

CHECKS = Checks.parse({"forbids": ["bad", "ugly"], "max_sentence_words": 6, "contains": "keep"})
PIECES = ["bad ", "ugly ", "good ", "keep ", "Fine ", ". ", "\n", "\r\n\r\n", "- ", "```\n", "😀 ", "| "]
LONG = "the words and the pictures that they know best."
texts = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


def checked(draft):
    return list(run_checks(CHECKS, draft))


def sifted(draft, replacements, check=checked):
    async def run(trial):
        return check(trial)

    return asyncio.run(sift(draft, check(draft), replacements, run))


@given(texts, st.booleans())
def test_parts_are_apart_in_order_and_hold_every_placed_fault(text, is_code):
    checks = checked(text)
    parts = divide(text, checks, [], {}, is_code=is_code)
    edges = [edge for part in parts for edge in part.span]
    assert edges == sorted(edges)
    assert all(part.old == text[slice(*part.span)] for part in parts)
    for fault in (fault for check in checks for fault in check.faults if fault.span):
        assert any(p.span[0] <= fault.span[0] <= fault.span[1] <= p.span[1] and fault.fix in p.fixes for p in parts)
    assert replaced(text, [Replacement(span=part.span, new=part.old) for part in parts])[0] == text


@given(texts, st.data())
def test_whatever_the_editor_writes_no_check_gets_worse(text, data):
    parts = divide(text, checked(text), [], {}, is_code=False)
    replacements = [Replacement(span=part.span, new=data.draw(texts)) for part in parts]
    result = sifted(text, replacements)
    stayed = [replacement for n, replacement in enumerate(replacements) if n not in result.problems]
    assert (result.draft, result.checks) == (replaced(text, stayed)[0], checked(result.draft))
    counts = [(old.fault_count, new.fault_count) for old, new in zip(checked(text), result.checks, strict=True)]
    assert all(new <= old for old, new in counts)
    assert sum(old - new for old, new in counts) >= len(stayed)


def test_faults_past_the_end_of_a_long_list_are_not_taken_for_new():
    text = "A bad one. " * 1500 + "keep"
    parts = divide(text, checked(text), [], {}, is_code=False)
    result = sifted(text, [Replacement(span=part.span, new="A good one.") for part in parts])
    assert (len(parts), result.draft.count("bad")) == (1000, 500)


def test_the_checks_run_a_bounded_number_of_times():
    trials = []

    def check(draft):
        trials.append(draft)
        return [*checked(draft), found_faults("far", [Fault(fix="No good.")] * draft.count("good"), draft)]

    text = "A bad one. " * 200 + "keep"
    parts = divide(text, checked(text), [], {}, is_code=False)
    result = sifted(text, [Replacement(span=part.span, new="A good one.") for part in parts], check)
    assert (result.draft, len(result.problems), len(trials)) == (text, 200, 1 + MAX_TRIALS)


def test_a_fault_within_a_field_at_fault_joins_it():
    record = {"a.b": {"n": 1, "m": 2}, "c": "x"}
    faults = [Fault(path="a\\.b.n", fix="Even."), Fault(path="a\\.b", fix="Sum to 4."), Fault(path="d", fix="Add it.")]
    parts = divide(record, [found_faults("own", faults, record)], [], {}, is_code=False)
    assert [(part.path, part.old, part.fixes) for part in parts] == [
        ("a\\.b", {"n": 1, "m": 2}, ["a\\.b.n: Even.", "Sum to 4."]),
        ("d", None, ["Add it."]),
    ]


def fate(draft, reply, *faults, **checks):
    """What becomes of a reply for the draft's first part: its replacement, "doubt", or the problem."""
    job = Job.parse({"task": "t", "checks": {"min_chars": 0} | checks})
    found = [*run_checks(job.checks, draft), found_faults("own", faults, draft)]
    part = divide(draft, found, [], {}, is_code="draft_file" in checks)[0]
    made = read_replacement(f"<draft-0>\n{reply}\n</draft-0>", "draft-0", part, job, is_alone=True)
    return made.problem or ("doubt" if made.is_in_doubt else made.new)


@pytest.mark.parametrize(
    ("draft", "reply", "pattern", "expected"),
    [
        ("Utilize two pills, with the pump off.", "Use two pills, with the pump off.", "Utilize", None),
        ("Utilize two pills, with the pump off.", "Use ten pills, with the pump on.", "Utilize", "doubt"),
        ("Dogs utilize cats for warmth.", "Cats use dogs for warmth.", "utilize", "doubt"),
        ("Utilize 5 mg by day and 50 at night.", "Use 50 mg by day and 5 at night.", "Utilize", "it changed a figure"),
        ("I hope this email finds you well. Pay up.", "", "I hope this email finds you well", None),
        ("Ring 555 0142 or write to us.", "Write to us.", r"Ring [\d ]+or", None),
        ("See https://example.com/a for more.", "See for more.", r"https\S+", None),
        ("Pay up.  \nNow.", "Pay up.", "(?m) +$", None),
        ('We utilize it all."', "We use it all.", "utilize", 'We use it all."'),
        ("**Tea**: Utilize Tea.", "Use Tea.", "Utilize", "**Tea**: Use Tea."),
        ("Utilize **tea** for tea.", "Use it for tea.", "Utilize", "it lost **tea**"),
        ("Utilize it.", "Use it.\n</response>", "Utilize", "Use it."),
        (f"Utilize {LONG}", f"Use {LONG} This prevents confusion.", "Utilize", 'it added "This prevents confusion."'),
        ("*We utilize it all.*", "*We use it all.*", "utilize", None),
        ("See [very good](a.md) here.", "See good here.", "very", "it lost [very good](a.md)"),
    ],
)
def test_what_code_makes_of_a_change_of_wording(draft, reply, pattern, expected):
    assert fate(draft, reply, forbids=pattern) == (reply if expected is None else expected)


def test_nothing_is_emptied_unasked():
    assert fate({"lines": [1, 2, 2]}, "[]", Fault(path="lines", fix="No two alike.")) == "it left out too much"
    assert fate("charge(card)  # TODO\n", "", forbids="TODO", draft_file="a.py") == "it left out too much"
    assert fate("import os\n", "", Fault(line=1, fix="`os` imported but unused"), draft_file="a.py") == ""


def test_a_line_keeps_its_markup_and_may_become_two():
    heading = "## Utilize `ssh` with [the guide](a.md)"
    assert fate(heading, "Use ssh with the guide", Fault(line=1, fix='Say "use", not "utilize".')) == heading.replace(
        "Utilize", "Use"
    )
    assert fate("x = load()", "# note\nx = load()", Fault(line=1, fix="Add a note.")) == "# note\nx = load()"


def test_a_field_is_taken_from_a_reply_that_is_the_whole_record():
    assert fate({"a": "x", "d": 1}, '{"a": "x", "d": null}', Fault(path="d", fix="Clear it.")) is None


def test_the_editor_is_shown_which_word_and_which_sibling():
    text, record = "It is a robust and simple plan.", {"name": "Ann Lee", "initials": "XX"}
    (word,) = divide(text, [found_faults("own", [Fault(quote="robust", fix="Cut it.")], text)], [], {}, is_code=False)
    faults = [Fault(path="initials", fix="Match the name.")]
    (field,) = divide(record, [found_faults("own", faults, record)], [], {}, is_code=False)
    assert (word.fixes, "Ann Lee" in field.around) == (['At "robust": Cut it.'], True)
