"""The base of every record that users fill in."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from .errors import InputError


def explain(error: ValidationError) -> str:
    """Pydantic's most specific complaint, as one sentence that names the key."""
    # Where several types are allowed, "not an instance of the first" says least.
    problem = max(error.errors(), key=lambda problem: problem["type"] != "is_instance_of")
    keys = [part for part in problem["loc"] if isinstance(part, str) and part.isidentifier()]
    place = ".".join(key for key in keys if key not in ("int", "str"))
    if problem["type"] == "missing":
        message = "this key is required"
    elif problem["type"] == "frozen_instance":
        message = f"this cannot be changed. Make a new {error.title}"
    else:
        message = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if not message.endswith((".", "?")):
        message += "."
    return f"{place}: {message}" if place else message


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise InputError(explain(error)) from None


class Settings(BaseModel):
    """A frozen record. Whatever it refuses is an `InputError` that names the key."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        arbitrary_types_allowed=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )

    # Type checkers must see pydantic's own methods, or they stop checking each record's fields.
    if not TYPE_CHECKING:
        # `wraps` copies the mark by which pydantic knows its own __init__. Without the mark it
        # would call this one for nested records too, which loses their short forms and full keys.
        @wraps(BaseModel.__init__)
        def __init__(self, /, *unnamed, **keys):
            if unnamed:
                record, first = type(self).__name__, next(iter(type(self).model_fields))
                raise InputError(f"{record} takes only keywords, as in {record}({first}=...).")
            with _as_input_error():
                super().__init__(**keys)

        def __setattr__(self, name, value):
            with _as_input_error():
                super().__setattr__(name, value)

        def __delattr__(self, name):
            with _as_input_error():
                super().__delattr__(name)

        @classmethod
        def model_validate(cls, obj, **options):
            """Make a record from a mapping of its keys, or from its short form."""
            with _as_input_error():
                return super().model_validate(obj, **options)

        @classmethod
        def model_validate_json(cls, json_data, **options):
            """Make a record from JSON."""
            with _as_input_error():
                return super().model_validate_json(json_data, **options)

    @classmethod
    def expand(cls, short: Any) -> Any:
        """Turn a short form, such as a command-line flag's value, into keys.

        Args:
            short: A short form, if this record has one.

        Returns:
            The keys that it stands for. Anything else is returned as it is.
        """
        return short

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if isinstance(given, cls):
            return given
        given = cls.expand(given)
        if isinstance(given, dict):
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key '{key}'. {cls._hint(key)}")
        return given

    @classmethod
    def _hint(cls, key: object) -> str:
        close = difflib.get_close_matches(str(key).lower(), cls.model_fields, n=1, cutoff=0.55)
        if close:
            return f"Did you mean '{close[0]}'?"
        return f"The keys are: {', '.join(cls.model_fields)}."
