"""Our payloads, encoded here so that they are the same readable JSON under any data converter."""

from typing import TypeVar

from pydantic import BaseModel
from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue

M = TypeVar("M", bound=BaseModel)


def pack(value: BaseModel) -> RawValue:
    # Defaults are left out to keep histories small, so changing a default changes what stored runs mean.
    data = value.model_dump_json(exclude_defaults=True).encode()
    return RawValue(Payload(metadata={"encoding": b"json/plain"}, data=data))


def unpack(kind: type[M], raw: RawValue) -> M:
    return kind.model_validate_json(raw.payload.data)
