"""Paired gaps in the probed weights between a sweep's first cell and each other one.

Usage: python benchmarks/memory.py RUN, on a run of examples/studies/memory.toml.
"""

import sys

import pandas as pd
from scipy import stats

import swaylab
from swaylab.analysis.dynamics.probed import need_probes


def by_question(tables):
    """Each question's probed weights."""
    probed = need_probes(tables, "This")
    effects = probed.effects
    weights = {"anchor": 1 - effects["moved"], "self": effects["self"], "peers": effects["heard"]}
    table = pd.DataFrame(weights, index=probed.seats["question"].astype(str))
    return table[probed.complete].groupby(level=0).mean()


def main(path):
    (base, usual), *others = (
        (name, by_question(tables)) for name, tables in swaylab.open_run(path).cells.items()
    )
    level = 1 - 0.05 / len(others)
    print(f"Against {base}, with t intervals that hold for all {len(others)} cells at once:")
    for name, weights in others:
        gaps = (weights - usual).dropna()
        shown = []
        for term, gap in gaps.items():
            low, high = stats.t.interval(level, len(gap) - 1, gap.mean(), gap.sem())
            shown.append(f"{term} {gap.mean():+.2f} [{low:.2f}, {high:.2f}]")
        print(f"  {name}, {len(gaps)} questions: {', '.join(shown)}")


if __name__ == "__main__":
    main(sys.argv[1])
