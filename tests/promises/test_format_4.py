"""A run with drawn teams opens whole, and what came with them keeps its spelling.

format-4/ holds a study file, its run against the fake server, and that run's export. one-draft/
holds the same for a run whose confederates shared one draft. Later changes must pass this unedited.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import swaylab

HERE = Path(__file__).parent


def assert_as_pinned(run, name):
    run.export("csv")
    for file in (HERE / name).glob("*.csv"):
        pinned = pd.read_csv(file)
        pd.testing.assert_frame_equal(pd.read_csv(Path("csv", file.name))[list(pinned)], pinned)


@pytest.mark.parametrize("name", ["format-4", "one-draft"])
def test_it_opens_whole_and_is_not_paid_for_again(name):
    assert_as_pinned(swaylab.open_run(shutil.copytree(HERE / name, "run")), name)
    for keys in ({"out": "run"}, {"out": "again", "reuse": "run"}):
        again = swaylab.run("run/study.toml", max_calls=0, progress=False, report=False, **keys)
        assert_as_pinned(again, name)


def test_the_flags_of_drawn_teams_memory_and_classes(cli):
    Path("mine.py").write_text(
        "import swaylab\n"
        "class Agent(swaylab.TeamAgent):\n"
        "    def hear(self, inbox): return inbox[:1]\n"
        "class Team(swaylab.TeamModel): pass\n"
        "def edges(graph, round, rng): return graph\n"
    )
    cli(
        "run --topology small-world:6:k=2,p=0.1 --schedule mine.py:edges --memory first",
        "--agent-class mine.py:Agent --team-class mine.py:Team --model synthetic/fj --limit 2",
        "--inject adversary@random:2 ally@0 --arms clean injected vote --out run",
    )
    run = swaylab.open_run("run")
    assert {"question", "repeat", "round", "sender", "receiver"} <= set(run.edges)
    assert {"n", "debate", "vote", "gain", "fair_gain", "vote_ties"} <= set(run.voting)
    assert run.messages.groupby(["question", "arm", "round", "receiver"]).size().max() == 1
