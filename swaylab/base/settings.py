"""The base of every record that users fill in."""

from __future__ import annotations

import difflib
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


class Settings(BaseModel):
    """A frozen record that refuses unknown keys and suggests the right one."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        arbitrary_types_allowed=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )

    @classmethod
    def expand(cls, short: Any) -> Any:
        """Turn a short form, such as a command-line flag's value, into keys."""
        return short

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        given = given if isinstance(given, cls) else cls.expand(given)
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(str(key).lower(), cls.model_fields, 1, 0.55)
                known = ", ".join(cls.model_fields)
                hint = f"Did you mean '{close[0]}'?" if close else f"The keys are: {known}."
                raise ValueError(f"unknown key '{key}'. {hint}")
        return given
