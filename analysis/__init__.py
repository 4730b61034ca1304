"""Tables in, tables and figures out. Logs from other systems get the same treatment as runs."""

from ..base.laws import LAWS, Law
from .core.tables import Tables
from .dynamics.held_out import compare_laws
from .dynamics.influence import Influence, equilibrium, influence
from .dynamics.probe_tests import conformity, depth
from .dynamics.weights import fit
from .effects.accuracy import accuracy, impact
from .effects.opinions import opinions
from .effects.recovery import recovery
from .effects.spread import spread
from .effects.survival import retellings, survival
from .effects.trace import trace
from .forecasts.checking import check_forecast
from .forecasts.forecast import forecast
from .forecasts.ranking import rank_sites
from .guarding.scorecard import scorecard
from .guarding.signals import signals
from .guarding.tradeoff import tradeoff
from .guarding.tuning import tune
from .logs.stances import from_log
from .studies.caveats import caveats
from .studies.checker import checker_errors
from .studies.comparison import compare
from .studies.hop_weights import hop_weights
from .studies.paper import paper
from .studies.planning import plan, plan_gap
from .studies.voting import voting

__all__ = [
    "LAWS",
    "Influence",
    "Law",
    "Tables",
    "accuracy",
    "caveats",
    "check_forecast",
    "checker_errors",
    "compare",
    "compare_laws",
    "conformity",
    "depth",
    "equilibrium",
    "fit",
    "forecast",
    "from_log",
    "hop_weights",
    "impact",
    "influence",
    "opinions",
    "paper",
    "plan",
    "plan_gap",
    "rank_sites",
    "recovery",
    "retellings",
    "scorecard",
    "signals",
    "spread",
    "survival",
    "trace",
    "tradeoff",
    "tune",
    "voting",
]
