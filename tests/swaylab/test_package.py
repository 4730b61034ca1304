import ast
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT

import swaylab

MAY_IMPORT = {
    "topologies": set(),
    "agents": set(),
    "scenarios": {"agents", "topologies"},
    "sim": {"agents", "topologies", "scenarios"},
    "analysis": {"topologies"},
}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_package_imports_only_those_below_it(package):
    imported = set()
    for file in (ROOT / package).rglob("*.py"):
        depth = len(file.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and (
                node.level == depth or "swaylab" in (node.module or "")
            ):
                imported.add((node.module or "swaylab").split(".")[0])
    assert imported == MAY_IMPORT[package]


def test_every_public_name_exists():
    for module in (swaylab, *(getattr(swaylab, name) for name in MAY_IMPORT)):
        assert all(getattr(module, name) is not None for name in module.__all__)


def test_a_wheel_holds_only_swaylab_with_all_its_files_and_runs_the_demo():
    sources = [*MAY_IMPORT, "swaylab"]
    for name in sources:
        shutil.copytree(ROOT / name, f"copy/{name}", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "copy")
    wanted = sum(file.is_file() for name in sources for file in Path("copy", name).rglob("*"))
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
