"""The base of every record that users fill in."""

from __future__ import annotations

import difflib
import hashlib
import importlib
import linecache
import sys
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from types import ModuleType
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


def import_function(reference: str) -> Callable[..., Any]:
    """Import ``module:function``, or ``file.py:function`` as that file is now."""
    place, _, name = reference.rpartition(":")
    try:
        if place.endswith(".py"):
            module = _run_file(Path(place).resolve(), Path(place).read_bytes())
        else:
            module = importlib.import_module(place)
        function: Callable[..., Any] = getattr(module, name)
    except (Exception, SystemExit) as error:  # The user's module may raise anything.
        raise ValueError(
            f"cannot load '{reference}' ({type(error).__name__}: {error}). Write FILE.py:FUNCTION"
        ) from error
    return function


def file_version(reference: object) -> str | None:
    """A hash of the file behind ``file.py:function``; None for a function from anywhere else."""
    place = reference.rpartition(":")[0] if isinstance(reference, str) else ""
    if not place.endswith(".py"):
        return None
    return hashlib.sha256(Path(place).read_bytes()).hexdigest()[:12]


@lru_cache(64)
def _run_file(path: Path, source: bytes) -> ModuleType:
    # Python's own loader is avoided: its bytecode cache misses an edit made within a second.
    module = sys.modules[f"_user_{path.stem}"] = ModuleType(f"_user_{path.stem}")
    module.__file__ = str(path)
    linecache.cache.pop(str(path), None)
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module
