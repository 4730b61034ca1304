"""Ten times the cells, nodes, hops, questions or stances; and refusing what is past the limits.

Run, report and export each have a process of their own. Their CPU is counted after a tiny study has
been through the same step, so that imports do not flatter the ratios. Memory is the process's peak.
"""

import contextlib
import io
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import limits
from harness import child, peak_megabytes

STUDY = {"model": "synthetic/fj", "inject": "wrong-draft@0", "limit": 5}
STEPS = ("run", "report", "export")
TRIES = range(3)


def cells(count):
    return {"sweep": {"topology": ["chain:4", "star:4"], "seed": list(range(count // 2))}}


def questions(count):
    import swaylab

    options = ("one", "two", "three", "four")
    made = [swaylab.Question(f"q{at}", f"Question {at}?", options, "A") for at in range(count)]
    return {"questions": made, "limit": count}


# For each way to grow: the smaller size, and the keys of a study of any size.
GROWTH = {
    "cells": (10, cells),
    "nodes": (100, lambda count: {"topology": f"small-world:{count}"}),
    "hops": (100, lambda count: {"topology": f"handoff:{count}"}),
    "questions": (200, questions),
    "stances": (100_000, lambda count: {"limit": 89, "repeats": count * 29 // 100_000}),
}


def take(step, folder, keys):
    import swaylab

    if step == "run":
        start = swaylab.sweep if "sweep" in keys else swaylab.run
        start(swaylab.Study(**STUDY | keys), out=folder, progress=False, report=False)
    elif step == "report":
        swaylab.open_run(folder).report()
    elif step == "export":
        swaylab.open_run(folder).export(folder / "tables")
    else:
        swaylab.open_run(folder).fit(by="edge")


def measure_step(step, folder, way, size):
    keys = GROWTH[way][1](int(size))
    take(step, Path(folder) / "tiny", {})
    start = time.process_time()
    take(step, Path(folder) / size, keys)
    return {"seconds": time.process_time() - start, "memory": peak_megabytes()}


def measure_command(size):
    """The whole of `swaylab sweep`: starting Python, the run, its report and its summary."""
    from swaylab.cli import main

    keys = STUDY | {f"sweep.{axis}": values for axis, values in cells(int(size))["sweep"].items()}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        file = Path(folder) / "study.toml"
        file.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))
        assert main(["sweep", str(file), "--out", f"{folder}/run"]) == 0
    return {"seconds": time.process_time(), "memory": peak_megabytes()}


def compare(label, smalls, large):
    """A short time varies most, so the smaller size is the median of several."""
    small = {key: statistics.median(each[key] for each in smalls) for key in large}
    time_, memory = (large[key] / small[key] for key in ("seconds", "memory"))
    print(
        f"  {label}: {small['seconds']:.1f} and {large['seconds']:.1f} s ({time_:.1f} times), "
        f"{small['memory']:.0f} and {large['memory']:.0f} MB ({memory:.2f} times)",
        flush=True,
    )


def grow(way):
    size = GROWTH[way][0]
    with tempfile.TemporaryDirectory() as folder:
        for step in (*STEPS, "fit by edge") if way == "nodes" else STEPS:
            smalls = [child("scale.py", "step", step, f"{folder}/{at}", way, size) for at in TRIES]
            large = child("scale.py", "step", step, f"{folder}/large", way, 10 * size)
            compare(f"{size:,} and {10 * size:,} {way}, {step}", smalls, large)


def whole_command():
    smalls = [child("scale.py", "command", 10) for _ in TRIES]
    compare("10 and 100 cells, the whole command", smalls, child("scale.py", "command", 100))


def main():
    whole_command()
    for way in GROWTH:
        grow(way)
    limits.main()


if __name__ == "__main__":
    measure = measure_step if sys.argv[1] == "step" else measure_command
    print(json.dumps(measure(*sys.argv[2:])))
