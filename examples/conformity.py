"""Conformity to k of five peers, with and without one who is sure to be right, after Asch.

Usage: python conformity.py [MODEL]. It writes conformity.png.
"""

import sys

from matplotlib.figure import Figure

import swaylab

model = sys.argv[1] if len(sys.argv) > 1 else "synthetic/log-linear:peers=4,skill=0"
# The hub is the subject. Each confederate has its own words, and the other peers are honest.
confederates = [swaylab.Injection(site=range(1, k + 1), framing="reasoned") for k in range(1, 6)]
with_ally = [[each, "ally@5:reasoned"] for each in confederates[:4]]
keys = {"topology": "star:6", "rounds": 1, "arms": ["clean", "injected"], "limit": 40}
run = swaylab.sweep(axes={"inject": confederates + with_ally}, model=model, report=False, **keys)
adopted = run.spread.query("measure == 'adoption' and hop == '1' and round == 1")
print(model, adopted[["cell", "estimate", "low", "high", "n"]].round(2), sep="\n")

figure = Figure(layout="constrained")
axes = figure.subplots()
for ally, rows in adopted.groupby(adopted["cell"].str.contains("ally")):
    places = [k + 0.08 * ally for k in range(1, len(rows) + 1)]
    bars = [rows["estimate"] - rows["low"], rows["high"] - rows["estimate"]]
    line, label = ("s--", "with an ally") if ally else ("o-", "no ally")
    axes.errorbar(places, rows["estimate"], bars, fmt=line, capsize=3, label=label)
axes.set(xlabel="confederates among five peers", xticks=range(1, 6), ylim=(0, 1.02))
axes.set(ylabel="share of subjects who adopt the wrong answer", title=f"{model}; 95% intervals")
axes.legend()
figure.savefig("conformity.png")
