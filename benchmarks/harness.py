"""A loopback server, child processes with their CPU and memory, and the peers' environments."""

import json
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).parent


@contextmanager
def mock_server(latency=0.0):
    """The address of a server in a process of its own, so that its CPU is not the client's."""
    command = [sys.executable, HERE / "mock_server.py", str(latency)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def arrivals(url):
    """When the server's requests came."""
    with urllib.request.urlopen(f"{url}/arrivals") as response:
        return json.load(response)


def child(script, *arguments, python=sys.executable):
    """Run a script that prints JSON on its last line."""
    command = [python, HERE / script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{script} failed:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def peer(name, *packages):
    """The Python of an environment that holds one peer."""
    folder = HERE.parent / "build" / "peers" / name
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", "--no-compile", *packages], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


def timed(work):
    """Seconds of wall clock that some work takes."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peak_megabytes():
    """This process's peak memory. getrusage would include that of the parent that forked it."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
