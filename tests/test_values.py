"""What goes in as a value comes back equal, or is refused."""

import dataclasses
import json
import threading
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Annotated, Any, Literal
from uuid import UUID, uuid4

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import (
    AfterValidator,
    AliasChoices,
    AliasPath,
    Base64Bytes,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    Json,
    PlainSerializer,
    PrivateAttr,
    RootModel,
    SecretStr,
    computed_field,
    create_model,
    model_serializer,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic.dataclasses import dataclass as pydantic_dataclass
from typing_extensions import TypedDict

import redraft
from redraft import InputError
from redraft.activities.code import Code
from redraft.activities.races.types import kind_of, with_type
from redraft.activities.values import Shape, plain
from redraft.core.job import Job
from tests.helpers import with_client

Upper = Annotated[str, AfterValidator(str.upper)]
Prefixed = Annotated[str, AfterValidator(lambda text: f"SKU-{text}")]
Cents = Annotated[int, AfterValidator(lambda euros: euros * 100), PlainSerializer(lambda cents: cents // 100)]
DayFirst = Annotated[
    date,
    BeforeValidator(lambda text: datetime.strptime(text, "%d/%m/%Y").date()),
    PlainSerializer(lambda day: f"{day:%d/%m/%Y}"),
    Field(strict=False),
]
Revealed = Annotated[SecretStr, PlainSerializer(SecretStr.get_secret_value)]


class Colour(Enum):
    RED = "red"


class Cat(BaseModel):
    name: str


class Dog(BaseModel):
    name: str


class Kitten(Cat):
    weeks: int


class Aliased(BaseModel):
    model_config = ConfigDict(extra="forbid")
    out: int = Field(0, serialization_alias="OUT")
    into: int = Field(0, validation_alias="IN")
    either: int = Field(0, validation_alias=AliasChoices(AliasPath("x", 0), "EITHER"))
    deep: int = Field(0, validation_alias=AliasPath("a", "b"))
    hidden: int = Field(0, exclude=True)
    payload: Json[list[int]] = "[]"

    @computed_field
    def total(self) -> int:
        return self.out + self.into


class Camel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="allow", val_json_bytes="base64", strict=True)
    first_name: str
    photo: bytes
    born: date


class Whole(BaseModel):
    x: int

    @model_serializer
    def as_text(self):
        return f"x={self.x}"

    @model_validator(mode="before")
    @classmethod
    def from_text(cls, text):
        return {"x": text.removeprefix("x=")}


class Product(BaseModel, frozen=True):
    sku: Prefixed
    name: Upper
    parts: list[Prefixed] = []


class Locked(BaseModel):
    x: int
    _lock = PrivateAttr(default_factory=threading.Lock)


@dataclasses.dataclass(frozen=True, slots=True)
class Visit:
    day: date
    code: Prefixed
    guest: Aliased


@pydantic_dataclass
class Room:
    number: int = Field(validation_alias="No", serialization_alias="room")


class Stay(TypedDict):
    day: date
    city: Annotated[Upper, Field(alias="City")]


def one(kind, value, **field):
    return create_model("One", x=(kind, Field(**field)))(x=value)


def shape_of(kind, previous=None):
    return Shape.of(Job(task="t", musts="m", output="kind"), Code({"kind": kind}), previous)


ALIASED = Aliased.model_validate({"out": 1, "IN": 2, "x": [3], "a": {"b": 4}, "hidden": 5, "payload": "[6]"})
PRODUCT = Product(sku="1", name="mug", parts=["2"])
RECORDS = [
    ALIASED,
    Aliased(out=1),
    Camel(firstName="Zoë", photo=b"\xff\x00", born=date(2000, 1, 2), note="extra"),
    Whole.model_validate("x=3"),
    PRODUCT,
    RootModel[list[Product]]([PRODUCT]),
    Visit(date(2027, 1, 2), "SKU-1", Aliased(out=1, hidden=2)),
    Room(No=4),
    one(dict[int, list[Aliased]], {1: [ALIASED]}),
    one(Json[Cat], '{"name": "Tom"}'),
    one(list[Json[Any]], ['"1"', "1"]),
    one(Base64Bytes, b"YWJjZA=="),
    one(bytes, "é".encode()),
    one(set[frozenset[int]], {frozenset({1, 2}), frozenset()}),
    one(tuple[Decimal, Colour, HttpUrl, Fraction], ("1.10", "red", "https://example.com/a", "1/3")),
    one(int | str | Cat, "1"),
    one(Literal["a"] | Room, Room(No=1)),
    one(Annotated[float, PlainSerializer(round)], 1.25),
    one(Cents, 3),
    one(DayFirst, "02/01/2027"),
    one(Revealed, "open"),
    one(Annotated[list[int], AfterValidator(lambda items: [*items, 0])], [1]),
    create_model("Defaults", a=(int, None), b=(Upper, "low"), id=(UUID, Field(default_factory=uuid4)))(),
]


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: type(record).__name__)
def test_a_record_comes_back_equal_by_every_path(record):
    shape, draft, code = shape_of(type(record)), plain(record), Code()
    assert shape.typed(draft) == record
    assert shape.typed(shape.checked(draft)) == shape.typed(shape.from_function(record)) == record
    editing = shape_of(type(record), previous=draft)
    assert shape.typed(editing.from_reply({"value": draft} if shape.is_wrapped else draft)) == record
    for value in (record, {"items": [record, "text"]}):
        assert with_type(plain(value), kind_of(value, code), code) == value


def test_a_record_is_stored_under_the_keys_that_models_are_asked_for():
    assert list(plain(ALIASED)) == list(shape_of(Aliased).reply_schema()["properties"])


def test_a_record_that_never_equals_another_is_compared_by_its_fields():
    assert plain(Locked(x=1)) == {"x": 1}


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (one(SecretStr, "hunter2"), "holds a secret"),
        (one(SecretStr, "hunter2", exclude=True), "holds a secret"),
        ({"key": SecretStr("hunter2")}, "holds a secret"),
        (one(Cat | Dog, Dog(name="Rex")), "see 'x'"),
        (one(Cat, Kitten(name="Tom", weeks=3)), "see 'x'"),
        (one(Any, date(2027, 1, 2)), "see 'x'"),
        (one(bytes, b"\xff"), "val_json_bytes"),
        (one(float, float("nan")), "would not come back equal"),
        ({1: "a", "1": "b"}, "keys are the same"),
    ],
)
def test_what_cannot_come_back_is_refused(value, message):
    for store in (plain, shape_of(type(value)).from_function):
        with pytest.raises(InputError, match=message) as refusal:
            store(value)
        assert "hunter2" not in str(refusal.value)


