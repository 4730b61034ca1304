import ast
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT

import swaylab

SOURCES = ["agents", "analysis", "guards", "pipelines", "scenarios", "sim", "swaylab", "topologies"]


def test_every_library_that_the_source_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    declared = {
        re.match(r"[\w-]+", requirement)[0].replace("-", "_")
        for requirement in (*project["dependencies"], *extras["app"], *extras["dask"])
    }
    imported = set()
    for file in (file for name in SOURCES for file in (ROOT / name).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported.update(alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.split(".")[0])
    assert "mesa" in imported and imported - sys.stdlib_module_names - declared == set()


@pytest.mark.parametrize(
    ("command", "status", "spared"),
    [
        ("questions", 0, "mesa networkx numpy pandas scipy"),
        ("run --topology nothing", 2, "mesa pandas scipy"),
        ("run --inject wrong-draft@99", 2, "mesa pandas scipy"),
    ],
)
def test_a_quick_command_loads_no_heavy_library(command, status, spared):
    code = (
        f"import sys; from swaylab.cli import main; status = main({command.split()}); "
        f"print(status, [name for name in {spared.split()} if name in sys.modules])"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed.splitlines()[-1] == f"{status} []"


@pytest.mark.parametrize(
    "call",
    [
        lambda: swaylab.run({"limit": 3}),
        lambda: swaylab.run(out=3),
        lambda: swaylab.run(reuse=3),
        lambda: swaylab.run(workers="2"),
        lambda: swaylab.sweep(axes=["chain"]),
        lambda: swaylab.dry_run(limt=3),
        lambda: swaylab.select_hard(draws=0),
        lambda: swaylab.select_hard(model="synthetic/fj", most=80),
        lambda: swaylab.analysis.spread(swaylab.Results({})),
        lambda: swaylab.Results({}).forecast("star", rouds=2),
        lambda: swaylab.open_run(None),
        lambda: swaylab.load_study(3),
        lambda: swaylab.reread("a", "b", reader="mine.py"),
        lambda: swaylab.TeamModel(swaylab.Study(), question=900),
    ],
)
def test_bad_input_from_python_is_an_input_error(call):
    with pytest.raises(swaylab.InputError):
        call()


def test_a_wheel_holds_only_swaylab_with_all_its_files_and_runs_the_demo():
    for name in SOURCES:
        shutil.copytree(ROOT / name, f"copy/{name}", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "copy")
    wanted = sum(file.is_file() for name in SOURCES for file in Path("copy", name).rglob("*"))
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "./copy"], check=True)
    with zipfile.ZipFile(next(Path().glob("*.whl"))) as wheel:
        names = [name for name in wheel.namelist() if ".dist-info/" not in name]
        wheel.extractall()
    assert {name.split("/")[0] for name in names} == {"swaylab"} and len(names) == wanted
    code = (
        "import swaylab.sim, swaylab.cli as c; print(swaylab.sim.__file__); c.main(['demo', "
        "'--model', 'synthetic/fj'])"
    )
    printed = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout
    assert printed.startswith(str(Path.cwd())) and "re-anchoring weight" in printed
