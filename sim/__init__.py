"""The Mesa model, its guards, and running studies of it."""

from ..guards.check import Check
from ..guards.guard import Guard
from .model import TeamAgent, TeamModel
from .study import Seat, Study
from .study_file import load_study

__all__ = ["Check", "Guard", "Seat", "Study", "TeamAgent", "TeamModel", "load_study"]
