"""Studies, and the Mesa model that plays them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..guards import Check, Guard
from .study.file import load_study
from .study.keys import Study
from .study.keywords import Seat
from .study.pipeline import Pipeline

if TYPE_CHECKING:
    from .stepper.agent import TeamAgent
    from .stepper.model import TeamModel

__all__ = ["Check", "Guard", "Pipeline", "Seat", "Study", "TeamAgent", "TeamModel", "load_study"]


def __getattr__(name: str) -> object:
    """Import Mesa on first use, so that a faulty study is refused without waiting for it."""
    if name in ("TeamAgent", "TeamModel"):
        from .stepper import model

        return getattr(model, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