def test_a_reply_is_validated_once_and_stored_so():
    stored = shape_of(Product).from_reply({"sku": "1", "name": "mug", "parts": ["2"]})
    assert stored == {"sku": "SKU-1", "name": "MUG", "parts": ["SKU-2"]}
    edited = shape_of(Product, previous=stored).from_reply({"sku": "SKU-1", "name": "cup", "parts": ["3", "SKU-2"]})
    assert edited == {"sku": "SKU-1", "name": "CUP", "parts": ["SKU-3", "SKU-2"]}


def test_a_reply_that_only_its_own_form_validates_is_kept_in_that_form():
    kind = create_model("Tags", x=(Annotated[list[str], BeforeValidator(lambda text: text.split(","))], ...))
    shape = shape_of(kind)
    assert shape.typed(shape.from_reply({"x": "a,b"})).x == ["a", "b"]


def test_a_typed_dict_survives():
    shape = shape_of(Stay)
    stay = shape.typed(shape.from_reply({"day": "2027-01-02", "City": "rome"}))
    assert stay == {"day": date(2027, 1, 2), "city": "ROME"} == shape.typed(shape.from_function(stay))


def test_what_a_function_changed_without_validation_is_validated():
    shape = shape_of(Product)
    assert shape.from_function(PRODUCT.model_copy(update={"name": "cup"})) == plain(PRODUCT) | {"name": "CUP"}
    assert shape.from_function({"sku": "1", "name": "mug", "parts": ["2"]}) == plain(PRODUCT)
    invalid = shape.from_function(PRODUCT.model_copy(update={"name": 3}))
    assert [fault.path for fault in shape.faults(invalid)] == ["name"]
    dated = one(date, "2027-01-02")
    assert shape_of(type(dated)).from_function(dated.model_copy(update={"x": "2027-03-04"})) == {"x": "2027-03-04"}
    with pytest.raises(InputError, match="would not come back equal"):
        shape_of(Cat).from_function(Kitten(name="Tom", weeks=3))


