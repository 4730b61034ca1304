"""Debate against as many calls spent on independent ballots.

Usage: python debate_or_vote.py [MODEL]. It writes debate_or_vote.png.
"""

import sys

import swaylab

model = sys.argv[1] if len(sys.argv) > 1 else "synthetic/fj:skill=1"
run = swaylab.run(topology="ring:5", rounds=2, arms=["clean", "vote"], model=model, limit=60)
print(run)
print(run.voting.round(2).to_string(index=False))
run.figure("accuracy", "debate_or_vote.png")
