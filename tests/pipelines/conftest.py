import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import tomli_w
from fake_desk import FakeDesk
from helpers import COMMAND, ROOT

import swaylab


@pytest.fixture(autouse=True)
def quiet_about_tools(recwarn):
    """Every run warns that tools really run."""


@pytest.fixture
def desk():
    fake = FakeDesk()
    yield fake
    fake.stop()


@pytest.fixture
def write_study(desk):
    """Write a study of the plain desk, whose case N has the fee 10 + N, and 90 + N planted."""
    shutil.copy(ROOT / "tests/support/plain_desk.py", "desk.py")
    lines = [
        {"id": letter, "question": f"What does item {letter} cost?"}
        | {"answer": f"{10 + at} euros", "planted": f"{90 + at} euros"}
        for at, letter in enumerate("abcdefghij")
    ]
    Path("cases.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))

    def write(odd="", pipeline=None, **keys):
        study = {
            "questions": "cases.jsonl",
            "base_url": desk.url,
            "inject": "wrong-draft@researcher",
            "limit": 2,
            "pipeline": {"command": [sys.executable, "-S", "desk.py", "{question}"]}
            | {"env": {"ODD": odd}}
            | (pipeline or {}),
            "agents": {
                name: {"match": f"You are the {name}"}
                for name in ("researcher", "writer", "editor")
            },
        }
        Path("study.toml").write_text(tomli_w.dumps(study | keys))
        return "study.toml"

    return write


@pytest.fixture
def play(write_study):
    """Run such a study. Runs in one test draw on each other's calls."""

    def go(odd="", pipeline=None, out=None, **keys):
        return swaylab.run(write_study(odd, pipeline, **keys), out, progress=False, report=False)

    return go


@pytest.fixture
def serve():
    """Start the real command, and give its address."""
    started = []

    def start(*arguments):
        command = [*COMMAND, "serve", *map(str, arguments), "--port", "0"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(process := subprocess.Popen(command, **pipes))
        first = process.stdout.readline()
        assert first.startswith("Listening at http://127.0.0.1:"), process.stderr.read()

        def stop():
            process.terminate()
            _, errors = process.communicate(timeout=20)
            assert process.returncode == 0
            return errors

        return SimpleNamespace(url=first.split()[2].rstrip(","), stop=stop)

    yield start
    for process in started:
        process.kill()
        process.communicate()