LEAVES = [1, 1.5, True, None, "2027-01-02", date(2027, 1, 2), Decimal("1.5"), b"a", Cat(name="a"), Dog(name="a")]


@given(
    st.recursive(
        st.sampled_from(LEAVES) | st.sets(st.sampled_from([2, "a", date(2027, 1, 3)])),
        lambda part: (
            st.lists(part, max_size=3)
            | st.tuples(part, part)
            | st.dictionaries(st.sampled_from([2, "3", 0.5, date(2027, 1, 2)]), part, max_size=3)
        ),
        max_leaves=6,
    )
)
def test_a_race_keeps_the_type_of_each_item(value):
    code = Code()
    assert with_type(plain(value), kind_of(value, code), code) == value


def tree(reference, **keywords):
    return {"type": "array", "items": {"anyOf": [{"type": "integer"}, reference]}, **keywords}


DRAFT = "http://json-schema.org/draft-0{}/schema#".format
NODE = tree({"$ref": "#"})


@pytest.mark.parametrize(
    "schema",
    [
        NODE,
        tree({"$ref": ""}),
        tree({"type": "array", "items": {"$ref": "#/items"}}),
        {"$ref": "#/$defs/a~1b", "$defs": {"a/b": NODE}},
        {"$ref": "#/%24defs/enum", "$defs": {"enum": NODE}},
        {"$schema": DRAFT(7), "$id": "urn:a", "$ref": "#/definitions/n", "definitions": {"n": NODE}},
        {"$ref": "#/components/n", "components": {"n": NODE}},
        tree({"$ref": "#top"}, **{"$anchor": "top"}),
        tree({"$dynamicRef": "#top"}, **{"$dynamicAnchor": "top"}),
        tree({"$recursiveRef": "#"}, **{"$schema": "https://json-schema.org/draft/2019-09/schema"}),
        tree({"$ref": "urn:a#/$defs/n"}, **{"$id": "urn:a", "$defs": {"n": NODE}}),
        {"$ref": "urn:b", "$defs": {"n": NODE | {"$id": "urn:b"}}},
        tree({"$ref": "#"}, id="urn:a", **{"$schema": DRAFT(4)}),
    ],
)
def test_references_work_in_a_wrapped_schema(schema):
    wrapped = Shape(schema).reply_schema()
    for value, fits in (([1, [2, [3]]], True), ([1, [2, ["x"]]], False), ([{"value": [1]}], False)):
        assert jsonschema.validators.validator_for(schema)(schema).is_valid(value) == fits
        assert jsonschema.validators.validator_for(wrapped)(wrapped).is_valid({"value": value}) == fits


def test_data_that_looks_like_a_reference_is_left_alone():
    schema = {"enum": [{"$ref": "#"}]}
    assert Shape(schema).reply_schema()["properties"]["value"] == schema


@pytest.mark.parametrize("record", [ALIASED, PRODUCT])
def test_a_run_gives_back_what_it_was_given(endpoint, record):
    seen = []

    def judge(draft):
        seen.append(draft)
        return len(seen)

    result = redraft.refine(start=record, editor=lambda draft: draft, judge=judge)
    assert result.draft == record and seen and all(draft == record for draft in seen)


def test_every_reader_gets_the_validated_record(endpoint, tmp_path):
    endpoint.writer = ['{"sku": "1", "name": "mug", "parts": ["2"]}']
    out = tmp_path / "out.jsonl"
    job = {"task": "Describe {{ it }}.", "musts": "is short"}
    (row,) = redraft.batch(job, [{"it": "a mug"}], output=Product, out=out).rows
    stored = with_client(lambda client: client.get_workflow_handle(row.result.id).result())
    assert row.result.draft == PRODUCT
    assert (
        json.loads(out.read_text())["draft"] == redraft.show(row.result.id).draft == stored["draft"] == plain(PRODUCT)
    )


def test_a_start_given_as_plain_data_is_stored_as_its_validators_leave_it():
    class Code(BaseModel):
        value: Annotated[str, AfterValidator(str.upper)]

    result = redraft.refine(start={"value": "ab"}, output=Code, checks=lambda code: code.value == "AB", max_rounds=0)
    assert (result.passed, result.draft, redraft.show(result.id).draft) == (True, Code(value="AB"), {"value": "AB"})
