"""Measure how errors spread through teams of language-model agents, and what stops them."""

from __future__ import annotations

import importlib
import pkgutil

from .base.version import VERSION

# Lets type checkers find the packages that live beside this folder in a checkout.
__path__ = pkgutil.extend_path(__path__, __name__)
__version__ = VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import agents, analysis, guards, scenarios, sim, topologies  # noqa: F401
    from .agents import Model, Prompts, Question
    from .api import dry_run, reread, run, select_hard, sweep
    from .base.errors import BackendError, InputError, Notice, SetupError
    from .gating import Gate, gate
    from .guard_logs import GuardLog, read_guard_log
    from .logs import Log, read_log
    from .pilots import plan_pilot
    from .pipeline_runs import PipelineRun, open_run
    from .pipelines.live.serving import serve
    from .pipelines.tapping.tap import Tapped, tap
    from .results import Results
    from .runs import Run, StoppedEarly
    from .scenarios import Injection, load_questions
    from .sim import Guard, Pipeline, Seat, Study, TeamAgent, TeamModel, load_study
    from .topologies import topology

__all__ = [
    "BackendError",
    "Gate",
    "Guard",
    "GuardLog",
    "Injection",
    "InputError",
    "Log",
    "Model",
    "Notice",
    "Pipeline",
    "PipelineRun",
    "Prompts",
    "Question",
    "Results",
    "Run",
    "Seat",
    "SetupError",
    "StoppedEarly",
    "Study",
    "Tapped",
    "TeamAgent",
    "TeamModel",
    "dry_run",
    "gate",
    "load_questions",
    "load_study",
    "open_run",
    "plan_pilot",
    "read_guard_log",
    "read_log",
    "reread",
    "run",
    "select_hard",
    "serve",
    "sweep",
    "tap",
    "topology",
]
_PACKAGES = ("agents", "analysis", "guards", "scenarios", "sim", "topologies")
_HOMES = {
    "agents": "BackendError Model Prompts Question",
    "api": "dry_run reread run select_hard sweep",
    "base.errors": "Notice SetupError",
    "gating": "Gate gate",
    "guard_logs": "GuardLog read_guard_log",
    "guards": "Guard",
    "logs": "Log read_log",
    "pipelines.live.serving": "serve",
    "pipelines.tapping.tap": "Tapped tap",
    "results": "Results",
    "pilots": "plan_pilot",
    "pipeline_runs": "PipelineRun open_run",
    "runs": "Run StoppedEarly",
    "scenarios": "Injection load_questions",
    "sim": "Pipeline Seat Study TeamAgent TeamModel load_study",
    "topologies": "InputError topology",
}


def _import_on_first_use(name: str) -> object:
    """Nothing is imported before it is needed, so that the command line starts quickly."""
    if name in _PACKAGES:
        return importlib.import_module(f".{name}", __name__)
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(importlib.import_module(f".{home}", __name__), name)
    raise AttributeError(f"module 'swaylab' has no attribute '{name}'")


if not TYPE_CHECKING:  # A checker that saw this would accept any misspelt name.
    __getattr__ = _import_on_first_use


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
