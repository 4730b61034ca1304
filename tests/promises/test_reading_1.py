"""A run that the first release began on questions that it misread resumes without paying again.

format-1-misread/ holds such a run in its default folder, stopped after 12 calls. Later changes must
pass this unedited.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import swaylab

KEYS = {
    "questions": "quiz.jsonl",
    "model": "synthetic/fj",
    "topology": "chain:2",
    "inject": "wrong-draft@0",
    "progress": False,
    "report": False,
}


@pytest.fixture
def folder():
    shutil.copytree(Path(__file__).with_name("format-1-misread"), ".", dirs_exist_ok=True)
    (only,) = Path("runs").iterdir()
    return only


@pytest.mark.parametrize("named", [False, True])
def test_it_goes_on_with_every_stored_call_and_says_what_was_misread(folder, named):
    run = swaylab.run(out=folder if named else None, **KEYS)
    assert run.path == folder and run.finished == run.planned
    assert "misread 2 of its questions" in " ".join(str(run).split())
    with closing(sqlite3.connect(folder / "run.sqlite")) as stored:
        unused = "SELECT key FROM calls WHERE key NOT IN (SELECT call FROM uses)"
        assert not stored.execute(unused).fetchall()
    assert run.stances.groupby("question").shown.nunique().max() == 1


def test_a_new_folder_gets_the_right_reading(folder):
    question = swaylab.run(out="new", **KEYS).questions[0]
    assert question.options == ("36", "42", "48") and "6 boxes" in question.text
