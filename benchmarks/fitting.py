"""Importing a log and fitting FJ by hop, with 1,000 resamples, at 100,000 and 1,000,000 updates."""

import json
import sys
import time

from harness import child, peak_megabytes


def measure(questions):
    from simulate import simulate

    from swaylab import analysis, topology

    built = topology("chain:6")
    table = simulate(built, questions, 0)
    start = time.perf_counter()
    weights = analysis.fit(analysis.from_log(table, built), "fj")
    updates = int(weights.query("term == 'peers'").n.sum())
    return {"updates": updates, "seconds": time.perf_counter() - start, "memory": peak_megabytes()}


def main():
    small, large = (child("fitting.py", questions) for questions in (2_000, 20_000))
    for found in (small, large):
        print(f"  {found['updates']:,} updates: {found['seconds']:.1f} s, {found['memory']:.0f} MB")
    print(f"  ten times the updates: {large['seconds'] / small['seconds']:.1f} times the time")


if __name__ == "__main__":
    print(json.dumps(measure(int(sys.argv[1]))))
