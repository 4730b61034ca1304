"""k live adversaries at random seats, on a fresh random graph for each question.

Usage: python adversaries.py [MODEL]. It writes adversaries.png.
"""

import sys

import swaylab

model = sys.argv[1] if len(sys.argv) > 1 else "synthetic/fj"
axes = {
    "topology": ["random:8:p=0.2", "random:8:p=0.6"],
    "inject.site": ["random:1", "random:2", "random:3"],
}
run = swaylab.sweep(
    axes=axes, inject="adversary", arms=["clean", "injected"], model=model, limit=30, report=False
)
print(run)
run.figure("harm", "adversaries.png")
