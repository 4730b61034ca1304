"""A chain sweep's share of the ideal rate, at 200 ms latency and concurrency 64."""

import tempfile
import time

from harness import arrivals, mock_server

import swaylab


def main():
    axes = {"size": [3, 4], "inject.kind": ["wrong-draft", "comment"]}
    keys = {"topology": "chain", "inject": "wrong-draft@0", "model": "openai/mock", "repeats": 2}
    with mock_server(0.2) as url, tempfile.TemporaryDirectory() as out:
        start = time.process_time()
        swaylab.sweep(
            None, axes, out, base_url=url, concurrency=64, progress=False, report=False, **keys
        )
        times = arrivals(url)[1:]  # The first call checks the server.
    cpu = (time.process_time() - start) / len(times)
    # From the first call to the last, and then without the first and last tenth of the calls.
    for name, span in (
        ("in all", times),
        ("once started", times[len(times) // 10 : -len(times) // 10]),
    ):
        print(f"  {name}: {len(span) / (span[-1] - span[0]) / (64 / 0.2):.1%} of the ideal rate")
    print(f"  {len(times):,} calls, {cpu * 1000:.1f} ms of CPU each")
