"""Tables in, tables and figures out. Logs from other systems get the same treatment as runs."""

from .core.tables import Tables
from .dynamics.forecast import check_forecast, forecast, rank_sites
from .dynamics.held_out import compare_laws
from .dynamics.influence import Influence, equilibrium, influence
from .dynamics.laws import LAWS, Law
from .dynamics.probe_tests import conformity, depth
from .dynamics.weights import fit
from .effects.accuracy import accuracy, impact
from .effects.opinions import opinions
from .effects.recovery import recovery
from .effects.spread import spread
from .effects.survival import retellings, survival
from .effects.trace import trace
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
from .studies.planning import plan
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
