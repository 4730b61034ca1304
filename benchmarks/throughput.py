"""A chain sweep's share of the ideal rate, at 200 ms latency and concurrency 64."""

import tempfile

from harness import arrivals, mock_server

import swaylab


def main():
    axes = {"size": [3, 4], "inject.kind": ["wrong-draft", "comment"]}
    keys = {"topology": "chain", "inject": "wrong-draft@0", "model": "openai/mock", "repeats": 2}
    with mock_server(0.2) as url, tempfile.TemporaryDirectory() as out:
        swaylab.sweep(
            None, axes, out, base_url=url, concurrency=64, progress=False, report=False, **keys
        )
        times = arrivals(url)[1:]  # The first call checks the server.
    share = len(times) / (times[-1] + 0.2 - times[0]) / (64 / 0.2)
    print(f"  {len(times):,} calls at {share:.1%} of the ideal rate, from the first to the last")
