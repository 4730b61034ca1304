"""Tables in, tables and figures out. Logs from other systems get the same treatment as runs."""

from .accuracy import accuracy, impact
from .caveats import caveats
from .comparison import compare
from .forecast import check_forecast, forecast, rank_sites
from .influence import Influence, equilibrium, influence
from .laws import LAWS, Law
from .logs import from_log
from .paper import paper
from .planning import plan
from .scorecard import scorecard
from .selection import compare_laws
from .signals import signals, tune
from .spread import spread
from .tables import Tables
from .trace import trace
from .weights import fit

__all__ = [
    "LAWS",
    "Influence",
    "Law",
    "Tables",
    "accuracy",
    "caveats",
    "check_forecast",
    "compare",
    "compare_laws",
    "equilibrium",
    "fit",
    "forecast",
    "from_log",
    "impact",
    "influence",
    "paper",
    "plan",
    "rank_sites",
    "scorecard",
    "signals",
    "spread",
    "trace",
    "tune",
]
