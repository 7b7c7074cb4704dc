from hypothesis import given
from hypothesis import strategies as st

from redraft.core.result import Round
from redraft.reports import diff
from redraft.reports.charts import Axis, histogram

texts = st.lists(st.sampled_from(["the", "cat", " ", " ", ". ", "\n", "\r\n", ",", "猫", "é"])).map("".join) | st.text()


def changes(before, after):
    return [piece for piece in diff.compare(before, after) if piece.kind != "same"]


@given(texts, texts)
def test_a_diff_holds_both_drafts_exactly(before, after):
    pieces = diff.compare(before, after)
    assert "".join(text for kind, text in pieces if kind != "added") == before
    assert "".join(text for kind, text in pieces if kind != "removed") == after


def test_changes_are_whole_words():
    assert changes("It ships Monday, by van.", "It ships Sunday, by van.") == [
        ("removed", "Monday"),
        ("added", "Sunday"),
    ]
    assert changes("我喜欢猫和鱼", "我喜欢狗和鱼") == [("removed", "猫"), ("added", "狗")]
    assert changes({"a": 1, "b": 2}, {"a": 1, "b": 3}) == [("removed", "2"), ("added", "3")]


def test_a_stray_word_does_not_split_a_rewrite():
    found = changes("Go paint the fence.", "Go visit the market.")
    assert found == [("removed", "paint the fence"), ("added", "visit the market")]


def test_distant_edits_of_400_kb_without_a_full_stop_fold_to_a_few_lines():
    words = [f"w{n}" for n in range(58_000)]
    edited = [*words[:100], "first", *words[101:50_000], "second", *words[50_001:]]
    pieces = list(diff.fold(diff.compare(" ".join(words), " ".join(edited))))
    assert [text for kind, text in pieces if kind == "added"] == ["first", "second"]
    assert sum(len(text) for _, text in pieces) < 2000


def test_a_long_rewrite_shows_the_start_of_both_sides():
    pieces = list(diff.shorten(diff.compare("a " * 200_000, "b," * 200_000), 100))
    assert [kind for kind, _ in pieces] == ["removed", "left_out", "added", "left_out"]
    assert pieces[1].text == "399,950 more characters"


def test_an_edit_is_compared_with_the_best_before_it():
    played = [("write", True, "a"), ("edit", False, "b"), ("edit", True, "c"), ("write", False, "d")]
    played += [("edit", False, None), ("edit", False, "e")]
    rounds = [Round(round=n, action=action, kept=kept, draft=draft) for n, (action, kept, draft) in enumerate(played)]
    assert {number: base.round for number, base in diff.bases(rounds).items()} == {1: 0, 2: 0, 5: 2}


@given(st.lists(st.floats(-1e9, 1e9).map(lambda value: round(value, 6)), min_size=1))
def test_every_value_falls_on_its_chart(values):
    axis = Axis.over(values)
    assert all(0 <= axis.x(value) <= 100 for value in values)
    assert 2 <= len(axis.ticks) <= 8
    across, bins = histogram(values, axis)
    assert bins.total() == len(values)
    assert all(-1 < across.x(start) < across.x(end) < 101 for start, end in bins)
