"""A user's Python function in an agent's seat."""

from __future__ import annotations

import asyncio
import dis
import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ..calls import Reply, Request, Turn, digest, sample
from ..errors import BackendError, SetupError
from ..prompts import LEAD
from ..settings import function_name

_MUTATORS = {"append", "extend", "add", "update", "pop", "clear", "setdefault", "insert", "remove"}


def function_stamp(function: Any) -> str:
    """A hash of a function's source and of the plain values that it reads but does not change.

    Editing either makes it a new subject, whose stored calls are not the old one's.
    """
    if isinstance(function, partial):
        bound = [function.args, function.keywords]
        return digest(function_stamp(function.func), _plain(bound, True))[:8]
    owner = getattr(function, "__self__", None)
    if not inspect.isroutine(function):
        owner, function = function, getattr(function, "answer", None) or function.__call__
    code = getattr(function, "__code__", None)
    if code is None:
        return "built-in"
    steps = list(dis.get_instructions(code))
    changed = {step.argval for step in steps if step.opname.startswith("STORE_")}
    keeps = not _MUTATORS & set(code.co_names) and "STORE_SUBSCR" not in {s.opname for s in steps}
    scope = inspect.getclosurevars(function)
    attributes = {k: v for k, v in getattr(owner, "__dict__", {}).items() if k in code.co_names}
    values = {**scope.globals, **scope.nonlocals, **attributes, **(function.__kwdefaults__ or {})}
    fixed = {name: _plain(value, keeps) for name, value in values.items() if name not in changed}
    try:
        source = inspect.getsource(function)
    except (OSError, TypeError):
        source = code.co_code.hex()
    constants = _plain((function.__defaults__, code.co_consts), keeps)
    return digest(source, code.co_names, sorted(fixed.items()), constants)[:8]


def _plain(value: Any, containers: bool, depth: int = 0) -> Any:
    """The part of a value that is plain data. Lists and dicts count only with `containers`."""
    if isinstance(value, str | int | float | None):
        return value
    if depth < 4 and (isinstance(value, tuple) or (containers and isinstance(value, list | dict))):
        items = value.items() if isinstance(value, dict) else value
        return [_plain(item, containers, depth + 1) for item in items]
    return None


class Function:
    """Calls `function(turn)`, which returns a reply's text or a mapping of letter to weight."""

    def __init__(self, function: Callable[[Turn], Any]) -> None:
        self._function = function

    def _call(self, turn: Turn) -> Any:
        try:
            return self._function(turn)
        except (SystemExit, StopIteration) as error:  # Neither can pass through an event loop.
            raise RuntimeError(repr(error)) from error

    async def answer(self, request: Request) -> Reply:
        """Run the function in a thread, so that it may block."""
        assert request.turn
        name, letters = function_name(self._function), request.turn.question.letters
        try:
            result = await asyncio.to_thread(self._call, request.turn)
            result = await result if inspect.isawaitable(result) else result
        except Exception as error:  # The user's function may raise anything.
            raise BackendError(f"{name} raised {type(error).__name__}: {error}") from error
        if isinstance(result, str):
            return Reply(result, "ok" if result.strip() else "empty")
        if isinstance(result, Mapping) and set(result) <= set(letters):
            weights = [float(result.get(letter, 0)) for letter in letters]
            if min(weights) >= 0 and 0 < sum(weights) < float("inf"):
                shares = tuple(weight / sum(weights) for weight in weights)
                letter = sample(shares, request.seed, request.temperature)
                return Reply(f"{LEAD} {letter}.", probabilities=shares)
        raise SetupError(
            f"{name} returned {result!r:.80}. Return the reply's text, or weights such as "
            "{'A': 0.7, 'B': 0.3}."
        )

    async def close(self) -> None:
        """There is nothing to let go of."""
