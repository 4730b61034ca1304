"""A wrong first draft, handed down a line. Usage: python handoff.py [MODEL]"""

import sys

import swaylab

model = sys.argv[1] if len(sys.argv) > 1 else "synthetic/fj"
run = swaylab.run(topology="handoff:4", inject="wrong-draft@first", model=model, limit=30)
print(run)  # No agent is shown its last answer, so none has a self, and the anchor is 1 - peers.
