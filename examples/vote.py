"""Two bad ballots in five: secret, or after debate. Usage: python vote.py [MODEL]"""

import sys

import swaylab

model = sys.argv[1] if len(sys.argv) > 1 else "synthetic/fj"
axes = {"rounds": [0, 2]}
print(swaylab.sweep(axes=axes, topology="vote:5", inject="wrong-draft@0,1", model=model, limit=30))
