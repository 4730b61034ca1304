"""Opinions on a scale, as agents meet in random pairs on a small world.

Usage: python gossip.py [MODEL]. It writes gossip.png.
"""

import sys

from matplotlib.figure import Figure

import swaylab

model = sys.argv[1] if len(sys.argv) > 1 else "synthetic/fj:anchor=0.1"
rated = [each for each in swaylab.load_questions("bundled:scale") if each.bounds[1:] == (10,)]
run = swaylab.run(
    questions=rated, topology="small-world:10:k=4,p=0.2", schedule="gossip", rounds=8, model=model
)
print(run)

figure = Figure(figsize=(9, 4), layout="constrained")
one, every = figure.subplots(1, 2)
first = run.stances.query("arm == 'clean' and question == @rated[0].id")
values = first.pivot(index="round", columns="agent", values="value").ffill()
one.plot(values, color="tab:blue", alpha=0.6)
one.set(xlabel="round", ylabel="each agent's value", title=f"Question {rated[0].id}")
for arm, line in (("clean", "-"), ("alone", "--")):
    rows = run.opinions.query("arm == @arm and measure == 'spread'")
    every.plot(rows["round"], rows["estimate"], line, label=arm)
    every.fill_between(rows["round"], rows["low"], rows["high"], alpha=0.15)
every.set(xlabel="round", ylabel="standard deviation", ylim=(0, None))
every.set_title(f"Within a team: {len(rated)} questions, 95% intervals")
every.legend()
figure.suptitle(model)
figure.savefig("gossip.png")
