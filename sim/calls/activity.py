"""What a dispatcher is doing at one moment, for another thread to show."""

from __future__ import annotations

from dataclasses import dataclass

from .dispatch import Dispatcher


@dataclass(frozen=True)
class Activity:
    """Counts are since the dispatcher was made.

    Attributes:
        calls: New calls that have been answered, with their `tokens` and `cost`.
        flying: Tries in flight, and `quiet_for` the seconds since any ended.
        failures: Tries that got no reply, and `last_failure` why the latest did not.
        loading: Whether an embedded model is being fetched, converted or loaded.
        stopped: Why no new try will be made, once that is so.
    """

    calls: int = 0
    tokens: int = 0
    cost: float = 0.0
    flying: int = 0
    quiet_for: float = 0.0
    failures: int = 0
    last_failure: str = ""
    loading: bool = False
    stopped: str = ""

    @classmethod
    def of(cls, dispatcher: Dispatcher) -> Activity:
        """That of a dispatcher, now."""
        meter, spent = dispatcher.meter, dispatcher.budget.spent
        return cls(
            calls=spent.calls,
            tokens=spent.tokens,
            cost=spent.cost,
            flying=meter.flying.total(),
            quiet_for=meter.quiet_for,
            failures=meter.failures,
            last_failure=meter.last_failure,
            loading=dispatcher.loading,
            stopped=str(meter.stopped or ""),
        )
