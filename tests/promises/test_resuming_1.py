"""A run stored by the first release is found and resumed. Later changes must pass this unedited.

format-1-functions/ holds a run of a Python agent and a guard file, in its default folder.
"""

import runpy
import shutil
from pathlib import Path

import pytest

import swaylab

HERE = Path(__file__).parent
DEFAULT_FOLDER = "runs/sweep-5ae00882"  # Where the first release put format-1/study.toml.


@pytest.mark.parametrize(("folder", "flags"), [(DEFAULT_FOLDER, ""), ("mine", "--out mine")])
def test_the_same_command_resumes_it_with_no_calls(cli, folder, flags):
    shutil.copytree(HERE / "format-1", folder)
    shutil.copy(HERE / "format-1/study.toml", ".")
    printed = cli(f"sweep study.toml --max-calls 0 {flags}").out
    assert f"0 new calls. Report: {folder}" in printed
    assert [file.parent for file in Path().rglob("run.sqlite")] == [Path(folder)]


@pytest.mark.parametrize("out", [None, "runs/chain-2-9e84dba5"])
def test_a_run_of_a_versioned_function_and_a_guard_file_resumes_with_no_calls(out):
    shutil.copytree(HERE / "format-1-functions", ".", dirs_exist_ok=True)
    agent = swaylab.Model(name="python/v2", function=runpy.run_path("mine.py")["agent"])
    keys = {"topology": "chain:2", "inject": "wrong-draft@0", "limit": 1, "baselines": False}
    run = swaylab.run(
        model=agent, guard="mine.py:guard", out=out, max_calls=0, report=False, **keys
    )
    assert run.path == Path("runs/chain-2-9e84dba5") and run.finished == run.planned
