"""Debate on arithmetic with full memory, after Du et al. (arXiv:2305.14325).

Usage: python debate.py [MODEL]. It writes debate.png.
"""

import random
import sys

import swaylab

model = sys.argv[1] if len(sys.argv) > 1 else "synthetic/fj:skill=1"
rng = random.Random(0)
questions = []
for number in range(40):
    a, b, c, d, e, f = (rng.randrange(30) for _ in range(6))
    text, answer = f"What is {a}+{b}*{c}+{d}-{e}*{f}?", a + b * c + d - e * f
    questions.append(swaylab.Question(f"sum-{number}", text, answer=str(answer), form="number"))

# The alone arm keeps its conversation too, and hears nobody: that is reflection.
run = swaylab.run(questions=questions, topology="vote:3", rounds=2, memory="full", model=model)
print(run)
run.figure("accuracy", "debate.png")
