"""Built-in checks and Python checks."""

import asyncio
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.core.checks.counting import count_words
from redraft.core.checks.running import describe_checks, run_checks, validate_checks
from redraft.core.job import Checks
from redraft.inputs.recipe import Recipe


@pytest.mark.parametrize(
    ("checks", "good", "bad"),
    [
        ({"max_words": 2}, "a\n b", "a b c"),
        ({"min_words": 2}, "a b", "a"),
        ({"max_chars": 2}, "éé", "abc"),
        ({"min_chars": 2}, "ab", "a"),
        ({"contains": ["tram", "Lisbon"]}, "Tram to Lisbon", "tram to lisbon"),
        ({"contains": "café"}, "cafe\u0301", "cafe"),
        ({"excludes": ["delve", "AI"]}, "she said", "Delve"),
        ({"matches": r"\d+ €"}, "for 20 €", "for €"),
        ({"forbids": r"(?i)\bvery\b"}, "every day", "Very good"),
        ({"max_sentence_words": 3}, "> One two\n> three. Four.", "One two three four."),
        ({"json_schema": {"required": ["a"]}}, '{"a": 1}', '{"b": 1}'),
        ({"json_schema": {}}, "[1]", "[NaN]"),
    ],
)
def test_built_in_checks(checks, good, bad):
    assert all(result.passed for result in run_checks(Checks.parse(checks), good))
    assert [bool(result.reason) for result in run_checks(Checks.parse(checks), bad) if not result.passed] == [True]


def test_each_check_has_a_name_a_closeness_and_a_requirement():
    checks = Checks.parse(
        {"min_words": 4, "max_chars": 5, "contains": ["tram", "bus"], "matches": ["x", "t"], "json_schema": {}}
    )
    results = [(result.name, result.closeness) for result in run_checks(checks, "tram stops")]
    assert results == [
        *[("min_words", 0.5), ("max_chars", 0.5), ("contains", 0.5)],
        *[("matches", 0), ("matches", 1), ("json_schema", 0)],
    ]
    assert list(describe_checks(checks))[:3] == ["at least 4 words", "at most 5 characters", 'contains "tram", "bus"']


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("It's a well-known café — 3.5 km from here/there…", 9),
        ("Привет, мир", 2),
        ("나는 학교에 간다", 3),
        ("नमस्ते दुनिया", 2),
        ("今天天气很好。" * 90, 540),
        ("我用iPhone拍照 twice", 6),
        ("コーヒーを飲む。", 7),
        ("ฉันชอบกินข้าว", 4),
        ("ខ្ញុំស្រឡាញ់អ្នក", 3),
        ("བོད་སྐད་ཡིན།", 3),
        ("ሰላም፡ለዓለም።", 2),
    ],
    ids=lambda value: str(value)[:8],
)
def test_words_are_counted_by_the_custom_of_the_script(text, count):
    assert all(result.passed for result in run_checks(Checks(min_words=count, max_words=count), text))


@given(st.text(st.characters(max_codepoint=0x58F) | st.sampled_from("—…“”€👍 \n")))
def test_text_with_spaces_is_counted_at_its_spaces(text):
    assert count_words(text) == len(text.split())


@pytest.mark.parametrize("cell", ["", " "])
def test_an_empty_cell_asks_for_nothing(cell):
    table = dict.fromkeys(
        ("min_words", "max_chars", "excludes", "matches", "forbids", "max_sentence_words"), "{{ cell }}"
    )
    recipe = Recipe.of(task="t", checks=table | {"contains": ["{{ cell }}", "tram"]})
    assert recipe.render({"cell": cell}).checks == Checks(contains=["tram"])
    assert recipe.render({"cell": "7"}).checks.max_chars == 7


def test_a_row_whose_only_limit_is_empty_passes(endpoint):
    assert redraft.refine(start="a b c", checks={"max_words": "{{ most }}"}, variables={"most": ""}).passed


def test_an_empty_term_in_the_job_itself_is_a_mistake():
    with pytest.raises(redraft.InputError, match="is empty"):
        Recipe.of(task="t", checks={"contains": ""}).render({})


