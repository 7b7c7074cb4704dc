"""A record with invalid fields is a draft with faults, and never passes for the user's type."""

from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, model_validator

import redraft
from redraft.core.attempt import Attempt
from redraft.core.errors import InputError, UnusableReplyError
from redraft.core.job import Job
from redraft.core.ranking import rank
from redraft.core.state import State
from redraft.core.steering import Accept
from tests.test_values import PRODUCT, Product, shape_of


class Note(BaseModel, extra="forbid"):
    kind: Literal["text"]
    text: str = Field(max_length=5)
    lang: str


class Picture(BaseModel):
    kind: Literal["picture"]


class Page(BaseModel):
    parts: list[Annotated[Note | Picture, Field(discriminator="kind")]]
    number: int | bool = Field(alias="No")


class Trip(BaseModel):
    city: str
    euros: int


def checks_of(start, output=Trip):
    return redraft.refine(start=start, output=output, checks=lambda _: False, max_rounds=0).rounds[0].checks


def test_a_types_errors_are_placed_by_field():
    faults = shape_of(Page).faults({"parts": [{"kind": "text", "text": "too long", "x": 1}], "No": []})
    assert {fault.path: fault.fix for fault in faults} == {
        "parts.0": 'Remove the key "x".',
        "parts.0.text": "Make it have at most 5 characters.",
        "parts.0.lang": "Fill it in: it is required.",
        "No": "Make it a valid integer. Or: Make it a valid boolean.",
    }


@pytest.mark.parametrize(
    ("kind", "reply"), [(Trip, [1]), (Trip, "Porto"), (list[Trip], {"city": "a"}), (int, {"a": 1})]
)
def test_a_reply_of_another_kind_is_unusable(kind, reply):
    with pytest.raises(UnusableReplyError, match="not of the right type"):
        shape_of(kind).from_reply(reply)


def test_validators_run_once_on_a_record_that_has_been_repaired():
    invalid = shape_of(Product).from_reply({"sku": "1", "name": 3, "parts": ["2"]})
    editing = shape_of(Product, previous=invalid)
    assert editing.typed(editing.stored(invalid | {"name": "mug"})) == PRODUCT


@pytest.mark.parametrize("output", [Trip, Trip.model_json_schema()], ids=["type", "schema"])
def test_fewer_faults_rank_higher_and_a_draft_that_fits_highest(output):
    drafts = ["Porto", {"city": 1}, {"city": "Porto"}, {"city": "Porto", "euros": 1}]
    ranks = [rank(None, checks_of(draft, output), missed_must=False) for draft in drafts]
    assert ranks == sorted(set(ranks))


def test_an_invalid_record_is_the_result_as_plain_json(endpoint):
    endpoint.writer = [{"city": "Porto"}]
    result = redraft.refine(task="t", output=Trip, checks=lambda trip: trip.euros < 9, max_rounds=0)
    assert (result.exit, result.passed, result.draft) == ("max_rounds", False, {"city": "Porto"})
    assert [fault.path for fault in result.rounds[0].checks[0].faults] == ["euros"]
    assert redraft.show(result.id).draft == {"city": "Porto"}


class Node(BaseModel):
    size: int
    parts: list["Node"] = []

    @model_validator(mode="after")
    def adds_up(self):
        assert not self.parts or self.size == sum(part.size for part in self.parts), "the parts do not add up"
        return self


@pytest.mark.parametrize("editor", [None, lambda node: node | {"size": 1}], ids=["model", "function"])
def test_a_type_is_a_standard_by_itself_and_a_record_that_breaks_it_is_repaired(endpoint, editor):
    endpoint.writer = lambda request: {"size": 2, "parts": [{"size": 1}]}
    endpoint.editor = [{"size": 1, "parts": [{"size": 1}]}]
    result = redraft.refine(task="t", output=Node, editor=editor)
    assert (result.exit, result.draft) == ("cleared_bar", Node(size=1, parts=[Node(size=1)]))
    assert "the parts do not add up" in result.rounds[0].unmet[0]


def test_an_invalid_record_cannot_be_accepted():
    best = Attempt(round=0, draft={}, checks=checks_of({}))
    with pytest.raises(InputError, match="does not fit"):
        Accept().check(State(job=Job(task="t", musts="m"), best=best))


def test_the_users_editor_never_gets_an_invalid_first_draft(endpoint):
    endpoint.writer = [{"city": "Porto"}, {"city": "Porto", "euros": 9}]

    def cheaper(trip):
        return Trip(city=trip.city, euros=trip.euros - 1)

    result = redraft.refine(task="t", output=Trip, editor=cheaper, checks=lambda trip: trip.euros < 9)
    assert result.draft == Trip(city="Porto", euros=8)


def test_the_users_editor_gets_an_invalid_start_as_plain_json():
    result = redraft.refine(start={"city": "a"}, output=Trip, editor=lambda trip: trip | {"euros": 1}, checks=bool)
    assert (result.passed, result.draft) == (True, Trip(city="a", euros=1))
