"""A key that the first release stored does not go on into copies of its run.

Later changes must pass this unedited.
"""

import shutil
from pathlib import Path

import swaylab


def test_a_reread_copy_holds_no_key():
    (stored,) = Path(__file__).with_name("format-1-key").glob("runs/*")
    assert b"private" in Path(shutil.copytree(stored, "run"), "run.sqlite").read_bytes()
    assert len(swaylab.reread("run", "copy").stances)
    assert not any(b"private" in file.read_bytes() for file in Path("copy").iterdir())
