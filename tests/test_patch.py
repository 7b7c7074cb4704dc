import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft.core.errors import UnusableReplyError
from redraft.core.patch import apply_patch


def patch(draft, *pairs):
    return apply_patch(draft, {"edits": [{"find": find, "replace": replace} for find, replace in pairs]})


@pytest.mark.parametrize(
    ("pairs", "reason"),
    [
        ([("Monday", "Friday")], "more than once"),
        ([("", "x")], "nothing to find"),
        ([("Ships", "Sails"), ("absent", "x")], "not in the draft"),
        ([("Ships Monday", "a"), ("Monday. Billed", "b")], "overlap"),
        ([("Ships", None)], "not a list of edits"),
        ([], "not a list of edits"),
    ],
)
def test_a_doubtful_patch_is_refused_whole(pairs, reason):
    with pytest.raises(UnusableReplyError, match=reason):
        patch("Ships Monday. Billed Monday.", *pairs)


def test_matches_that_overlap_each_other_are_ambiguous():
    with pytest.raises(UnusableReplyError, match="more than once"):
        patch("ha ha ha", ("ha ha", "x"))


def test_quotes_and_white_space_are_tolerated():
    assert patch("So it\u2019s  a\n\u201cdeal\u201d now", (' it\'s a "deal" ', " it is done ")) == "So it is done now"


def test_all_other_bytes_stay_the_same():
    draft = "Title\r\n=======\r\n\r\n```py\nx = 1\t# \\1 old\n```\n  "
    assert patch(draft, ("old", r"\g<0> new")) == draft.replace("old", r"\g<0> new")


@given(st.lists(st.tuples(st.text("ab \n'"), st.text()), min_size=1, max_size=6), st.randoms())
def test_edits_apply_to_the_original_in_any_order(pieces, random):
    draft = "".join(f"{kept}<{n}>" for n, (kept, _) in enumerate(pieces))
    edits = [(f"<{n}>", new) for n, (_, new) in enumerate(pieces)]
    random.shuffle(edits)
    assert patch(draft, *edits) == "".join(kept + new for kept, new in pieces)


def test_edits_may_touch_but_not_share_one_character():
    assert patch("abcd", ("ab", "1"), ("cd", "2")) == "12"
    with pytest.raises(UnusableReplyError, match="overlap"):
        patch("abcd", ("abc", "1"), ("cd", "2"))
