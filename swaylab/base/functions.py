"""Functions that users supply: loading them, naming them, and noticing that they have changed."""

from __future__ import annotations

import dis
import hashlib
import importlib
import inspect
import linecache
import sys
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from .errors import InputError
from .hashing import digest

_MUTATORS = {"append", "extend", "add", "update", "pop", "clear", "setdefault", "insert", "remove"}


def function_name(function: Callable[..., Any], with_keywords: bool = False) -> str:
    """How a user's function is recorded; `with_keywords`, also those that `partial` has bound."""
    if not isinstance(function, partial):
        return getattr(function, "__qualname__", type(function).__qualname__)
    name = function_name(function.func)
    bound = ", ".join(f"{key}={_plain(value, True)}" for key, value in function.keywords.items())
    return f"{name}({bound})" if with_keywords and bound else name


def import_function(reference: str) -> Callable[..., Any]:
    """Import ``module:function``, or ``file.py:function`` as that file is now.

    Raises:
        InputError: If it cannot be loaded. Callers add the key at fault, and the full stop.
    """
    place, _, name = reference.rpartition(":")
    try:
        if place.endswith(".py"):
            module = _run_file(Path(place).resolve(), Path(place).read_bytes())
        else:
            module = importlib.import_module(place)
        function: Callable[..., Any] = getattr(module, name)
    except (Exception, SystemExit) as error:  # The user's module may raise anything.
        raise InputError(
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


def function_stamp(function: Any) -> str:
    """A hash of a function's source and of the plain values that it reads but does not change.

    After an edit to either, it is treated as a different function, so the replies that were
    stored for the old one are not reused.
    """
    if isinstance(function, partial):
        bound = [function.args, function.keywords]
        return digest(function_stamp(function.func), _plain(bound, containers=True))[:8]
    if inspect.isclass(function):
        return _class_stamp(function)
    owner = getattr(function, "__self__", None)
    if not inspect.isroutine(function):
        owner, function = function, getattr(function, "answer", None) or function.__call__
    code = getattr(function, "__code__", None)
    if code is None:
        return "built-in"
    steps = list(dis.get_instructions(code))
    changed = {step.argval for step in steps if step.opname.startswith("STORE_")}
    # A list or dict that the function may change is its working state, not one of its settings.
    assigns_items = any(step.opname == "STORE_SUBSCR" for step in steps)
    read_only = not assigns_items and _MUTATORS.isdisjoint(code.co_names)
    scope = inspect.getclosurevars(function)
    attributes = {k: v for k, v in getattr(owner, "__dict__", {}).items() if k in code.co_names}
    values = {**scope.globals, **scope.nonlocals, **attributes, **(function.__kwdefaults__ or {})}
    fixed = {
        name: _plain(value, read_only) for name, value in values.items() if name not in changed
    }
    try:
        source = inspect.getsource(function)
    except (OSError, TypeError):
        source = code.co_code.hex()
    constants = _plain((function.__defaults__, code.co_consts), read_only)
    return digest(source, code.co_names, sorted(fixed.items()), constants)[:8]


def _class_stamp(kind: type) -> str:
    """The same for the methods and plain attributes that a user's class adds to its bases."""
    parts = []
    for base in kind.__mro__:
        if base.__module__.partition(".")[0] in ("swaylab", "mesa", "builtins", "typing"):
            continue
        for name, value in sorted(vars(base).items()):
            if inspect.isfunction(value) or (name == "agent_class" and callable(value)):
                parts.append((name, function_stamp(value)))
            elif not name.startswith("__"):
                parts.append((name, _plain(value, containers=False)))
    return digest(parts)[:8]


def _plain(value: Any, containers: bool, depth: int = 0) -> Any:
    """The part of a value that is plain data. Lists and dicts count only with `containers`."""
    if isinstance(value, str | int | float | None):
        return value
    if depth < 4 and (isinstance(value, tuple) or (containers and isinstance(value, list | dict))):
        items = value.items() if isinstance(value, dict) else value
        return [_plain(item, containers, depth + 1) for item in items]
    return None
