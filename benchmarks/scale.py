"""Time and memory of synthetic runs of 100,000 and 1,000,000 stances, and of a 1,000-node graph."""

import json
import sys
import tempfile
import time

from harness import child, peak_megabytes


def measure(topology, repeats, limit):
    import swaylab

    keys = {"model": "synthetic/fj", "inject": "wrong-draft@0", "progress": False, "report": False}
    with tempfile.TemporaryDirectory() as out:
        swaylab.run(None, f"{out}/warm", limit=1, **keys)
        start = time.process_time()
        run = swaylab.run(
            None, out, topology=topology, repeats=int(repeats), limit=int(limit), **keys
        )
        found = {"seconds": time.process_time() - start, "memory": peak_megabytes()}
        start = time.process_time()
        run.report()
        found |= {"report_seconds": time.process_time() - start, "report_memory": peak_megabytes()}
        size = (run.path / "report.html").stat().st_size / 1e6
        return found | {"stances": len(run.tables.stances), "report": size}


def main():
    sizes = [("chain:4", 29, 89), ("chain:4", 290, 89), ("scale-free:1000", 1, 5)]
    results = [child("scale.py", *size) for size in sizes]
    for (topology, *_), found in zip(sizes, results, strict=True):
        print(
            f"  {topology}, {found['stances']:,} stances: {found['seconds']:.0f} s of CPU, "
            f"{found['memory']:.0f} MB; then its report ({found['report']:.1f} MB): "
            f"{found['report_seconds']:.0f} s, {found['report_memory']:.0f} MB"
        )
    time_, memory = (results[1][key] / results[0][key] for key in ("seconds", "memory"))
    print(f"  ten times the stances: {time_:.1f} times the time, {memory:.2f} times the memory")


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
