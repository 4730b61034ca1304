"""A script that waits for its stdin to close, and then kills the processes that bear a run's mark.

It is a process of its own, so it also cleans up after a swaylab that was killed, and it goes by the
mark in their environment, so it also finds those that left their process group.
"""

from __future__ import annotations

import sys
from contextlib import suppress

import psutil


def sweep_up(variable: str, mark: str) -> None:
    """Kill every process whose environment has a variable at some value."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(variable) == mark:
                process.kill()


if __name__ == "__main__":
    sys.stdin.read()
    sweep_up(*sys.argv[1:3])
