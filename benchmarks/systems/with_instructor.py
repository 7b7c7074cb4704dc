"""instructor's re-ask, with a Pydantic validator on each field, as in its guide to validation."""

import logging
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import instructor
from instructor.core import IncompleteOutputException, InstructorRetryException
from openai import APIError, OpenAI
from pydantic import AfterValidator, create_model

from benchmarks.systems.common import CALL_SECONDS, ROUNDS, TEMPERATURE, caption_fix, side_by_side

logging.getLogger("instructor").setLevel(logging.CRITICAL)  # It logs every record that fails.

# In this mode the server holds the reply to the schema, as it does for redraft.
client = instructor.from_openai(OpenAI(timeout=CALL_SECONDS, max_retries=0), mode=instructor.Mode.JSON_SCHEMA)


def validate(words: list[str], caption: str) -> str:
    if fix := caption_fix(caption, words):
        raise ValueError(fix)
    return caption


def captions(model: str, tasks: list[dict[str, Any]]) -> None:
    """Nothing is returned: the meter has every attempt, and not only the last."""

    def write(task: dict[str, Any]) -> None:
        rules = task["rules"].items()
        fields = {name: Annotated[str, AfterValidator(partial(validate, words))] for name, words in rules}
        try:
            with suppress(IncompleteOutputException):
                client.create(
                    model=model,
                    messages=[{"role": "user", "content": task["text"]}],
                    response_model=create_model("Captions", **fields),
                    max_retries=ROUNDS,
                    temperature=TEMPERATURE,
                )
        except InstructorRetryException as error:
            if isinstance(error.__cause__, APIError):  # An outage must not count against it.
                raise

    side_by_side(write, tasks)
