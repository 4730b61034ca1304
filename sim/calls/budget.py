"""Caps on what one command may spend."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ...agents import Model
from ...base.errors import BackendError, InputError
from ..study.keys import Study


class CapReached(BackendError):
    """The next call could take the command past a cap."""


class Spend(NamedTuple):
    """Calls, tokens and cost. Embeddings count toward the last two alone."""

    calls: int = 0
    tokens: int = 0
    cost: float = 0.0

    def plus(self, other: Spend, times: int = 1) -> Spend:
        """This plus so many `times` another."""
        return Spend(
            self.calls + times * other.calls,
            self.tokens + times * other.tokens,
            self.cost + times * other.cost,
        )


class Budget:
    """Holds back the most that each call in flight could cost, so that a cap is never passed."""

    def __init__(self, study: Study, models: Iterable[Model]) -> None:
        self._caps = {
            "--max-calls": study.max_calls,
            "--max-total-tokens": study.max_total_tokens,
            "--max-cost": study.max_cost,
        }
        self.spent = self.held = Spend()
        self.doubtful = Spend()  # Tries that timed out, at the most that they may have been billed.
        unpriced = [model for model in models if model.cost(0, 0) is None]
        if study.max_cost is not None and unpriced:
            raise InputError(
                f"A cap on cost needs the prices of {unpriced[0].name}: an unknown price is not "
                "zero. Give --price-in and --price-out, per million tokens."
            )

    def obstacle(self, worst: Spend) -> str | None:
        """The cap that a call could pass if it went out now."""
        total = self.spent.plus(self.doubtful).plus(self.held).plus(worst)
        for (flag, cap), amount in zip(self._caps.items(), total, strict=True):
            if cap is not None and amount > cap:
                return f"{flag} {cap:g}" if isinstance(cap, float) else f"{flag} {cap}"
        return None
