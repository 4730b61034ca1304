"""CPU seconds for quick commands and for the synthetic demo, beside an empty Python."""

import resource
import subprocess
import sys
import tempfile
from statistics import median

# Each command, with the exit status that it should have.
COMMANDS = {
    "--help": 0,
    "questions": 0,
    "run --topology nothing": 2,
    "demo --model synthetic/fj": 0,
}


def cpu_seconds(arguments, status):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True)
    if done.returncode != status:
        raise RuntimeError(done.stderr.decode())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    runs = {"empty Python": (["-c", "pass"], 0)}
    for command, status in COMMANDS.items():
        runs[command] = ["-m", "swaylab", *command.split()], status
    for name, run in runs.items():
        print(f"  {name}: {median(cpu_seconds(*run) for _ in range(5)):.2f} s")
