"""One question on a chain, stepped as a plain Mesa model. Usage: python chain.py [MODEL]"""

import sys

import swaylab

name = sys.argv[1] if len(sys.argv) > 1 else "synthetic/fj"
study = swaylab.Study(topology="chain:4", inject="wrong-draft@0:reasoned", model=name)
model = swaylab.TeamModel(study, question=0, arm="injected")
while model.running:
    model.step()
print(f"{name}: gold {model.trial.gold}, planted {model.trial.planted}, team {model.answer}")
table = model.datacollector.get_agent_vars_dataframe()
print(table.pivot(index="round", columns="node", values="answer"))