@pytest.mark.parametrize(
    "line",
    [
        "checks.matches = '(?:(?:a{1000}){1000}){1000}'",
        "checks.matches = '(([)]{999,}b){999,1000}|c){999}'",
        "checks.matches = '(?x) (a {1 000}) {1 000} '",
        "checks.matches = 'a{4000000000}'",
        f"checks.matches = '{'(' * 40}a{')+' * 40}'",
        f"checks.matches = '{'(' * 5000}a{')' * 5000}'",
        "checks.json_schema.pattern = '(?:(?:a{1000}){1000}){1000}'",
        f"musts = {'[' * 5000}{']' * 5000}",
        f"output.{'not.' * 900}type = 'string'",
        f"output.{'not.' * 100_000}type = 'string'",
        "checks.json_schema = '" + '{"not":' * 150 + "{}" + "}" * 150 + "'",
        "output = '" + '{"not":' * 5000 + "{}" + "}" * 5000 + "'",
    ],
    ids=lambda line: line[:40],
)
def test_a_job_that_would_exhaust_memory_or_the_stack_is_refused_in_one_line(cli, endpoint, line):
    Path("job.toml").write_text(f"task = 't'\nchecks.min_words = 1\n{line}")
    done = cli("run", "job.toml")
    assert (done.exit_code, len(done.stderr.splitlines()), endpoint.requests) == (2, 1, [])
    assert len(done.stderr) < 500


@pytest.mark.parametrize(
    "pattern", [r"^(.{1,5000}\n){1,5000}$", r"(\w{3}\s){200}", r"[({9999}]{99}\{9999}", "a" * 9999]
)
def test_large_but_harmless_patterns_are_accepted(pattern):
    assert validate_checks(Checks(matches=[pattern])) is None


async def gives_up(_):
    raise asyncio.CancelledError


def score_only(draft="a draft", **checks):
    return redraft.refine(start=draft, checks=checks, max_rounds=0)


@pytest.mark.parametrize("key", ["matches", "forbids"])
def test_a_runaway_pattern_ends_as_an_error(key):
    assert "make it simpler" in score_only("a" * 60 + "!", **{key: "^(a|aa)+$"}, seconds=0.2).error


def test_a_python_check_gives_its_docstring_to_the_writer_and_its_reason_to_the_editor(endpoint):
    async def is_calm(draft):
        """Has no exclamation marks."""
        await asyncio.sleep(0)
        return "!" not in draft, "found an exclamation mark"

    endpoint.writer = ["Go!"]
    assert redraft.refine(task="t", checks=[is_calm]).exit == "cleared_bar"
    assert "Has no exclamation marks." in endpoint.calls("writer")[0].text
    assert "found an exclamation mark" in endpoint.calls("editor")[0].text


def test_a_number_passes_at_one_unless_told_otherwise():
    assert not score_only(python=lambda _: 0.9).passed
    assert score_only(python={"function": lambda _: 0.9, "pass_at": 0.9}).passed


@pytest.mark.parametrize(
    ("check", "said"),
    [
        (lambda _: 1 / 0, "ZeroDivisionError: division by zero (test_checks.py, line"),
        (lambda _: sys.exit(1), "SystemExit(1)"),
        (lambda _: pytest.fail("no"), "it ended with no"),
        (gives_up, "CancelledError"),
        (lambda _: None, "returned None"),
        (lambda _: "False", "returned 'False'"),
        (lambda _: ["too long"], "holds 'too long', which is not a Fault"),
        (lambda _: [{"fix": "Cut it.", "qoute": "a"}], "unknown key 'qoute'. Did you mean 'quote'?"),
        (lambda _: [{"fix": "Cut it.", "line": "top"}], "returned a fault that cannot be read: line"),
        (lambda _: [{"quote": "a"}], "fix: Field required"),
        (lambda _: 7, "not from 0 to 1"),
        (lambda _: float("nan"), "returned nan"),
        (lambda _: time.sleep(2), "ran for over"),
    ],
)
def test_a_broken_check_is_an_error_that_keeps_the_draft(check, said):
    result = score_only(python=check, seconds=0.3)
    assert (result.exit, result.draft, result.score) == ("error", "a draft", None)
    assert said in result.error
