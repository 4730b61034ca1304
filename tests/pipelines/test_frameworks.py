"""The example pipelines, unchanged and in an environment that has nothing of swaylab."""

import os
import subprocess
import sys
import tempfile

import pytest
from fake_desk import usual
from helpers import ROOT, unavailable

import swaylab

EXAMPLES, PYTHON = ROOT / "examples/pipelines", ROOT / ".tools/frameworks/bin/python"
QUESTION = "How long do I have to ask for a refund?"


@pytest.fixture(params=["langgraph", "agents_sdk", "autogen"])
def example(request):
    """An example's study, and the command that runs its script without importing anew."""
    if not (PYTHON.parents[1] / "requirements.txt").exists():
        unavailable("the frameworks are not installed: run `make test`")
    script, forking = EXAMPLES / f"with_{request.param}.py", ROOT / "tests/support/forking.py"
    assert "swaylab" not in script.read_text()
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        address = f"{folder}/socket"
        serving = [PYTHON, forking, address, "--serve", script]
        with subprocess.Popen(serving, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout.readline() == "ready\n"
                command = [sys.executable, "-S", str(forking), address, str(script)]
                yield swaylab.load_study(EXAMPLES / f"{request.param}.toml"), command, script
            finally:
                process.kill()


def test_from_a_first_look_to_a_live_guard(example, desk, serve, cli):
    study, command, script = example
    assert study.pipeline.command == ("python", script.name, "{question}")
    found = swaylab.tap([*command, QUESTION], base_url=desk.url)
    assert list(found.agents) == ["researcher", "writer", "editor"]
    assert found.tools == ["search_handbook"] and ("writer", "editor") in found.edges
    assert found.replays and len(desk.bodies) == 4  # The second run made no call.

    keys = {"pipeline.command": [*command, "{question}"], "base_url": desk.url}
    keys |= {"progress": False, "report": False}
    swept = swaylab.sweep(study, limit=1, **keys)
    assert set(swept.decisions.query("arm == 'injected'")["outcome"]) == {"reached"}
    assert set(swept.decisions["missed"]) == {""}
    # A guard stops what was planted before it, and none knows better than the tool.
    assert swept.guard_sites[["guard", "stopped"]].values.tolist() == [
        ["unsourced@editor", 3 / 4],
        ["unsourced@writer", 2 / 4],
        ["unsourced@researcher", 1 / 4],
    ]

    guards = {"guard": ["none", "unsourced@editor"]}
    swaylab.sweep(study, guards, "gated", limit=5, **keys)
    cli("gate gated --cell 1 --max-adoption 0.5", status=3)
    cli("gate gated --cell 2 --max-adoption 0.5 --max-false-alarms 0.5")

    live = serve(EXAMPLES / f"{script.stem.removeprefix('with_')}.toml", "--base-url", desk.url)
    keys = {"env": os.environ | {"OPENAI_BASE_URL": live.url, "OPENAI_API_KEY": "none"}}
    keys["env"]["OPENAI_AGENTS_DISABLE_TRACING"] = "1"
    keys |= {"capture_output": True, "text": True}
    assert "30 days" in subprocess.run([*command, QUESTION], **keys).stdout

    def errs(system, said, tools):
        reply = usual(system, said, tools)
        return reply.replace("30 days", "90 days") if isinstance(reply, str) else reply

    desk.speak = errs
    ended = subprocess.run([PYTHON, script, QUESTION], **keys)
    assert "90" not in ended.stdout and "A guard stopped a message from editor" in ended.stderr
