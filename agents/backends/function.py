"""A user's Python function in an agent's seat."""

from __future__ import annotations

import asyncio
import inspect
import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

from ...base.errors import BackendError, SetupError
from ...base.functions import function_name
from ..forms.written import Written
from ..prompts import LEAD
from ..reading.numbers import number_text
from ..requests import Reply, Request, Turn, sample


class Function:
    """Calls `function(turn)`, which returns a reply's text, letters' weights or a number."""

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
            if inspect.isawaitable(result):
                result = await result
        except Exception as error:  # The user's function may raise anything.
            raise BackendError(f"{name} raised {type(error).__name__}: {error}") from error
        if isinstance(result, str):
            return Reply(result, "ok" if result.strip() else "empty")
        if not letters:
            if isinstance(result, Real) and not isinstance(result, bool) and math.isfinite(result):
                return Reply(f"{Written.lead} {number_text(float(result))}.")
            raise SetupError(
                f"{name} returned {result!r:.80}. Return the reply's text or a number."
            )
        if isinstance(result, Mapping) and set(result) <= set(letters):
            weights = [float(result.get(letter, 0)) for letter in letters]
            if min(weights) >= 0 and 0 < sum(weights) < float("inf"):
                shares = tuple(weight / sum(weights) for weight in weights)
                letter = sample(shares, request.seed, request.temperature)
                return Reply(f"{LEAD} {letter}.", probabilities=shares)
        raise SetupError(
            f"{name} returned {result!r:.80}. "
            "Return the reply's text, or weights such as {'A': 0.7, 'B': 0.3}."
        )

    async def close(self) -> None:
        """There is nothing to let go of."""
