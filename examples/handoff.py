"""A wrong first draft, handed down a line. Usage: python handoff.py [MODEL]"""

import sys

import swaylab

model = sys.argv[1] if len(sys.argv) > 1 else "synthetic/fj"
run = swaylab.run(topology="handoff:4", inject="wrong-draft@first", model=model, limit=30)
print(run)  # Each agent revises once, so anchor and self come only as their sum, `own`.
