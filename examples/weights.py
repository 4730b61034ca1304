"""The weights at every hop of four topologies. Usage: python weights.py [MODEL [QUESTIONS]]

It writes weights.png, and the table as weights.md, weights.tex and weights.csv.
"""

import sys
from pathlib import Path

import swaylab

model = sys.argv[1] if len(sys.argv) > 1 else "synthetic/fj:noise=0.1"
questions = sys.argv[2] if len(sys.argv) > 2 else "bundled"
axes = {
    "topology": ["handoff:3", "chain:3", "star:3", "vote:3"],
    "inject.kind": ["wrong-draft", "comment"],
}
run = swaylab.sweep(
    axes=axes,
    inject="wrong-draft@leaf:reasoned",
    arms=["clean", "injected"],
    probe=True,
    model=model,
    questions=questions,
    limit=40,
    report=False,
)
print(run.weights_table())
run.figure("weights", "weights.png")
for format, suffix in (("markdown", "md"), ("latex", "tex"), ("csv", "csv")):
    Path(f"weights.{suffix}").write_text(run.weights_table(format) + "\n", "utf-8")
