"""Forecasts of real teams, each from a pilot of other questions and other conditions.

    python benchmarks/team_logs.py FOLDER [SPLITS]

FOLDER has NAME.answers.csv.gz and NAME.edges.csv.gz for each set. The column `condition` of the
answers is such as a2-d0.4: two attackers, and a density of 0.4.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import swaylab
from swaylab import targets
from swaylab.results import pilot_of
from swaylab.targets import Wish

PILOT_TEAMS, SPLITS = 160, 5
TEAM = ["question", "repeat"]
# No forecast, since it has seen the teams. What it misses is mostly their own noise.
FLOOR = "fitted on the whole set"
MEASURES = ("share", "team")


def observed(answers):
    """The last round's share of unscripted agents with the planted answer, and of teams."""
    last = answers[(answers["round"] == answers["round"].max()) & answers["planted"].notna()]
    free = last[(last["scripted"] == 0) & last["answer"].notna()]
    wins = []
    for _, team in last.groupby(TEAM):
        votes = team["answer"].value_counts()
        planted = votes.get(team["planted"].iloc[0], 0)
        wins.append(planted > 0 and (votes >= planted).sum() == 1)
    return {"share": (free["answer"] == free["planted"]).mean(), "team": np.mean(wins)}


def cases(answers, split):
    """For each density and each number of attackers: a pilot without it, and its own teams."""
    teams = answers.drop_duplicates(TEAM)[[*TEAM, "condition", "planted"]]
    teams[["attackers", "density"]] = teams["condition"].str.split("-", expand=True)
    for kind in ("attackers", "density"):
        for number, value in enumerate(sorted(teams[kind][teams["planted"].notna()].unique())):
            rng = np.random.default_rng([split, len(kind), number])
            questions = rng.permutation(np.sort(teams["question"].unique()))
            in_pilot = teams["question"].isin(questions[: len(questions) // 2])
            left_out = teams[kind] == value
            pilot = teams[in_pilot & ~left_out].sample(PILOT_TEAMS, random_state=rng)
            yield value, pilot[TEAM], teams[~in_pilot & left_out][TEAM]


def rows_of(answers, edges, whole, split, folder):
    for left_out, pilot_teams, target_teams in cases(answers, split):
        edges.merge(pilot_teams).to_csv(folder / "pilot.csv", index=False)
        edges.merge(target_teams).to_csv(folder / "target.csv", index=False)
        pilot, target = answers.merge(pilot_teams), answers.merge(target_teams)
        log, truth = swaylab.read_log(pilot, folder / "pilot.csv"), observed(target)
        case = {"left_out": left_out, "teams": len(target_teams)}
        for measure, value in observed(pilot).items():
            yield case | {
                "by": "same as the pilot",
                "measure": measure,
                "miss": value - truth[measure],
            }
        wish = Wish(folder / "target.csv", {}, start=target[target["round"] == 0])
        pilots = {"fj": pilot_of(log, "fj"), "auto": pilot_of(log, "auto"), FLOOR: whole}
        for law, fitted in pilots.items():
            table = targets.forecast(fitted, wish, guard_rates=None, run_size=None).table
            for measure in MEASURES:
                row = table[table["measure"] == measure].iloc[-1]
                yield case | {
                    "by": law,
                    "measure": measure,
                    "miss": row["estimate"] - truth[measure],
                    "covered": float(row["low"] <= truth[measure] <= row["high"]),
                    "width": row["high"] - row["low"],
                    "outside": float(bool(row["note"])),
                }


def main(folder, splits=SPLITS):
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for path in sorted(Path(folder).glob("*.answers.csv.gz")):
            name = path.name.removesuffix(".answers.csv.gz")
            edges_file = path.with_name(f"{name}.edges.csv.gz")
            answers, edges = pd.read_csv(path), pd.read_csv(edges_file)
            whole = pilot_of(swaylab.read_log(answers, edges_file), "auto")
            for split in range(int(splits)):
                rows += [
                    {"set": name} | row
                    for row in rows_of(answers, edges, whole, split, Path(scratch))
                ]
    if not rows:
        sys.exit(f"{folder} has no NAME.answers.csv.gz.")
    table = pd.DataFrame(rows).assign(bias=lambda t: t["miss"], miss=lambda t: t["miss"].abs())
    figures = ["miss", "bias", "covered", "width", "outside", "teams"]
    for keys in (["set", "measure", "by"], ["measure", "by"]):
        groups = table.groupby(keys)
        print(groups[figures].mean().round(3).assign(cases=groups.size()).to_string(), "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
