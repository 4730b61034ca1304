"""Results as small tables of text, which the terminal, the report and the app all show."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from ..analysis.dynamics.weights import TRANSMISSION
from ..analysis.guarding.scorecard import AT_HALF
from ..analysis.studies.paper import Paper
from ..base.arms import GUARD

# Exported tables keep transmission's old name, which is never printed.
_TERM_NAMES = {TRANSMISSION: "transmission"}
POINTS = "points"  # The style of a difference between percentages.
_SMALLEST_BOUND = 1e-4
P_KEY = (
    "Fixed and broken count answers. p is McNemar's exact test of questions better against "
    "questions worse: each question counts once, by its net change over agents and repeats. "
    "Near the margin, p and the interval can disagree; p is exact, and the more cautious."
)


def interval(
    value: float, low: float = math.nan, high: float = math.nan, style: str = ".2f"
) -> str:
    """``0.42 [0.30, 0.55]``, without whichever parts are unknown."""

    def number(x: float) -> str:
        if style == POINTS:
            return f"{100 * x:z.1f}"
        return format(x, f"z{style}" if style[0] != "+" else f"+z{style[1:]}")

    def bound(x: float, excludes_zero: bool) -> str:
        """An interval that leaves out 0 should not seem to touch it."""
        scaled = 100 * x if style == POINTS else x
        if excludes_zero and style in (".2f", POINTS) and not float(number(x)):
            return f"{scaled:.1g}" if abs(scaled) >= _SMALLEST_BOUND else number(x)
        return number(x)

    if pd.isna(value):
        return "-"
    if pd.isna(low):
        return number(value)
    return f"{number(value)} [{bound(low, low > 0)}, {bound(high, high < 0)}]"


def shown(row: Any, style: str = ".2f", name: str = "") -> str:
    """The interval in a row's estimate, low and high, or in its columns for `name`."""
    if row is None:
        return "-"
    keys = (name, f"{name}_low", f"{name}_high") if name else ("estimate", "low", "high")
    value, low, high = (row[key] for key in keys)
    return interval(value, low, high, style)


def count_of(row: Any) -> str:
    """A row's rate as, say, ``9 of 12``."""
    return f"{round(row['estimate'] * row['n'])} of {row['n']}"


def find(table: pd.DataFrame, **values: object) -> Any:
    """The first row with these values, or None."""
    for name, value in values.items():
        if name not in table:
            return None
        table = table[table[name] == value]
    return table.iloc[0] if len(table) else None


def weights_table(weights: pd.DataFrame) -> pd.DataFrame:
    """One law's weights in one arm, a row for each group. `own` only replaces its parts."""
    groups: dict[str, dict[str, Any]] = {}
    for row in weights.to_dict("records"):
        groups.setdefault(row["group"], {}).setdefault(row["term"], row)
    rows = []
    for group, terms in groups.items():
        first_term = next(iter(terms.values()))
        counts = {"n": first_term["n"], "left out": first_term["left_out"]}
        if "self" in terms:
            terms.pop("own", None)
        cells = {_TERM_NAMES.get(name, name): shown(row) for name, row in terms.items()}
        rows.append({"group": group, **cells, **counts})
    table = pd.DataFrame(rows).fillna("-")
    first = ["group", "anchor", "self", "own"]
    last = ["placebo", "transmission", "n", "left out"]
    order = [*first, *(name for name in table.columns if name not in first + last), *last]
    return table[[name for name in order if name in table and (table[name] != "-").any()]]


def _score_text(row: Any) -> str:
    measure = row["measure"]
    if "per error" in measure:
        return shown(row, ".1f" if "calls" in measure else ",.0f")
    if "change" in measure or " over " in measure:
        return f"{shown(row, POINTS)} points"
    if "extra" in measure:
        return shown(row, "+.1f")
    if "ratio" in measure:
        return shown(row, ".2f")
    return f"{shown(row, '.0%')} n={row['n']}"


def scorecard_table(card: pd.DataFrame) -> pd.DataFrame:
    """A row for each measure, and a column for the guard and each baseline."""
    rows = []
    for measure in card["measure"][card["guard"] == GUARD]:
        if "beats both" in measure:  # A sentence gives these.
            continue
        scores = {
            row["guard"]: _score_text(row) for _, row in card[card["measure"] == measure].iterrows()
        }
        if unguarded := scores.pop("none", None):
            rows.append({"measure": f"{measure}, unguarded", GUARD: unguarded})
        name = f"{measure}, {AT_HALF}" if "per error" in measure else measure
        rows.append({"measure": name, **scores})
    return pd.DataFrame(rows).fillna("")


