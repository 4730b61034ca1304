"""The Mesa model, its guards, and running studies of it."""

from ..guards.check import Check
from ..guards.guard import Guard
from .study.file import load_study
from .study.keys import Seat, Study
from .team.model import TeamAgent, TeamModel

__all__ = ["Check", "Guard", "Seat", "Study", "TeamAgent", "TeamModel", "load_study"]
