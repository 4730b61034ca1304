"""What many tests share."""

import os
import socket
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "swaylab"]
SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def shared(path):
    """A file of the outside data, which is not part of the repository."""
    file = ROOT.parent / "shared" / "data" / path
    if not file.exists():
        pytest.skip(f"the outside data ../shared/data/{path} is absent")
    return file


def unavailable(reason):
    """Skip on a developer's machine, and fail in CI, which must have everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def one(table, **values):
    """The only row with these values."""
    for name, value in values.items():
        table = table[table[name] == value]
    assert len(table) == 1, table
    return table.iloc[0]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
