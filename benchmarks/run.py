"""Every benchmark, by one command: `make bench`, or `make bench ARGS="client scale"`.

Each speed is a ratio within one run. The peers are installed apart, under build/peers.
"""

import importlib
import platform
import sys

BENCHMARKS = (
    "startup",
    "reading",
    "painting",
    "client",
    "throughput",
    "sharing",
    "scale",
    "drawing",
    "fitting",
    "forecasting",
    "validation",
    "forms",
    "guarding",
    "proxy",
    "negation",
    "embedded",
    "writing",
    "agreement",
)

if __name__ == "__main__":
    names = sys.argv[1:] or BENCHMARKS
    if unknown := set(names) - {*BENCHMARKS, "probes"}:  # That one is a part of validation.
        sys.exit(f"No benchmark is called {min(unknown)}. Choose from: {', '.join(BENCHMARKS)}")
    print(f"Python {platform.python_version()} on {platform.machine()}")
    for name in names:
        module = importlib.import_module(name)
        print(f"\n{name}: {module.__doc__.splitlines()[0]}", flush=True)
        module.main()
