import itertools
from types import SimpleNamespace

import pytest
from fake_server import FakeServer
from hypothesis import settings

import swaylab
from swaylab.cli import main

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    """Every test works in an empty folder, with no key and no server of the developer's."""
    monkeypatch.chdir(tmp_path)
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def server():
    fake = FakeServer()
    yield fake
    fake.stop()


@pytest.fixture
def run(tmp_path):
    """Run a study, on synthetic agents unless it says otherwise."""
    folders = itertools.count()

    def go(**keys):
        defaults = {"model": "synthetic/fj", "out": tmp_path / f"run{next(folders)}"}
        return swaylab.run(**{"progress": False, "report": False} | defaults | keys)

    return go


@pytest.fixture
def served(run, server):
    """Run a small study against the fake server."""
    defaults = {"model": "openai/fake", "base_url": server.url, "topology": "chain:3", "limit": 3}
    return lambda **keys: run(**defaults | keys)


@pytest.fixture
def cli(capsys):
    """Run the command line, and require an exit status."""

    def go(*arguments, status=0):
        words = [
            word
            for part in arguments
            for word in (part.split() if isinstance(part, str) else [str(part)])
        ]
        code = main(words)
        out, err = capsys.readouterr()
        assert code == status, err
        return SimpleNamespace(out=out, err=err, text=" ".join(f"{out} {err}".split()))

    return go
