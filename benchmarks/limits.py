"""CPU and memory with which the real command refuses each limit of docs/study-files.md."""

import contextlib
import gzip
import io
import itertools
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from harness import child, peak_megabytes

TOO_LARGE = 513 * 2**20


def edges(line, opening="", closing=""):
    """A graph file with 1,001,000 edges among 1,001 nodes."""
    pairs = itertools.permutations(range(1001), 2)
    return opening + "".join(line.format(*pair) for pair in pairs).rstrip(",") + closing


def group(letter, separator):
    return separator.join(f"{letter}{at}" for at in range(1100))


def sparse_file(path):
    with path.open("wb") as file:
        file.truncate(TOO_LARGE)


def zipped_file(path):
    with gzip.open(path, "wb", compresslevel=1) as file:
        for _ in range(TOO_LARGE >> 20):
            file.write(b"0,1\n" * 2**18)


def matrix():
    return "\n".join(",".join("01"[row != at] for at in range(2000)) for row in range(2000))


def node_link():
    opening = f'{{"directed": true, "nodes": {list(range(1001))}, "edges": ['
    return edges('{{"source": {}, "target": {}}},', opening, "]}")


GRAPH_FILES = {
    "large.csv": sparse_file,
    "large.csv.gz": zipped_file,
    "deep.json": lambda path: path.write_text("[" * 10**7),
    "long.dot": lambda path: path.write_text(edges("{} -> {};\n", "digraph {\n", "}")),
    "deep.dot": lambda path: path.write_text("digraph " + "{" * 100 + "a -> b" + "}" * 100),
    "nodes.csv": lambda path: path.write_text("".join(f"{n},{n + 1}\n" for n in range(10**6))),
    "edges.txt": lambda path: path.write_text(edges("{} {}\n")),
    "edges.csv": lambda path: path.write_text(edges("{},{}\n", "source,target\n")),
    "arrows.txt": lambda path: path.write_text(edges("{} -> {}\n")),
    "matrix.csv": lambda path: path.write_text(matrix()),
    "edges.mmd": lambda path: path.write_text(edges("n{} --> n{}\n", "graph TD\n")),
    "edges.json": lambda path: path.write_text(node_link()),
    "pairs.json": lambda path: path.write_text(edges("[{}, {}],", "[", "]")),
    "edges.jsonl": lambda path: path.write_text(edges('{{"source": {}, "target": {}}}\n')),
    "edges.graphml": lambda path: path.write_text(
        edges('<edge source="{}" target="{}"/>\n', "<graphml><graph>", "</graph></graphml>")
    ),
    "edges.gml": lambda path: path.write_text(
        edges("edge [ source {} target {} ]\n", "graph [\n", "]")
    ),
    "groups.txt": lambda path: path.write_text(f"{group('a', ', ')} -> {group('b', ', ')}"),
    "groups.mmd": lambda path: path.write_text(
        f"graph TD\n{group('a', ' & ')} --> {group('b', ' & ')}"
    ),
    "groups.dot": lambda path: path.write_text(
        f"digraph {{ {{{group('a', ' ')}}} -> {{{group('b', ' ')}}} }}"
    ),
}
STUDIES = {
    "a dotted key 100,000 deep": "a." * 100_000 + "a = 1",
    "brackets 100,000 deep": "seed = " + "[" * 100_000,
    "ring:10001": 'topology = "ring:10001"',
    "complete:1001": 'topology = "complete:1001"',
    "1,001 rounds of complete:1000": 'topology = "complete:1000"\nrounds = 1001',
    "chain:10000": 'topology = "chain:10000"',
    "handoff:10000": 'topology = "handoff:10000"',
    "1,000 repeats of complete:1000": 'topology = "complete:1000"\nrepeats = 1000',
    "5,001 seeds": f"sweep.seed = {list(range(5001))}",
    "every edge of complete:1000": 'topology = "complete:1000"\nguard = "verifier"\n'
    'sweep.guard.site = ["every edge"]',
    "every node of complete:1000, 6 seeds": 'topology = "complete:1000"\ninject = "wrong-draft"\n'
    'limit = 1\nsweep.inject.site = ["every node"]\nsweep.seed = [1, 2, 3, 4, 5, 6]',
    "every edge of chain:4, 2,000 seeds": 'guard = "verifier"\nsweep.guard.site = ["every edge"]\n'
    f"sweep.seed = {list(range(2000))}",
    "1,000 seeds of complete:1000": f'topology = "complete:1000"\nsweep.seed = {list(range(1000))}',
    "5,000 sizes of ring": f'topology = "ring"\nlimit = 1\nsweep.size = {list(range(5000, 10000))}',
}


def measure(folder, *arguments):
    """One command, with Python's start and the imports."""
    from swaylab.cli import main

    os.chdir(folder)
    with contextlib.redirect_stderr(io.StringIO()) as said:
        status = main([*arguments, "--model", "synthetic/fj"])
    if status != 2 or not any(word in said.getvalue() for word in ("limit", "from", "more than")):
        sys.exit(f"{arguments} was not refused for its size: {said.getvalue()}")
    return {"seconds": time.process_time(), "memory": peak_megabytes()}


def refusals(folder):
    for name, write in GRAPH_FILES.items():
        write(folder / name)
        yield name, child("limits.py", folder, "run", "--topology", name)
        (folder / name).unlink()
    for name, text in STUDIES.items():
        (folder / "study.toml").write_text(text)
        yield name, child("limits.py", folder, "sweep" if "sweep" in text else "run", "study.toml")


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name, found in refusals(Path(folder)):
            print(f"  refusing {name}: {found['seconds']:.1f} s, {found['memory']:.0f} MB")


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
