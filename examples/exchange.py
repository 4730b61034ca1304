"""The paper's three questions. Usage: python exchange.py [MODEL MODEL JUDGE]"""

import sys

import swaylab

models = sys.argv[1:] or ["synthetic/fj:skill=3", "synthetic/fj:skill=1", "synthetic/fj"]
run = swaylab.run(topology="exchange", model=models, arms=["clean", "alone", "vote"], limit=30)
print(", ".join(models), *swaylab.analysis.paper(run.tables).answers, sep="\n")
