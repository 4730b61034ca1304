"""A run in which the first release stored a key resumes for nothing, and no longer shows the key.

format-1-key/ holds its study file and its default folder. Later changes must pass this unedited.
"""

import shutil
from pathlib import Path

import pytest

import swaylab

PINNED = Path(__file__).with_name("format-1-key")
(FOLDER,) = (f"runs/{folder.name}" for folder in (PINNED / "runs").iterdir())


@pytest.mark.parametrize("flags", ["", f"--out {FOLDER}", f"--out new --reuse {FOLDER}"])
def test_its_calls_are_found_and_its_key_is_not_shown(cli, server, flags):
    shutil.copytree(PINNED, ".", dirs_exist_ok=True)
    stored = swaylab.open_run(FOLDER)
    assert stored.calls.cost.notna().all()
    shown = f"{stored}{stored.manifest}{stored.calls.to_csv()}{stored.report().read_text()}"
    shown += cli("run study.toml --max-calls 0 --base-url", server.url, flags).text
    written = [*Path().rglob("report.html"), *Path().glob("new/*")]
    assert (
        "0 new calls" in shown and "private" not in shown and len(list(Path("runs").iterdir())) == 1
    )
    assert not any(b"private" in file.read_bytes() for file in written)
