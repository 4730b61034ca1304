"""Seconds from a click on Step until the browser has painted the round, on synthetic agents.

The yardstick is a click on Back, which calls nothing and only draws the page again.
"""

import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from app_driver import serving, settle

SET_UPS = {
    "chain:4": "",
    "chain:4, verifier": "guard=verifier",
    "vote:10, verifier": "topology=vote&size=10&guard=verifier",
    "small-world:25": "topology=small-world&size=25",
    "vote:25": "topology=vote&size=25",
    "vote:25, verifier": "topology=vote&size=25&guard=verifier",
}
_QUESTIONS = 4
_CLICK = """async ([name, number]) => {
    const buttons = [...document.querySelectorAll("button")];
    const frame = () => new Promise(requestAnimationFrame);
    const start = performance.now();
    buttons.find(button => button.innerText.trim() == name).click();
    const stage = () => document.querySelector(".stage").innerText;
    while (!stage().includes(`round ${number} of`)) await frame();
    await frame();
    await frame();
    return (performance.now() - start) / 1000;
}"""


def main():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder)) as address,
        sync_playwright() as playwright,
    ):
        flags = ["--disable-background-networking"]
        page = playwright.chromium.launch(executable_path=program, args=flags).new_page()
        for name, query in SET_UPS.items():
            page.goto(f"{address}/?{query}")
            steps, backs = [], []
            for _ in range(_QUESTIONS):
                settle(page).get_by_role("button", name="Step").wait_for()
                steps += [page.evaluate(_CLICK, ["Step", number]) for number in range(3)]
                backs.append(page.evaluate(_CLICK, ["Back", 1]))
                page.get_by_role("button", name="Next").click()
            print(
                f"  {name}: median {median(steps):.2f} s, slowest {max(steps):.2f} s of "
                f"{len(steps)} steps; {median(steps) / median(backs):.1f} times a click on Back"
            )
