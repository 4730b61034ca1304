"""The example of a user's own SolaraViz page, in a browser."""

import os
import subprocess
import sys

from app_driver import button, wait_for_port
from helpers import ROOT, free_port
from playwright.sync_api import expect


def test_a_subclass_steps_and_resets_on_mesas_own_page(visit):
    port = free_port()
    command = [sys.executable, "-m", "solara", "run", ROOT / "examples/custom_agent_page.py"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--no-open", "--production"]
    settings = {"SOLARA_TELEMETRY_MIXPANEL_ENABLE": "False", "SOLARA_ASSETS_PROXY": "True"}
    process = subprocess.Popen([*command, "--no-check-version"], env=os.environ | settings)
    try:
        wait_for_port(process, port)
        page = visit(f"http://127.0.0.1:{port}")
        for name, played in (("Step", 1), ("Step", 2), ("Reset", 0), ("Step", 1)):
            button(page, name).click()
            expect(page.get_by_text(f"synthetic/fj, rounds played: {played}")).to_be_visible()
        expect(page.get_by_text("Agent 4: The correct answer is")).to_be_visible()
        assert "Traceback" not in page.inner_text("body")
    finally:
        process.kill()
        process.wait()
