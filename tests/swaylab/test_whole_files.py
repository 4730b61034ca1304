"""A write that fails leaves the earlier file as it was, and nothing beside it."""

import resource
import signal
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import swaylab


@contextmanager
def disk_full_after(size):
    """The system refuses to let any file grow past a size."""
    usual, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.getsignal(signal.SIGXFSZ)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        signal.signal(signal.SIGXFSZ, handler)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def result(run):
    return run(topology="chain:3", inject="wrong-draft@0", limit=5, out="run")


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("export run --out out", ["out/stances.csv"]),
        ("report run", ["run/report.html", "run/summary.png"]),
        ("plot run spread --out figure.svg", ["figure.svg"]),
        ("reread run --out out", []),
    ],
)
def test_a_full_disk_changes_no_file(result, cli, command, files):
    Path("out").mkdir()
    for file in files:
        Path(file).write_text("good")
    before = contents()
    with disk_full_after(8000):
        said = cli(command, status=1).text
    assert contents() == before
    assert "Free some" in said and ".partial" not in said


def test_an_export_that_fails_late_replaces_none_of_its_tables(result, cli):
    Path("out/costs.csv").mkdir(parents=True)
    Path("out/stances.csv").write_text("good")
    before = contents()
    assert "costs.csv" in cli("export run --out out", status=2).text
    assert contents() == before


def test_a_replaced_file_keeps_its_links_and_permissions(result):
    Path("out").mkdir()
    Path("private.csv").touch(0o600)
    Path("out/stances.csv").symlink_to("../private.csv")
    result.export("out")
    assert Path("private.csv").read_text().startswith("question,")
    assert Path("private.csv").stat().st_mode & 0o777 == 0o600


def test_the_copy_of_a_run_that_is_being_written_is_one_file(result):
    with closing(sqlite3.connect("run/run.sqlite")) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        assert swaylab.reread("run", "copy").finished == result.finished
    assert [path.name for path in Path("copy").iterdir()] == ["run.sqlite"]
