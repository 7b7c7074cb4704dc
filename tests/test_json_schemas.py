"""A JSON Schema means what its specification, and its author, mean by it."""

import json

import pytest

import redraft
from redraft.core.checks.json_schemas import schema_faults, validate_schema
from redraft.inputs.jobfile import read_schema

DRAFT_4, DRAFT_7 = "http://json-schema.org/draft-04/schema#", "http://json-schema.org/draft-07/schema#"
TEXT = {"type": "string"}


def schema_problems(schema, value):
    return [f"{fault.path}: {fault.fix}" for fault in schema_faults(schema, value)]


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"format": "date"}, "2031-05-30", "next Tuesday"),
        ({"format": "date-time"}, "2031-05-30T10:00:00Z", "2031-02-30T10:00:00Z"),
        ({"format": "email"}, "a@example.com", "at @ home"),
        ({"format": "uri"}, "https://example.com", "our home page"),
        ({"format": "duration"}, "P3D", "3 days"),
        ({"$schema": DRAFT_7, "format": "uuid"}, "123e4567-e89b-12d3-a456-426614174000", "123"),
        ({"$schema": DRAFT_4, "format": "date"}, "2031-05-30", "soon"),
        ({"pattern": r"^\p{L}+$"}, "Żółta", "a1"),
        ({"pattern": r"^\p{Script=Han}+$"}, "中文", "abc"),
        ({"pattern": r"^\d+$"}, "12", "12\n"),
        ({"pattern": r"^\d+$"}, "12", "٣"),
        ({"pattern": r"^(?=.*\d)(?<first>.).*\k<first>$"}, "a1a", "aba"),
        ({"pattern": "^([A-Za-z]+ ?)+$"}, "A title", "A rather long title of many words " * 50 + "!"),
        ({"patternProperties": {r"^\p{Lu}": TEXT}, "additionalProperties": False}, {"É": "x"}, {"é": "x"}),
        ({"multipleOf": 0.01}, 19.99, 19.995),
        ({"dependencies": {"a": ["b"]}}, {"a": 1, "b": 2}, {"a": 1}),
        ({"allOf": [{"properties": {"a": TEXT}}], "unevaluatedProperties": False}, {"a": "x"}, {"b": "x"}),
        ({"$schema": DRAFT_7, "items": [TEXT]}, ["x", 1], [1]),
        ({"type": "array", "items": {"$ref": "#"}}, [[]], [[1]]),
        ({"$ref": "#/definitions/a~1b", "definitions": {"a/b": TEXT}}, "x", 1),
        ({"$ref": "#name", "$defs": {"a": {"$anchor": "name"} | TEXT}}, "x", 1),
        ({"$dynamicRef": "#name", "$defs": {"a": {"$dynamicAnchor": "name"} | TEXT}}, "x", 1),
        ({"$ref": "urn:example:a", "$defs": {"a": {"$id": "urn:example:a"} | TEXT}}, "x", 1),
        ({"$ref": DRAFT_7}, TEXT, {"type": 1}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_keywords(schema, good, bad):
    validate_schema(schema, "output")
    assert (schema_problems(schema, good), bool(schema_problems(schema, bad))) == ([], True)


def test_a_problem_names_its_place_and_cause_however_long_the_value():
    (problem,) = schema_problems({"properties": {"a": {"items": {"maxLength": 5}}}}, {"a": ["x", "é\n" * 999]})
    assert problem == "a.1: Shorten it to at most 5 characters."


def test_a_pattern_that_backtracks_without_end_is_an_error():
    with pytest.raises(redraft.RedraftError, match="make it simpler"):
        schema_problems({"not": {"pattern": r"^(?=a)(a|aa)+\1$"}}, "a" * 100 + "!")


def test_a_deep_tree_of_alternatives_gets_a_verdict():
    nodes = [{"type": "object", "properties": {"op": {"const": op}, "arg": {"$ref": "#"}}} for op in "+-*"]
    schema = {"oneOf": [{"type": "number"}, *nodes], "maxProperties": 2}
    good, bad = 1, "one"
    for _ in range(30):
        good, bad = {"arg": good, "op": "*"}, {"arg": bad, "op": "*"}
    assert schema_problems(schema, good) == []
    assert "alternatives" in schema_problems(schema, bad)[0]
    assert "more than 2 properties" in schema_problems(schema, good | {"more": 1})[0]


@pytest.mark.parametrize("root", [{}, {"$schema": DRAFT_7}, {"$id": "https://example.com/schemas/order.json"}])
def test_a_schema_file_may_refer_to_other_files(tmp_path, root):
    files = {
        "job/order.json": root | {"properties": {"to": {"$ref": "parts/address.json#/definitions/address"}}},
        "job/parts/address.json": {"definitions": {"address": {"items": {"$ref": "../../line.json"}}}},
        "line.json": {"allOf": [{"$ref": "#/definitions/text"}], "definitions": {"text": TEXT}},
    }
    for name, schema in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(schema))
    schema = read_schema("order.json", tmp_path / "job")
    assert schema_problems(schema, {"to": ["1 High Street", 2]}) == ["to.1: Make it of the type string."]
    assert tmp_path.name not in json.dumps(schema)


def test_a_reference_that_leads_outside_or_nowhere_is_refused_before_any_call(endpoint, tmp_path):
    (tmp_path / "text.json").write_text(json.dumps(TEXT))
    for reference in (f"{endpoint.url}/schema", (tmp_path / "text.json").as_uri(), "#/$defs/missing"):
        with pytest.raises(redraft.InputError, match="is not a JSON Schema"):
            redraft.refine(task="t", checks={"json_schema": {"properties": {"a": {"$ref": reference}}}})
    assert endpoint.requests == []


@pytest.mark.parametrize("variables", [None, {}])
def test_a_deeply_nested_schema_is_refused_in_python_too(endpoint, variables):
    schema = {}
    for _ in range(5000):
        schema = {"not": schema}
    with pytest.raises(redraft.InputError, match="levels deep"):
        redraft.refine(task="t", checks={"json_schema": schema}, variables=variables)
