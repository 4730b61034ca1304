import gc
import itertools
import os
import re
import shutil
from types import SimpleNamespace

import pytest
from fake_server import FakeServer
from helpers import unavailable
from hypothesis import settings
from playwright.sync_api import Error, sync_playwright

import swaylab
from swaylab.cli import main

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
LOOK_AT_FIGURES = {
    "report",
    "app",
    "test_cli",
    "test_pages",
    "test_summary",
    "test_whole_files",
}
# These are about calls, files and commands, on teams whose figures other tests build.
NEED_NO_FIGURES = {
    *("agents", "base", "forecasts", "inputs", "scenarios", "servers", "sim"),
    *("test_docs", "test_reference"),
}


def pytest_collection_finish():
    """What has been imported by now lives to the end, so the collector need not go over it."""
    gc.freeze()
    gc.set_threshold(20_000)  # At the default, collecting takes 7% of the tests' time.


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    """Every test works in an empty folder, with no key and no server of the developer's."""
    monkeypatch.chdir(tmp_path)
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def undrawn(request, monkeypatch):
    """Every `run` command writes a report, and half of that is drawing pixels that nobody sees.

    Most tests still build the figures, and those that look at reports or pages still draw them.
    """
    path = request.node.path
    if not {path.parent.name, path.stem} & LOOK_AT_FIGURES:
        blank = classmethod(lambda cls, figure, description: cls(b"", description))
        monkeypatch.setattr("swaylab.report.pictures.Picture.of", blank)
    if {path.parent.name, path.stem} & NEED_NO_FIGURES:
        for name in ("study_figure", "sweep_figure"):
            monkeypatch.setattr(f"swaylab.report.sections.{name}", lambda *_: None)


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


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Chromium with a profile that lasts, since compiling the app's scripts anew is slow."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    flags = ["--disable-background-networking", *["--no-sandbox"] * (os.geteuid() == 0)]
    # Painting directly costs less than painting on an emulated graphics card.
    flags += ["--disable-gpu", "--disable-gpu-compositing", "--disable-software-rasterizer"]
    flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    profile, size = tmp_path_factory.getbasetemp() / "profile", {"width": 1366, "height": 900}
    with sync_playwright() as playwright:
        try:
            context = playwright.chromium.launch_persistent_context(
                profile, executable_path=program, args=flags, viewport=size
            )
        except Error as problem:
            unavailable(f"Chromium cannot start: {problem}")
        yield context
        context.close()


@pytest.fixture
def visit(browser):
    """Open pages, none of which may ask for anything beyond its own server."""
    pages, asked = [], []

    def go(address):
        pages.append(page := browser.new_page())
        page.on("request", lambda request: asked.append(request.url))
        page.goto(address)
        return page

    yield go
    for page in pages:
        page.close()
    browser.clear_cookies()
    assert not [url for url in asked if re.match(r"https?://(?!127\.0\.0\.1)", url)]
