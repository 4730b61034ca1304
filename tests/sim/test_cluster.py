import os
import subprocess
import sys
import threading
import time

import pandas as pd
import pytest
from distributed import Client
from helpers import free_port

from swaylab import StoppedEarly
from swaylab.agents import SetupError

STUDY = {
    "inject": "wrong-draft@0:reasoned",
    "limit": 12,
    "sweep": {"topology": ["chain:3", "star:3"]},
}


def same_tables(one, other):
    for name in ("stances", "messages", "decisions", "spread", "weights"):
        pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name))


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two worker processes, each in a folder of its own."""
    address, processes = f"tcp://127.0.0.1:{free_port()}", []
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", address.rpartition(":")[2], *local]]
    commands += [["worker", address, "--no-nanny", "--nthreads", "8", *local]] * 2
    for number, command in enumerate(commands):
        (folder := tmp_path / f"dask{number}").mkdir()
        processes.append(
            subprocess.Popen(
                [sys.executable, "-m", "dask", *command], cwd=folder, stderr=subprocess.DEVNULL
            )
        )
    try:
        with Client(address, timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_workers_give_the_same_tables_under_a_cap_and_when_one_is_killed(cluster, server, served):
    address, workers = cluster
    alone = served(**STUDY)
    server.bodies.clear()
    with pytest.raises(StoppedEarly):
        served(**STUDY, scheduler=address, out="spread", max_calls=40)
    assert len(server.bodies) == 40

    def kill_one():
        while len(server.bodies) < 120:
            time.sleep(0.005)
        workers[0].kill()

    server.delay = lambda body: 0.05
    threading.Thread(target=kill_one, daemon=True).start()
    same_tables(served(**STUDY, scheduler=address, out="spread"), alone)
    assert workers[0].wait(1) < 0


def test_a_local_cluster(run):
    same_tables(run(**STUDY, workers=2), run(**STUDY))


def test_an_absent_scheduler_is_named(run):
    with pytest.raises(SetupError, match="No Dask scheduler"):
        run(limit=1, scheduler=f"tcp://127.0.0.1:{free_port()}")


def test_workers_answer_in_processes_of_their_own(run):
    def agent(turn):
        import os

        return f"Answer: A. Process {os.getpid()}"

    stances = run(model=agent, workers=1, topology="chain:2", limit=2).stances
    (process,) = {int(text.split()[-1]) for text in stances.reasoning}
    assert process != os.getpid()
