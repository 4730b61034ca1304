"""Seconds for --help and for the synthetic demo, beside an empty Python."""

import subprocess
import sys
import tempfile
from statistics import median

from harness import timed


def main():
    commands = {"empty Python": "-c pass", "--help": "-m swaylab --help"}
    commands["demo --model synthetic/fj"] = "-m swaylab demo --model synthetic/fj"
    for name, command in commands.items():

        def once(command=command):
            with tempfile.TemporaryDirectory() as folder:
                subprocess.run(
                    [sys.executable, *command.split()], cwd=folder, capture_output=True, check=True
                )

        print(f"  {name}: {median(timed(once) for _ in range(3)):.2f} s")
