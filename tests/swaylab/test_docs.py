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

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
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


def anchor_of(heading):
    return re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text())
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]+))?\)", prose):
        target = target or page.name
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.M)
            assert anchor in map(anchor_of, headings)


def results_section(anchor):
    sections = re.split(r"^## ", (ROOT / "docs/results.md").read_text(), flags=re.M)
    (section,) = [each for each in sections if anchor_of(each.partition("\n")[0]) == anchor]
    return section


def figures_in(text):
    """Numbers as they are printed, with any per cent sign or denominator."""
    text = " ".join(re.sub(r"\]\(.*?\)|SmolLM[\w.-]+", "", text).split())
    numbers = re.findall(r"(?<![\w.])\d+(?:[.,]\d+)*%?", text)
    return {*numbers, *re.findall(r"\d+ of (?:the )?\d+", text)}


def test_the_readmes_findings_are_those_of_the_results():
    findings = PAGES[0].read_text().partition("## Findings")[2].partition("\n## ")[0]
    table, *bullets = re.split(r"^- ", findings, flags=re.M)
    assert len(bullets) >= 8
    for finding in (table, *bullets):
        (anchor,) = set(re.findall(r"results\.md#([\w-]+)", finding))
        assert figures_in(finding) - figures_in(results_section(anchor)) == set(), anchor
    rows = re.findall(r"^\|.*", table, re.M)
    assert rows and "\n".join(rows) in results_section("the-weights-at-every-hop")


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
