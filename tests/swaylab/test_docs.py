"""The manual's code blocks and the example scripts, run as a reader would run them."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
from helpers import ROOT

import swaylab
from swaylab.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SCRIPTS = sorted(set((ROOT / "examples").glob("*.py")) - set(ROOT.glob("examples/*_page.py")))
BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", re.M | re.S)


@pytest.mark.parametrize(
    "page", [p for p in PAGES[1:] if BLOCK.search(p.read_text())], ids=lambda page: page.name
)
def test_a_pages_examples_run(page, capsys):
    laws = dict(swaylab.analysis.LAWS)
    try:
        for language, file, text in BLOCK.findall(page.read_text()):
            if file:
                Path(file).write_text(text)
            elif language == "python":
                exec(text, {})
            elif language == "console":  # What the commands before it printed.
                assert text in capsys.readouterr().out
            elif language == "sh":
                for line in text.replace("\\\n", " ").splitlines():
                    program, *arguments = shlex.split(line, comments=True)
                    assert program == "swaylab" and main(arguments) == 0, line
    finally:
        for name in set(swaylab.analysis.LAWS) - set(laws):
            del swaylab.analysis.LAWS[name]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text())
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]+))?\)", prose):
        target = target or page.name
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]


def test_every_study_key_is_documented():
    text = (ROOT / "docs/study-files.md").read_text()
    assert [key for key in swaylab.Study.model_fields if f"`{key}`" not in text] == []


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda file: file.name)
def test_an_example_runs_and_says_that_it_is_synthetic(script, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [script.name])
    runpy.run_path(str(script), run_name="__main__")
    assert "synthetic" in capsys.readouterr().out
    for figure in re.findall(r"It writes (\w+\.png)", script.read_text()):
        assert Path(figure).stat().st_size > 10_000
