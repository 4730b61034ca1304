"""A user's Python function in an agent's seat."""

from __future__ import annotations

import asyncio
import dis
import inspect
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any

from ..calls import Reply, Request, Turn, digest, sample
from ..errors import BackendError, SetupError
from ..prompts import LEAD
from ..settings import function_name


def function_stamp(function: Any) -> str:
    """A hash of a function's source and fixed values, so that editing it makes a new subject."""
    code = getattr(function, "__code__", None)
    if code is None:
        return "object"
    changing = {step.argval for step in dis.get_instructions(code) if step.opname == "STORE_DEREF"}
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    values = [cell.cell_contents for name, cell in cells.items() if name not in changing]
    values += [*(function.__defaults__ or ()), *code.co_consts]
    try:
        source = inspect.getsource(function)
    except (OSError, TypeError):
        source = code.co_code.hex()
    plain = [value for value in values if isinstance(value, str | int | float | CodeType)]
    return digest(source, [getattr(value, "co_name", value) for value in plain])[:8]


class Function:
    """Calls `function(turn)`, which returns a reply's text or a mapping of letter to weight."""

    def __init__(self, function: Callable[[Turn], Any]) -> None:
        self._function = function

    async def answer(self, request: Request) -> Reply:
        """Run the function in a thread, so that it may block."""
        assert request.turn
        name, letters = function_name(self._function), request.turn.question.letters
        try:
            result = await asyncio.to_thread(self._function, request.turn)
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