def change_table(table: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """Rows of accuracy before and after, with impact, and McNemar's p after what it tests."""
    return pd.DataFrame(
        {
            **{key: row[key] for key in keys},
            "n": row["n"],
            "before": shown(row, ".1%", "before"),
            "after": shown(row, ".1%", "after"),
            "fixed": row["positive"],
            "broken": row["negative"],
            "change, points": shown(row, POINTS, "change"),
            "questions better": row["questions_better"],
            "questions worse": row["questions_worse"],
            "p": "-" if pd.isna(row["p"]) else f"{row['p']:.2g}",
        }
        for _, row in table.iterrows()
    )


def paper_tables(found: Paper) -> dict[str, pd.DataFrame]:
    """The paper's tables and our controls, by title."""
    escalation = change_table(
        found.escalation, "to", "threshold", "escalated", "calls", "calls_always"
    )
    tables = {
        "Each agent, before and after the exchange, in the clean arm": change_table(
            found.agents, "domain", "who"
        ),
        "The judge (after) against each agent (before), in the clean arm": change_table(
            found.judge, "domain", "against"
        ),
        "Controls: who (after, in the clean arm) against a rival (before)": change_table(
            found.controls, "domain", "who", "against"
        ),
        "Mean phi, delta and reasoning distance, in the clean arm": estimates_table(found.signals),
        "Weights of S(o), learned by domain in the clean arm": found.weights,
        "Escalating only on disagreement (after) against always (before), held out": escalation,
    }
    return {title: table for title, table in tables.items() if len(table)}


def comparison_table(comparison: pd.DataFrame) -> pd.DataFrame:
    """Cells in order of accuracy, with what each costs and how exposed it is."""
    rows = [
        {
            "#": row["number"],
            "cell": row["cell"],
            "arm": row["arm"],
            "accuracy": shown(row, ".0%", "accuracy"),
            "points behind": shown(row, POINTS, "behind"),
            "harm, points": shown(row, POINTS, "harm"),
            "hops": cell_text(row["hops"]),
            "rounds": row["rounds"],
            "calls": interval(row["calls"], style=".1f"),
            "exposures": interval(row["exposures"], style=".1f"),
        }
        for _, row in comparison.iterrows()
    ]
    return without_one_arm(pd.DataFrame(rows))


def without_one_arm(table: pd.DataFrame) -> pd.DataFrame:
    """Drop a column `arm` that is the same in every row, since the title then names it."""
    return table.drop(columns="arm") if "arm" in table and table["arm"].nunique() == 1 else table


def in_arms(names: Iterable[object]) -> str:
    """Where a table's rows are from, for its title."""
    first, *others = dict.fromkeys(map(str, names))
    return "in each cell's own arm" if others else f"in the {first} arm"


def guard_sites_table(sites: pd.DataFrame) -> pd.DataFrame:
    """Guards in order of merit. Errors prevented are wrong team answers per question."""
    rows = []
    for _, site in sites.iterrows():
        row = {"guard": site["guard"], "errors prevented": shown(site, ".2f", "prevented")}
        if sites["cells"].max() > 1:
            row["at worst"] = f"{site['worst']:z.2f}"
        row["extra calls"] = f"{site['extra_calls']:z.1f}"
        row["per call"] = cell_text(site["per_call"])
        row["accuracy unguarded"] = f"{site['unguarded']:.0%}"
        rows.append(row)
    return pd.DataFrame(rows)


def estimates_table(table: pd.DataFrame, style: str = ".2f") -> pd.DataFrame:
    """Any table of estimates, with low and high folded into the estimate's column."""
    folded = table.assign(estimate=[shown(row, style) for row in table.to_dict("records")])
    folded = folded.drop(columns=["low", "high"])
    return folded.drop(columns="note") if "note" in folded and not folded["note"].any() else folded


def cell_text(value: Any) -> str:
    """One value of a table."""
    if pd.isna(value):
        return "-"
    if isinstance(value, float):
        return format(value, "z.3g" if abs(value) < 100 else ",.0f")
    return str(value)


def as_text(table: pd.DataFrame) -> str:
    """A table in aligned columns."""
    rows = [list(map(str, table.columns))]
    rows += [
        [" ".join(cell_text(value).split()) for value in row]
        for row in table.itertuples(index=False)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
