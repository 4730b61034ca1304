"""What one command spent, in words that keep what is known apart from a bound."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...base.errors import BackendError

if TYPE_CHECKING:
    from ..calls.budget import Spend
    from ..calls.dispatch import Dispatcher


@dataclass(frozen=True)
class Outcome:
    """What one command did.

    Attributes:
        spent: Its new calls, with the tokens and cost that were counted for them.
        stopped: Why it stopped early, if it did.
        uncounted: Its tries that may have been billed and gave no count, at their worst case.
        priced: Whether the prices of all its models were known. If not, its costs mean nothing.
    """

    spent: Spend
    reused: int
    stopped: str | None
    uncounted: Spend
    priced: bool

    @classmethod
    def of(cls, dispatcher: Dispatcher) -> Outcome:
        """What a dispatcher has done so far."""
        stopped, budget = dispatcher.meter.stopped, dispatcher.budget
        in_flight = dispatcher.meter.flying.total()
        return cls(
            spent=budget.spent,
            reused=dispatcher.reused,
            stopped=str(stopped) if stopped else None,
            uncounted=budget.uncounted.plus(budget.held) if in_flight else budget.uncounted,
            priced=all(model.cost(0, 0) is not None for model in dispatcher.models.values()),
        )


def spent_sentences(outcome: Outcome) -> str:
    """The calls, tokens and cost of one command."""
    spent, uncounted = outcome.spent, outcome.uncounted
    text = "1 new call" if spent.calls == 1 else f"{spent.calls:,} new calls"
    if spent.tokens:
        text += f", {spent.tokens:,} tokens"
    if not outcome.priced and (spent.calls or uncounted.calls):
        text += ", cost unknown (no prices given)"
    elif spent.cost:
        text += f", cost {spent.cost:.4g}"
    if not uncounted.calls:
        return f"{text}."
    if spent.tokens:
        text += ", as far as the server counted them"
    tries = "1 try" if uncounted.calls == 1 else f"{uncounted.calls:,} tries"
    bound = f"{spent.tokens + uncounted.tokens:,} tokens"
    if outcome.priced and uncounted.cost:
        bound += f" and a cost of {spent.cost + uncounted.cost:.4g}"
    return f"{text}. For {tries} it gave no count; with those, at most {bound}."


@contextmanager
def telling_the_cost(so_far: Callable[[], Outcome | None]) -> Iterator[None]:
    """Add what was spent to Ctrl-C or an error as a note, since no summary will follow."""
    try:
        yield
    except (KeyboardInterrupt, BackendError, sqlite3.Error) as error:
        outcome = so_far()
        if outcome and (outcome.spent.calls or outcome.uncounted.calls):
            error.add_note(f"This command made {spent_sentences(outcome)}")
        raise
