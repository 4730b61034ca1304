import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from fake_server import usual
from helpers import COMMAND

import swaylab


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    keys = {"model": "synthetic/fj:noise=0.1", "topology": "chain:3", "inject": "wrong-draft@0"}
    return swaylab.run(out=tmp_path_factory.mktemp("run"), guard="verifier", limit=40, **keys).path


def test_the_demo_is_short_and_a_second_run_calls_nothing():
    first, second = (
        subprocess.run(
            [*COMMAND, "demo", "--model", "synthetic/fj"],
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        for _ in range(2)
    )
    assert len(first.splitlines()) <= 38 and max(map(len, first.splitlines())) <= 100
    assert re.search(r"2 +probed +0.30 .* 0.20 .* 0.50 ", first) and "Synthetic" in first
    assert "\n0 new calls" in second
    assert Path(first.split("Figure: ")[1].strip()).read_bytes().startswith(b"\x89PNG")


def test_help_imports_nothing_heavy():
    code = "import sys, swaylab.cli as c; c.build_parser(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stdout.split()
    assert "swaylab.cli" in loaded and not {"numpy", "pandas", "mesa", "pydantic"} & set(loaded)


def test_flags_override_the_study_file(cli):
    Path("s.toml").write_text('model = "synthetic/fj"\ntopology = "star:3"\nlimit = 2')
    assert cli("run s.toml --topology vote:3 --rounds 1").out.startswith("vote:3, 2 questions")


def test_fit_as_json_is_the_exported_table(cli, stored):
    cli("export", stored, "--out csv")
    rows = pd.DataFrame(json.loads(cli("fit", stored, "--json").out))
    table = pd.read_csv("csv/weights.csv")
    assert list(rows) == list(table) and list(rows.estimate) == pytest.approx(
        list(table.estimate), nan_ok=True
    )
    wanted = {"question", "arm", "repeat", "round", "sender", "receiver", "kind", "action", "text"}
    assert wanted <= set(pd.read_csv("csv/messages.csv"))


@pytest.mark.parametrize(
    ("command", "wanted"),
    [
        ("show {}", "The guard stopped"),
        ("fit {} --by edge --law fj", "0->1"),
        ("fit {} --law log-linear fj-prior no-change", "peers (log-odds)"),
        ("laws {}", "predicts best"),
        ("influence {} --figure f.pdf", "Fitted to the clean arm"),
        ("forecast {} --on star:4", "harm"),
        ("forecast {} --on star:4 --site leaf", "clean error"),
        ("forecast {0} --check {0} --figure f.svg", "observed"),
        ("plan {} --width 0.05", "needed"),
        ("scorecard {}", "AUROC"),
        ("tune {}", "--skip 40"),
        ("trace {} --arm injected", "wrong draft 0 (round 0) -> 1"),
    ],
)
def test_every_analysis_prints_and_says_that_agents_are_synthetic(cli, stored, command, wanted):
    text = cli(command.format(stored)).text
    assert wanted in text and "Synthetic agents" in text
    if not command.startswith("show"):
        assert isinstance(json.loads(cli(command.format(stored), "--json").out)[0], dict)


@pytest.mark.parametrize(
    ("name", "suffix", "start"),
    [("spread", "png", b"\x89PNG"), ("weights", "svg", b"<?xml"), ("trajectories", "pdf", b"%PDF")],
)
def test_figures_in_each_format(cli, stored, name, suffix, start):
    cli("plot", stored, name, f"--out f.{suffix}")
    assert Path(f"f.{suffix}").read_bytes().startswith(start)


def test_the_paper_command_gives_tables_figures_and_answers(cli):
    text = cli(
        "paper --model synthetic/fj:skill=3 synthetic/fj:skill=0.5 synthetic/fj --out run"
    ).text
    for part in (
        "agent 1: yes",
        "vote at equal cost",
        "re-asked alone",
        "S(o)",
        "reasoning distance",
    ):
        assert part in text
    weights = pd.read_csv("run/paper/weights.csv")
    assert (weights["agent 0"] > weights["agent 1"]).all()
    calls = swaylab.open_run("run").tables.costs.query("use == 'team'").groupby("arm").calls.sum()
    assert calls["vote"] == calls["clean"] == 5 * 90
    assert Path("run/paper/paper.png").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run absent.toml", "does not exist"),
        ("run --topology blob:3", "No topology"),
        ("run --inject typo@0", "'wrong-draft', 'comment'"),
        ("run --model synthetic/fj synthetic/fj", "2 models"),
        ("run --model openai/x", "OPENAI_API_KEY"),
        ("run --model openai/x --base-url http://me:pw@127.0.0.1/v1", "no key"),
        ("run --model synthetic/fj --limit 0", "limit"),
        ("sweep --model synthetic/fj", "[sweep]"),
        ("fit .", "not a run"),
        ("report nowhere", "does not exist"),
        ("app nowhere", "not a run"),
    ],
)
def test_bad_input_exits_with_2_and_the_fix(cli, command, message):
    result = cli(command, status=2)
    assert message in result.err and not result.out


def test_text_cannot_run_in_a_spreadsheet_or_drive_the_terminal(cli, server):
    server.behave = lambda body: usual(body, "\x1b[2J")
    record = {
        "id": "=1+1",
        "question": "\x1b]0;x\x07?",
        "options": ["@a", "b"],
        "answer": "A",
        "domain": "+\x1b[31m$^$",
    }
    Path("q.jsonl").write_text(json.dumps(record))
    printed = (
        cli("questions q.jsonl").text
        + cli("paper --questions q.jsonl --model openai/x --out run --base-url", server.url).text
    )
    assert "\x1b" not in printed and "\\x1b" in printed
    cli("export run --out csv")
    for file in Path("csv").iterdir():
        cells = [cell for row in csv.reader(file.open()) for cell in row]
        assert not [cell for cell in cells if cell[:1] in ("=", "+", "@") or "\x1b" in cell], file


@pytest.mark.parametrize(("model", "verb"), [("fj:peers=0.9", "lowered"), ("fj", "raised")])
def test_the_summary_says_which_way_an_injection_moved_accuracy(run, model, verb):
    # A draft that argues for the gold answer helps.
    arm = "injected" if verb == "lowered" else "correct-draft"
    keys = {"topology": "chain:2", "inject": "wrong-draft@0", "arms": ["clean", arm]}
    text = str(run(model=f"synthetic/{model}", **keys))
    assert re.search(rf"The injection {verb} its accuracy by [1-9]", text)
