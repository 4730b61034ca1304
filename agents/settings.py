"""The base of every record that users fill in."""

from __future__ import annotations

import difflib
import importlib
import importlib.util
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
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


def function_name(function: Callable[..., Any]) -> str:
    """How a user's function is recorded."""
    function = function.func if isinstance(function, partial) else function
    return getattr(function, "__qualname__", type(function).__qualname__)


@cache
def import_function(reference: str) -> Callable[..., Any]:
    """Import ``file.py:function`` or ``module:function``."""
    place, _, name = reference.rpartition(":")
    try:
        if place.endswith(".py"):
            spec = importlib.util.spec_from_file_location(f"_user_{Path(place).stem}", place)
            assert spec and spec.loader
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
        else:
            module = importlib.import_module(place)
        function: Callable[..., Any] = getattr(module, name)
    except (Exception, SystemExit) as error:  # The user's module may raise anything.
        raise ValueError(
            f"cannot load '{reference}' ({type(error).__name__}: {error}). Write FILE.py:FUNCTION"
        ) from error
    return function
