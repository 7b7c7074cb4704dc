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
        ([], "no edits"),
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


CODE = "if ready:\n    start()\n    log()\nstop()\n"


@pytest.mark.parametrize(
    ("draft", "find", "replace"),
    [
        (CODE, "start()\nlog()", "start()\nwarn()"),
        (CODE, "  start()\n  log()", "  start()\n  warn()"),
        (CODE, "        start()", "        begin()\n        wait()"),
        (CODE, "start()", "start()\nwait()"),
        (CODE, "  start()", "  start()\n  wait()"),
        (CODE, "start()", "    begin()"),
        (CODE, "log()\n", ""),
        (CODE, "start() log()", "begin() log()"),
        (CODE.replace("    ", "\t"), "    start()\n    log()", "    start()\n    warn()"),
        ("a\tb", "a b", "a c"),
        ("cafe\u0301", "cafe", "bar"),
        ("cafe\u0301 noir", "\u0301 noir", " blanc"),
        ("कि", "क", "ख"),
        ("👩\u200d🚀", "👩", "x"),
        ("a\r\nb", "a\r", "c"),
    ],
)
def test_a_patch_that_could_not_be_faithful_is_refused(draft, find, replace):
    with pytest.raises(UnusableReplyError):
        patch(draft, (find, replace))


@pytest.mark.parametrize(
    ("draft", "find", "replace", "patched"),
    [
        (CODE, "start()", "start()\n    wait()", CODE.replace("start()", "start()\n    wait()")),
        (CODE, "    log()\n", "", CODE.replace("    log()\n", "")),
        (CODE, "    log()", "log()", CODE.replace("    log()", "log()")),
        ("a\r\nb\r\nc", "a\nb", "a\nx\ny", "a\r\nx\r\ny\r\nc"),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
        ("a\r\nb\r\n", "\nb", "", "a\r\n"),
        ("a\r\nb\r\n", "\nb\n", "\nc\n", "a\r\nc\r\n"),
        ("a\nb", "a\r\nb", "a\r\nx\r\nb", "a\nx\nb"),
        ("It\u2019s a\nbig dog", "It's a big dog", "It's a big cat", "It\u2019s a\nbig cat"),
        ("cafe\u0301 noir", "cafe\u0301", "bar", "bar noir"),
    ],
)
def test_a_patch_keeps_the_drafts_own_indents_line_ends_and_quotes(draft, find, replace, patched):
    assert patch(draft, (find, replace)) == patched


awkward = st.lists(st.sampled_from(["a", "b", " ", "\t", "\n", "\r\n", "'", "\u2019", "\u0301"])).map("".join)


@given(awkward, awkward, awkward, st.text() | awkward, st.booleans())
def test_a_patch_changes_nothing_outside_its_match(before, middle, after, replace, is_misquoted):
    passage = f"<{middle}>"
    find = passage.replace("\r\n", "\n").replace("\u2019", "'") if is_misquoted else passage
    try:
        patched = patch(before + passage + after, (find, replace))
    except UnusableReplyError as error:
        assert "within a character" in str(error) or "indent" in str(error)
        return
    assert patched.startswith(before)
    assert patched[len(before) :].endswith(after)
