"""Finding a fault's place in a text or a value."""

import copy
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft.core.faults import Fault
from redraft.core.places import placed, set_value_at, texts_in, value_at

TEXT = "Because we use it,\r\n  it\u2019s  very\nvery good.\n\nWe use it, and use it.\n"
VALUE = {"lines": [{"amount": 1, "note": "too dear"}], "a.b": {"0": "dear"}, "v1.2": 1, "v1": {"2": 2}}


def spans(*places):
    return [fault.span for fault in placed([Fault(fix="Fix it.", **place) for place in places], TEXT)]


@pytest.mark.parametrize(
    ("place", "passage", "line"),
    [
        ({"quote": "it's very very"}, "it\u2019s  very\nvery", 2),
        ({"quote": " use "}, "use", 1),
        ({"quote": "ecaus"}, "ecaus", 1),
        ({"quote": "use", "line": 4}, "use", 5),
        ({"quote": "use", "line": 2}, "use", 1),
        ({"line": 1}, "Because we use it,", 1),
        ({"line": 4}, "", 4),
        ({"span": (0, 3), "quote": "good"}, "good", 3),
    ],
)
def test_a_place_in_a_text(place, passage, line):
    (fault,) = placed([Fault(fix="Fix it.", **place)], TEXT)
    assert (TEXT[slice(*fault.span)], fault.quote or "", fault.line) == (passage, passage, line)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_lines_are_counted_whatever_ends_them(line_end):
    (fault,) = placed([Fault(fix="Fix it.", quote="three")], line_end.join(["one", "", "three", ""]))
    assert fault.line == 3


@pytest.mark.parametrize(
    "place",
    [{}, {"quote": "Very"}, {"quote": "bad", "line": 1}, {"line": 0}, {"line": 6}, {"span": (0, 999)}, {"path": "a"}],
)
def test_a_place_that_is_not_in_the_text_is_none(place):
    assert [fault.has_place for fault in placed([Fault(fix="Fix it.", **place)], TEXT)] == [False]


def test_equal_faults_take_successive_occurrences():
    assert spans(*[{"quote": "use"}] * 3) == [(11, 14), (48, 51), (60, 63)]
    assert spans(*[{"quote": "use", "line": 5}] * 2) == [(48, 51), (60, 63)]


def test_a_long_quote_is_clipped_and_its_span_is_not():
    text = "word " * 100 + "end"
    (fault,) = placed([Fault(fix="Fix it.", quote=text)], text)
    assert (fault.span, len(fault.quote), placed([fault], text)) == ((0, 503), 120, [fault])


@given(st.text('ab \t\r\n\u201c"😀', min_size=1), st.data())
def test_any_passage_is_found_however_it_is_spaced(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    words = text[start : data.draw(st.integers(start, len(text)))].replace("\u201c", '"').split()
    (fault,) = placed([Fault(fix="Fix it.", quote=" ".join(words))], text)
    assert text[slice(*fault.span or (0, 0))].replace("\u201c", '"').split() == words
    assert placed([fault], text) == [fault]


@pytest.mark.parametrize(
    ("place", "path"),
    [
        ({"path": "lines.0.amount"}, "lines.0.amount"),
        ({"path": "lines.0.missing"}, "lines.0.missing"),
        ({"path": "a.b.0"}, r"a\.b.0"),
        ({"quote": "too  dear"}, "lines.0.note"),
        *[({"path": path}, None) for path in ("", "lines.1", "lines.-1", "lines.x", "no.such", "lines.0.amount.x")],
        ({"line": 1, "span": (0, 1)}, None),
    ],
)
def test_a_place_in_a_value(place, path):
    (fault,) = placed([Fault(fix="Fix it.", **place)], VALUE)
    assert (fault.path, fault.span) == (path, None)


def test_reading_and_setting_a_field():
    assert [value_at(VALUE, path) for path in ("v1.2", r"v1\.2", "a.b.0", "new")] == [2, 1, "dear", None]
    assert with_value_at(VALUE, "new", 1) == VALUE | {"new": 1}
    with pytest.raises(KeyError):
        value_at(VALUE, "lines.1")


KEYS = st.text("a0.\\", min_size=1, max_size=3)


@given(
    st.dictionaries(KEYS, st.recursive(st.just("x"), lambda v: st.lists(v) | st.dictionaries(KEYS, v), max_leaves=6))
)
def test_each_field_has_a_path_of_its_own(value):
    before = copy.deepcopy(value)
    for path, _ in texts_in(value):
        changed = with_value_at(value, path, "y")
        assert [found for found, text in texts_in(changed) if text == "y"] == [path]
        assert value_at(changed, path) == "y"
    assert value == before


def with_value_at(value, path, new):
    copy = deepcopy(value)
    set_value_at(copy, path, new)
    return copy
