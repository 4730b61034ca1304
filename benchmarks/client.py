"""Client CPU for each call, against a loopback server; the median of three turns."""

import sys
from statistics import median

from harness import child, mock_server, peer


def main():
    pythons = {
        "swaylab": (sys.executable, 2000),
        "bare": (sys.executable, 1000),
        "mesa_llm": (peer("mesa-llm", "mesa-llm"), 500),
        "inspect_ai": (peer("inspect", "inspect-ai", "openai"), 200),
    }
    seconds = {name: [] for name in pythons}
    with mock_server() as url:
        for _ in range(3):
            for name, (python, calls) in pythons.items():
                seconds[name].append(child("clients.py", name, url, calls, python=python))
    ours = median(seconds["swaylab"])
    for name, times in seconds.items():
        print(
            f"  {name}: {median(times) * 1000:.2f} ms; swaylab takes {ours / median(times):.2f} "
            "of it"
        )
