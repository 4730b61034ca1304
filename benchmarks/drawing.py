"""CPU of a thousand teams with a graph each, against a thousand on one graph."""

import json
import sys
import tempfile
import time

import networkx as nx
from harness import child

import swaylab

TEAMS, TRIES = 1000, 3
# A fixed graph of eight agents with 11 edges, which is the mean at p = 0.4.
CASES = {
    "one graph": lambda: {"topology": nx.gnm_random_graph(8, 11, seed=3)},
    "a graph each": lambda: {"topology": "random:8:p=0.4"},
    "a graph and a site each": lambda: {
        "topology": "random:8:p=0.4",
        "inject": "wrong-draft@random",
    },
}


def measure(case):
    """Seconds of CPU for the run with its summary and report, and the stances that it took."""
    keys = {"model": "synthetic/fj", "inject": "wrong-draft@0", "progress": False} | CASES[case]()
    with tempfile.TemporaryDirectory() as out:
        swaylab.run(out=f"{out}/imports", limit=2, **keys)
        start = time.process_time()
        run = swaylab.run(out=f"{out}/run", limit=50, repeats=TEAMS // 50, **keys)
        str(run)
        return time.process_time() - start, len(run.stances)


def main():
    tries = [{case: child("drawing.py", case) for case in CASES} for _ in range(TRIES)]
    best = {case: min(each[case] for each in tries) for case in CASES}
    usual, usual_stances = best["one graph"]
    for case, (seconds, stances) in best.items():
        each = seconds / stances / (usual / usual_stances)
        print(
            f"  {case}: {seconds:.1f} s, {seconds / usual:.2f} times; "
            f"{stances:,} stances, {each:.2f} times for each"
        )


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1])))
