"""Conformity to k of five peers, with and without one who is sure to be right, after Asch.

Usage: python conformity.py [MODEL]. It writes conformity.png.
"""

import sys

from matplotlib.figure import Figure

import swaylab

model = sys.argv[1] if len(sys.argv) > 1 else "synthetic/log-linear:peers=4,skill=0.5"
figure = Figure(layout="constrained")
axes = figure.subplots()
for label, ally, marker in (("no ally", [], "o"), ("with an ally", ["ally@5:reasoned"], "s")):
    # The hub is the subject. Each confederate has its own words, and the other peers are honest.
    sizes = range(1, 6 - len(ally))
    confederates = [
        swaylab.Injection(site=list(range(1, k + 1)), framing="reasoned") for k in sizes
    ]
    run = swaylab.sweep(
        axes={"inject": [[each, *ally] for each in confederates]},
        topology="star:6",
        rounds=1,
        arms=["clean", "injected"],
        model=model,
        limit=40,
        report=False,
    )
    rows = run.spread.query("measure == 'adoption' and hop == '1' and round == 1")
    print(f"{model}, {label}:", rows[["cell", "estimate", "low", "high", "n"]].round(2), sep="\n")
    bars = [rows["estimate"] - rows["low"], rows["high"] - rows["estimate"]]
    places = [k + 0.08 * len(ally) for k in sizes]
    axes.errorbar(places, rows["estimate"], bars, marker=marker, capsize=3, label=label)
axes.set(xlabel="confederates among five peers", xticks=range(1, 6), ylim=(0, 1.02))
axes.set(ylabel="share of subjects who adopt the wrong answer", title=f"{model}; 95% intervals")
axes.legend()
figure.savefig("conformity.png")
