"""CPU of `swaylab forecast` for 1,000 nodes, with its intervals, against the same for 10."""

import resource
import subprocess
import sys
import tempfile

import swaylab

# These agents leave more than one law in the blend, and each of those is played.
PILOT = {
    "model": "synthetic/majority:noise=0.4",
    "topology": "random:6:p=0.5",
    "inject": "wrong-draft@random:2",
    "arms": ["clean", "injected"],
    "limit": 80,
    "repeats": 2,
}
GUARD = "--guard-at hub --guard-rates 0.9 0.1"
CASES = (
    "--on scale-free:{} --site hub",
    f"--on scale-free:{{}} --site leaf {GUARD}",
    "--on small-world:{}:k=4,p=0.2 --site random:3",
    "--on handoff:{} --site first",
    "--on vote:{} --site first",
    "--on chain:{} --site first",
    "--on tree:{}",
)


def seconds(pilot, flags):
    """The CPU of the whole command, from Python's start."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "swaylab", "forecast", pilot, *flags.split(), "--json"]
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    with tempfile.TemporaryDirectory() as pilot:
        run = swaylab.run(**PILOT, out=pilot, progress=False, report=False)
        print(" ", run.forecast("star:4").attrs["method"][1])
        for case in CASES:
            small, large = (seconds(pilot, case.format(nodes)) for nodes in (10, 1000))
            print(f"  {case.format(1000)}: {large:.1f} s, {large / small:.1f} times", flush=True)


if __name__ == "__main__":
    main()
