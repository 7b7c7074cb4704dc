"""The faults that built-in and Python checks give."""

import pytest

import redraft
from redraft import Fault
from redraft.core.checks.results import MAX_COUNTED, MAX_LISTED, MAX_LISTED_BYTES, found_faults, within_limits
from redraft.core.checks.running import run_checks
from redraft.core.job import Checks
from redraft.inputs.recipe import Recipe


def check(draft, **checks):
    (result,) = run_checks(Checks.parse(checks), draft)
    return result


def passages(draft, **checks):
    return [(draft[slice(*fault.span)], fault.line, fault.fix) for fault in check(draft, **checks).faults]


def test_each_long_sentence_is_a_fault():
    draft = "# Title\r\n\r\n- Short. This 😀 one is long.\r\n\r\n```\r\na b c d e\r\n```\r\nAnd so is this one."
    fix = "Put a full stop in the middle, to make two complete sentences."
    assert passages(draft, max_sentence_words=3) == [("This 😀 one is long.", 3, fix), ("And so is this one.", 8, fix)]


def test_each_excluded_term_is_found_in_any_case_and_form():
    assert passages("İİ Cafe\u0301, cafe\nAI said café", excludes=["café", "AI"]) == [
        ("Cafe\u0301", 1, 'Say it without "café".'),
        ("AI", 2, 'Say it without "AI".'),
        ("café", 2, 'Say it without "café".'),
    ]


def test_each_forbidden_match_is_a_fault_and_like_ones_read_the_same():
    assert passages("Utilize it.  We utilize\nGithub.", forbids=[r"(?i)utili[sz]e", "Github", "[ ]{2}"]) == [
        ("Utilize", 1, 'Say it without "utilize".'),
        ("utilize", 1, 'Say it without "utilize".'),
        ("Github", 2, 'Say it without "Github".'),
        ("  ", 1, "Change it so that it does not match the regular expression `[ ]{2}`."),
    ]


def test_a_variable_in_forbids_is_plain_text():
    job = Recipe.of(task="t", checks={"forbids": "{{ rival }}"}).render({"rival": "a.b"})
    assert [result.fault_count for result in run_checks(job.checks, "a.b axb")] == [1]


def test_each_missing_term_is_a_fault_with_no_place():
    result = check("a tram", contains=["tram", "bus", "ferry"])
    assert result.faults == [Fault(fix='Include "bus".'), Fault(fix='Include "ferry".')]
    assert result.reason == 'must contain "bus", "ferry"'


@pytest.mark.parametrize("checks", [{"excludes": "very"}, {"forbids": "^very"}, {"max_sentence_words": 2}])
def test_text_rules_place_their_hits_in_a_value_by_field(checks):
    (fault,) = check({"n": 1, "a.b": ["fine", "very good tea"]}, **checks).faults
    assert (fault.path, fault.span, fault.quote[:4]) == (r"a\.b.1", None, "very")


def test_an_excluded_term_in_a_key_fails_with_no_place():
    assert check({"secret": 1}, excludes="secret").faults == [Fault(fix='Say it without "secret".')]


def test_schema_errors_are_placed_by_field():
    line = {"properties": {"n": {"minimum": 1}}, "required": ["unit"], "additionalProperties": False}
    schema = {"properties": {"line": {"anyOf": [{"type": "object"} | line, {"type": "null"}]}}}
    assert {(fault.path, fault.fix) for fault in check({"line": {"n": 0, "x": 1}}, json_schema=schema).faults} == {
        ("line.n", "Make it at least 1."),
        ("line.unit", "Fill it in: it is required."),
        ("line", 'Remove the key "x".'),
    }
    assert check('{"line": {"n": 0}}', json_schema=schema).faults.count(Fault(fix="line.n: Make it at least 1.")) == 1


def test_closeness_counts_the_faults_that_are_not_listed():
    fewer, more = (check("very " * count, forbids="very") for count in (1500, 1501))
    assert (len(more.faults), more.fault_count, more.closeness < fewer.closeness) == (MAX_LISTED, 1501, True)
    assert more.reason == 'line 1: Say it without "very"; ' * 3 + "and 1,498 more"
    assert check("a" * 400_000, forbids="x*").fault_count == MAX_COUNTED


@pytest.mark.parametrize("fix", ["Cut it.", "長" * 5000])
def test_a_drafts_checks_share_the_room_for_faults(fix):
    many, few = (found_faults("c", [Fault(fix=fix, line=1)] * count, "text") for count in (5000, 2))
    results = within_limits([many, many, few])
    faults = [fault for result in results for fault in result.faults]
    assert (len(results[2].faults), [result.fault_count for result in results]) == (2, [5000, 5000, 2])
    assert len(faults) <= MAX_LISTED
    assert sum(len(fault.model_dump_json().encode()) for fault in faults) <= MAX_LISTED_BYTES


@pytest.mark.parametrize(
    ("returned", "closeness", "spans"),
    [
        ([], 1, []),
        ([Fault(fix="Cut it.", quote="two"), {"fix": "Cut it.", "quote": "three"}], 1 / 3, [(4, 7), None]),
        ([0.25, "a reason"], 0.25, []),
        ([True, "a reason"], 1, []),
    ],
)
def test_a_python_check_may_return_a_list(returned, closeness, spans):
    (result,) = redraft.refine(start="one two", checks=lambda _: returned, max_rounds=0).rounds[0].checks
    assert (result.closeness, [fault.span for fault in result.faults]) == (closeness, spans)
