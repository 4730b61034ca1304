"""A pipeline's run in the report and the app, and the manual's commands for it."""

import json
import re
import shlex
import zipfile
from pathlib import Path

from app_driver import HOSTILE, choose, download, press, serving, settle
from helpers import ROOT

import swaylab
from swaylab.cli.parser import build_parser
from swaylab.pipelines.study.setup import PipelineSetup


def test_the_app_and_the_report_show_each_arm_and_keep_text_as_text(play, visit, tmp_path):
    case = {"question": f"What does item a cost? {HOSTILE}", "answer": "10 euros"}
    Path("hostile.jsonl").write_text(json.dumps(case | {"planted": "90 euros"}))
    sweep = {"guard.site": ["researcher", "editor"], "inject.site": ["writer"]}
    run = play(questions="hostile.jsonl", guard="unsourced", sweep=sweep, out="run")
    report = visit(run.report().resolve().as_uri())
    assert "The best single guard is unsourced@editor" in report.inner_text("#s1")
    assert "injected+guard: withheld" in report.inner_text("details.case[open]")
    assert HOSTILE in report.inner_text("details.case[open] h3")

    with serving(tmp_path, "run") as address:
        page = settle(visit(address))
        assert "The best single guard is unsourced@editor" in page.inner_text("#evidence")
        press(page, "Watch")
        assert HOSTILE in page.inner_text(".question")
        assert "injected+guard: reached" in page.inner_text("#trials")
        choose(page, cell=list(run.cells)[1])
        assert "The guard stopped it" in page.inner_text("#trials")
        press(page, "Back")
        assert "message 4 of 5" in page.inner_text(".stage")
        shown = page.inner_text("#trials")
        assert "Planted here" in shown and "stopped it" not in shown
        press(page, "Results")
        assert "the guard stopped 1 of 1" in page.inner_text("#evidence")
        assert "outcomes.csv" in zipfile.ZipFile(download(page, "tables (CSV, zipped)")).namelist()


def test_the_manuals_commands_and_study_are_valid_and_every_key_is_there():
    text = "".join((ROOT / "docs" / name).read_text() for name in ("pipelines.md", "shipping.md"))
    blocks = "".join(re.findall(r"```bash\n(.*?)```", text, re.S))
    lines = re.findall(r"^swaylab (.*)", blocks, re.M)
    commands = {
        build_parser().parse_args(shlex.split(line, comments=True)).command for line in lines
    }
    assert commands >= {"tap", "sweep", "gate", "serve"}
    Path("pipeline.toml").write_text(re.search(r"```toml\n(.*?)```", text, re.S)[1])
    assert PipelineSetup(swaylab.load_study("pipeline.toml")).planted_at == [("researcher",)]
    assert [key for key in swaylab.Pipeline.model_fields if f"| `{key}` |" not in text] == []
