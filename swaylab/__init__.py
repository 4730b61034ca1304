"""Measure how errors spread through teams of language-model agents, and what stops them."""

from __future__ import annotations

import importlib
import pkgutil

# Lets type checkers find the five packages that live beside this folder in a checkout.
__path__ = pkgutil.extend_path(__path__, __name__)
__version__ = "1.0.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .agents import Model, Prompts, Question
    from .api import dry_run, reread, run, select_hard, sweep
    from .base.errors import BackendError, InputError
    from .logs import read_log
    from .results import Results
    from .runs import Run, StoppedEarly, open_run
    from .scenarios import Injection, load_questions
    from .sim import Guard, Seat, Study, TeamModel, load_study
    from .topologies import topology

__all__ = [
    "BackendError",
    "Guard",
    "Injection",
    "InputError",
    "Model",
    "Prompts",
    "Question",
    "Results",
    "Run",
    "Seat",
    "StoppedEarly",
    "Study",
    "TeamModel",
    "dry_run",
    "load_questions",
    "load_study",
    "open_run",
    "read_log",
    "reread",
    "run",
    "select_hard",
    "sweep",
    "topology",
]
_PACKAGES = ("topologies", "agents", "scenarios", "sim", "guards", "analysis")


def __getattr__(name: str) -> object:
    """Import on first use, so that the command line starts quickly."""
    if name in _PACKAGES:
        return importlib.import_module(f".{name}", __name__)
    for home in (*_PACKAGES[:4], "logs", "runs", "api") if name in __all__ else ():
        module = importlib.import_module(f".{home}", __name__)
        if name in getattr(module, "__all__", vars(module)):
            return getattr(module, name)
    raise AttributeError(f"module 'swaylab' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
