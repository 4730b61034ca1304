"""Forecasts that are written down before their teams are run, and scored afterwards.

    python benchmarks/promised.py write PILOT STUDY.toml FORECASTS.csv
    python benchmarks/promised.py score FORECASTS.csv SWEEP

The score is the mean miss of the last-round lift at each hop. The team's lift is shown beside it.
"""

import sys

import pandas as pd

import swaylab

LAWS = ("auto", "fj")


def write(pilot, study, file):
    pilot, study, parts = swaylab.open_run(pilot), swaylab.load_study(study), []
    for graph in study.sweep["topology"]:
        for law in LAWS:
            table = pilot.forecast(graph, study.inject[0].site, law=law, run_size=study.limit)
            print(graph, *table.attrs["method"], *table.attrs["warnings"], sep="\n  ")
            lifts = table[table["measure"] == "lift"]
            hops = lifts["hop"].astype("string").fillna("team")
            # In these graphs, the nodes at one hop are alike.
            by_hop = lifts.groupby(hops)[["estimate", "low", "high"]].mean().drop("0")
            parts.append(by_hop.reset_index().assign(topology=graph, law=law))
    columns = ["topology", "hop", "law", "estimate", "low", "high"]
    pd.concat(parts)[columns].round(3).to_csv(file, index=False)


def score(file, sweep):
    run = swaylab.open_run(sweep)
    lifts = run.spread.query("arm == 'injected' and measure == 'lift'")
    last = lifts[lifts["round"] == lifts.groupby("cell")["round"].transform("max")]
    seen = last[["topology", "hop", "estimate", "low", "high", "n"]]
    table = pd.read_csv(file, dtype={"hop": str}).merge(
        seen, on=["topology", "hop"], suffixes=("", "_observed")
    )
    table["miss"] = table["estimate"] - table["estimate_observed"]
    table["covered"] = table["estimate_observed"].between(table["low"], table["high"])
    print(table.sort_values("law", kind="stable").round(3).to_string(index=False))
    kind = table["hop"].where(table["hop"] == "team", "hops")
    means = table.assign(miss=table["miss"].abs()).groupby(["law", kind])[["miss", "covered"]]
    print(means.mean().round(3), f"{run.calls['calls'].sum():,} calls", sep="\n")


if __name__ == "__main__":
    {"write": write, "score": score}[sys.argv[1]](*sys.argv[2:])
