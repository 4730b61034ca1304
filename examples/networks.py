"""One wrong draft in each of the other named graphs. Usage: python networks.py [MODEL]"""

import sys

import swaylab

model = sys.argv[1] if len(sys.argv) > 1 else "synthetic/fj"
axes = {"topology": ["complete", "ring", "tree", "small-world", "scale-free"]}
print(swaylab.sweep(axes=axes, size=7, inject="wrong-draft@first", model=model, limit=12))
