"""Our payloads. They are the same readable JSON under any data converter, whose codec and storage still apply."""

import json
from typing import Any, TypeVar

from pydantic import BaseModel
from pydantic_core import to_json
from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue
from temporalio.converter import DataConverter

from redraft.core.errors import InputError
from redraft.core.schema import Record

R = TypeVar("R", bound=Record)

_JSON = b"json/plain"


def pack(value: BaseModel, exclude: set[str] | None = None) -> RawValue:
    # Defaults are left out to keep histories small, so changing a default changes what stored runs mean.
    data = value.model_dump_json(exclude_defaults=True, exclude=exclude).encode()
    return RawValue(Payload(metadata={"encoding": _JSON}, data=data))


def pack_data(value: Any) -> RawValue:
    return RawValue(Payload(metadata={"encoding": _JSON}, data=to_json(value)))


def unpack(kind: type[R], raw: RawValue) -> R:
    return kind.load(json.loads(raw.payload.data))


async def decode(converter: DataConverter, payload: Payload) -> Any:
    """A payload from history as plain data."""
    try:
        (raw,) = await converter.decode([payload], [RawValue])
        if raw.payload.metadata["encoding"] == _JSON:
            return json.loads(raw.payload.data)
        return converter.payload_converter.from_payload(raw.payload)
    except Exception as error:  # Users' codecs and storage drivers can raise anything.
        raise InputError(
            f"a stored payload cannot be read ({error}). If your workers use a codec or external storage, "
            "name their data converter in REDRAFT_DATA_CONVERTER"
        ) from None
