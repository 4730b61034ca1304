"""Bias, RMSE and coverage of the estimators on synthetic agents with known weights.

True weights are anchor 0.3, self 0.2 and peers 0.5. Each updated probability p scatters with
deviation 0.1 * sqrt(p * (1 - p)). Trial t has seed t. A blank estimate counts in `blank` alone.
The probes' part comes first, and can be run alone as the benchmark `probes`.
"""

import os

import pandas as pd
import probes
from simulate import PEERS, simulate

from swaylab import analysis, topology

TRIALS = int(os.environ.get("TRIALS", "1000"))
TOPOLOGIES = [topology(f"{name}:4") for name in ("handoff", "chain", "star", "vote")]
TRUTH = {"peers": PEERS, "own": 1 - PEERS, "paired": PEERS}


def fits(built, questions, trials, **keys):
    tables = (
        analysis.from_log(simulate(built, questions, seed, **keys), built) for seed in range(trials)
    )
    return pd.concat(analysis.fit(each, "fj", "hop", "injected") for each in tables)


def score(rows):
    truth = TRUTH[rows.name[-1]]
    known = rows.dropna(subset="estimate")
    errors = known.estimate - truth
    covered = ((known.low <= truth) & (truth <= known.high)).mean()
    figures = {"bias": errors.mean(), "rmse": (errors**2).mean() ** 0.5, "coverage": covered}
    return pd.Series(figures | {"blank": 1 - len(known) / len(rows), "trials": len(rows)})


def main():
    probes.main()
    for questions, trials in ((200, TRIALS), (50, TRIALS // 4)):
        for letters in (False, True):
            table = pd.concat(
                fits(built, questions, trials, letters=letters).assign(topology=built.name)
                for built in TOPOLOGIES
            )
            table = table[table.term.isin(["peers", "paired"] if letters else list(TRUTH))]
            scores = (
                table.groupby(["group", "topology", "term"], sort=False).apply(score).sort_index()
            )
            print(f"\n  {questions} questions, {'letters only' if letters else 'probabilities'}")
            print(scores.round(3).astype({"trials": int}).to_string(), flush=True)
    print(
        "\n  No influence, letters only, unshared draws, 200 questions: called influenced at hop 1"
    )
    for built in TOPOLOGIES:
        table = fits(built, 200, TRIALS, letters=True, peers=0, shared=False).query(
            "group == 'hop 1'"
        )
        paired, plain = (table[table.term == term] for term in ("paired", "peers"))
        called = ((paired.low > 0) | (paired.high < 0)).mean()
        print(
            f"  {built.name}: paired {called:.1%}, plain fit {(plain.low > 0).mean():.1%}",
            flush=True,
        )
    print(f"\n  Told that none of the laws fits, of {TRIALS // 40} trials on each topology")
    for law in ("threshold", "fj"):
        notes = [
            analysis.compare_laws(
                analysis.from_log(simulate(built, 200, seed, law=law), built)
            ).note[0]
            for built in TOPOLOGIES
            for seed in range(TRIALS // 40)
        ]
        print(f"  {law} agents: {sum(note.startswith('None') for note in notes)} of {len(notes)}")
