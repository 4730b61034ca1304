"""A user's subclasses of `TeamAgent` and `TeamModel`, as a study names them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from ...base.errors import InputError
from ...base.functions import function_name, import_function
from .keys import Study

_BASES = {"agent_class": "TeamAgent", "team_class": "TeamModel"}


def load_classes(study: Study) -> dict[str, Callable[..., Any]]:
    """The classes that a study gives, by their keys. `partial` may have bound their keywords."""
    classes = {}
    for key, base in _BASES.items():
        given = getattr(study, key)
        if given is None:
            continue
        try:
            classes[key] = import_function(given) if isinstance(given, str) else given
        except InputError as error:
            raise InputError(f"{key}: {str(error).replace('FUNCTION', 'CLASS')}.") from None
        # By name, since the stepper imports this module and not the other way round.
        bases = [each.__name__ for each in getattr(class_of(classes[key]), "__mro__", ())]
        if base not in bases:
            raise InputError(
                f"{key} must be a subclass of swaylab.{base}, and {function_name(classes[key])} is "
                "not. Give the class itself, or FILE.py:CLASS."
            )
    return classes


def class_of(given: Callable[..., Any]) -> Any:
    """A class, without any `partial` around it."""
    return given.func if isinstance(given, partial) else given
