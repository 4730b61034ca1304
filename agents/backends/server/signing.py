"""The key and the headers that go with each call to a server."""

from __future__ import annotations

import os
import re

from ....base.errors import SetupError
from ...credentials import with_variables
from ...models import Model


def key_of(model: Model) -> str:
    """A model's key, from the variable that holds it; empty if it needs none."""
    variable = model.key_variable
    if variable is None:
        return ""
    key = os.environ.get(variable, "").strip()
    if not re.fullmatch("[!-~]+", key):
        # A key pasted in place of the variable's name must not be echoed.
        name = variable if variable.isupper() else "that key_env names"
        other = "" if model.key_env else " For a server of your own, give --base-url."
        raise SetupError(f"{model.name} needs a key: set the variable {name}.{other}")
    return key


def headers_of(model: Model) -> dict[str, str]:
    """A model's own headers, with their variables filled in."""
    headers = {
        name: with_variables(value, f"The header {name}") for name, value in model.headers.items()
    }
    for name, value in headers.items():
        if not re.fullmatch("[ -~]*", value):
            raise SetupError(f"The header {name} must be one line of ASCII. Check its value.")
    return headers
